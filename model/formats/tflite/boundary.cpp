// What enters and leaves the graph: the choice of a signature, inputs, cuts and outputs.
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/limits.hpp"
#include "formats/tflite/walker.hpp"
#include "io/text.hpp"

namespace npusim::tflite {
namespace {

/// Puts an --input shape in the file's order. The user may also give it with its channels first, as
/// `gpnpu-sim info` shows it.
Shape image_shape_from(Shape given, const Shape& stored) {
  Shape shown = permuted(stored, channels_first(count_of(stored)));
  shown[0] = given[0];
  if (given == shown || (given[1] == stored.back() && given.back() != stored.back()))
    std::rotate(given.begin() + 1, given.begin() + 2, given.end());
  return given;
}

}  // namespace

/// A signature's key among `start_nodes` chooses its subgraph, and is taken off the list.
int64_t Walker::choose_subgraph(std::vector<std::string>& start_nodes) {
  constexpr size_t most_listed = 16;
  const auto* signatures = file_.model().signature_defs();
  std::vector<std::string> others;
  for (int64_t i = 0; i < length_of(signatures); ++i) {
    const schema::SignatureDef& signature = *signatures->Get(i);
    const std::string key = text_of(signature.signature_key());
    const auto chosen = std::find(start_nodes.begin(), start_nodes.end(), key);
    if (chosen != start_nodes.end()) {
      start_nodes.erase(chosen);
      at_place("signature " + quote(key), [&] { file_.subgraph(signature.subgraph_index()); });
      return signature.subgraph_index();
    }
    if (signature.subgraph_index() != 0 && others.size() < most_listed)
      others.push_back(quote(key));
  }
  if (!others.empty()) {
    builder_.notice({"other-signatures",
                     "only the first subgraph is read, and not " + join(others, ", "), "",
                     "--start-nodes SIGNATURE reads another"});
  }
  return 0;
}

/// The names that the signatures of the subgraph that is read give to its tensors.
std::vector<std::pair<std::string, int64_t>> Walker::signature_names(bool of_inputs) const {
  std::vector<std::pair<std::string, int64_t>> names;
  const auto* signatures = file_.model().signature_defs();
  for (int64_t i = 0; i < length_of(signatures); ++i) {
    const schema::SignatureDef& signature = *signatures->Get(i);
    if (signature.subgraph_index() != main_subgraph_) continue;
    const auto* tensors = of_inputs ? signature.inputs() : signature.outputs();
    for (int64_t j = 0; j < length_of(tensors) && count_of(names) < limits::kOperands; ++j)
      names.emplace_back(text_of(tensors->Get(j)->name()), tensors->Get(j)->tensor_index());
  }
  return names;
}

/// Lets the options call an input by its signature's name. Gives those names.
std::vector<std::string> Walker::use_tensors_names(const Outline& outline) {
  const std::vector<int64_t> inputs = integers_of(outline.subgraph.inputs());
  const auto own_names = mapped(inputs, [&](int64_t index) { return outline.tensor_name(index); });
  std::vector<std::string> aliases;
  for (const auto& [alias, index] : signature_names(true)) {
    if (!contains(inputs, index) || contains(own_names, alias)) continue;
    const std::string name = outline.tensor_name(index);
    aliases.push_back(alias);
    if (const auto shape = options_.input_shapes.find(alias); shape != options_.input_shapes.end())
      options_.input_shapes.insert({name, shape->second});
    if (const auto values = options_.values.find(alias); values != options_.values.end())
      options_.values.insert({name, values->second});
    if (options_.is_weights(alias)) options_.found_weights.insert(name);
  }
  return aliases;
}

/// For --end-nodes.
void Walker::name_outputs_by_signature(const Outline& outline, const HeldList& results) {
  const std::vector<int64_t> outputs = integers_of(outline.subgraph.outputs());
  for (const auto& [alias, index] : signature_names(false)) {
    const auto found = std::find(outputs.begin(), outputs.end(), index);
    if (found != outputs.end()) draft_.add_alias(alias, {results[found - outputs.begin()].id});
  }
}

void Walker::add_inputs(Frame& frame) {
  const Outline& outline = frame.outline;
  const std::vector<int64_t> inputs = integers_of(outline.subgraph.inputs());
  const auto name_at = [&](int64_t index) { return outline.tensor_name(index); };
  std::vector<std::string> names = use_tensors_names(outline);
  append(names, mapped(inputs, name_at));
  append(names, mapped(starts_, name_at));
  check_overrides(options_, names, {});
  std::vector<std::string> problems;
  for (const int64_t index : inputs) {
    const std::string name = name_at(index);
    try {
      frame.tensors[index] = at_place("input " + quote(name), [&] {
        return add_input(name, {data_type_of(outline.tensor(index)), input_shape(outline, index)},
                         outline.is_image(index));
      });
    } catch (const InputError& error) {
      problems.emplace_back(error.what());
      frame.tensors[index] = {draft_.add_unresolved(name, {}, 1, {error.what()})[0], {}};
    }
  }
  // A cut may leave these inputs out.
  if (!problems.empty() && starts_.empty()) fail("{}", join(problems, "\n  "));
}

Shape Walker::input_shape(const Outline& outline, int64_t index) {
  const std::string name = outline.tensor_name(index);
  const schema::Tensor& tensor = outline.tensor(index);
  Shape stored = stored_type_of(tensor).shape;
  if (const auto given = options_.input_shapes.find(name); given != options_.input_shapes.end()) {
    Shape shape = given->second;
    if (!stored.empty() && shape.size() != stored.size())
      fail("it has {} dimensions, but --input gives {}", stored.size(), to_text(shape));
    if (outline.is_image(index) && stored.size() > 2) shape = image_shape_from(shape, stored);
    is_resized_ = is_resized_ || shape != stored;
    return shape;
  }
  // TensorFlow's converter stores an open size as 1, unless it was given an example.
  for (const int64_t axis : open_axes_of(tensor)) {
    if (stored[axis] > 1) continue;
    if (axis > 0)
      fail("dimension {} has no size; give the whole shape with --input {}", axis,
           shell_word(name + "=AxBx..."));
    const auto values = options_.values.find(name);
    if (stored.size() == 1 && values != options_.values.end()) return {count_of(values->second)};
    if (!options_.batch)
      builder_.notice(
          {"batch-assumed", "the symbolic batch is taken as 1", "", "--batch N changes it"});
  }
  return stored;
}

/// An image arrives in the order that its layers work in, as it does from ONNX.
Held Walker::add_input(const std::string& name, const TensorType& type, bool is_image) {
  const bool is_constant = options_.values.count(name) > 0 || options_.is_weights(name);
  const Axes order =
      is_image && !is_constant ? channels_first(type.rank()) : file_order(type.rank());
  return {builder_.input(name, {type.data, permuted(type.shape, order)}), order};
}

Held Walker::add_state(const std::string& name, const TensorType& type, bool is_image) {
  Held state = add_input(name, type, is_image);
  if (!builder_.graph().tensor(state.id).is_constant()) builder_.graph().mark_state(state.id);
  return state;
}

Held Walker::start_at(const Outline& outline, int64_t index, const Held& computed) {
  if (builder_.graph().tensor(computed.id).is_constant()) return computed;
  const std::string name = outline.tensor_name(index);
  const bool is_given = options_.input_shapes.count(name) > 0;
  const bool is_known = !draft_.is_unresolved(computed.id);
  if (!is_given && !is_known && (is_resized_ || !recorded_type_of(outline.tensor(index)))) {
    fail("--start-nodes: the shape of {} is not known; give it with --input {}", quote(name),
         shell_word(name + "=AxBx..."));
  }
  return at_place("input " + quote(name), [&] {
    const Shape shape =
        is_known && !is_given ? arranger(name).shape_of(computed) : input_shape(outline, index);
    return add_input(name, {data_type_of(outline.tensor(index)), shape}, outline.is_image(index));
  });
}

/// An output has the file's type and shape. Nodes added for that take its producer's precision.
void Walker::add_output(const std::string& name, const Held& value, const schema::Tensor& stored) {
  Graph& graph = builder_.graph();
  if (graph.elements(value.id) == 0) return;
  if (draft_.is_unresolved(value.id)) return graph.add_output(name, value.id);
  const NodeId first = count_of(graph.nodes());
  at_place("output " + quote(name), [&] {
    Arranger last = arranger(name);
    last.is_at_an_output = true;
    graph.add_output(name,
                     last.in_file_order(value.with(last.cast(value.id, data_type_of(stored)))));
  });
  const Node* producer = graph.producer(value.id);
  for (NodeId id = first; producer != nullptr && id < count_of(graph.nodes()); ++id) {
    if (const auto& precision = producer->precision) graph.set_precision(id, *precision);
  }
}

}  // namespace npusim::tflite
