// Functions and branches are inlined, and loops are unrolled.
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/limits.hpp"
#include "formats/onnx/model_walker.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

/// The values of a field that the ONNX schema has on Debian 13, but not yet on Debian 12.
std::vector<std::string> newer_field(const google::protobuf::Message& message, int number) {
  google::protobuf::UnknownFieldSet fields;
  fields.ParseFromString(message.SerializeAsString());
  std::vector<std::string> values;
  for (int i = 0; i < fields.field_count(); ++i) {
    const auto& field = fields.field(i);
    if (field.number() == number &&
        field.type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED)
      values.push_back(field.length_delimited());
  }
  return values;
}

constexpr int kFunctionDefaults = 11;
constexpr int kFunctionOverload = 13;
constexpr int kNodeOverload = 8;

const onnx::GraphProto& body_of(const AttributeMap& attributes) {
  const auto body = attributes.find("body");
  if (body == attributes.end()) fail("it has no body");
  return body->second->g();
}

void check_turns(int64_t turns, const onnx::GraphProto& body) {
  if (turns > limits::kTurns)
    fail("{} turns are past the limit of {}", with_commas(turns), with_commas(limits::kTurns));
  if (turns * body.node_size() > limits::kOperators) {
    fail("{} turns of {} are past the limit of {} operators", with_commas(turns),
         counted(body.node_size(), "operator"), with_commas(limits::kOperators));
  }
}

/// The values of all turns, along a new axis.
TensorId stacked(Parts& add, Tensors turns, int64_t axis) {
  for (TensorId& value : turns) value = add("Unsqueeze", {value}, {{"axes", axis}});
  Tensors groups;
  for (int64_t first = 0; first < count_of(turns); first += limits::kOperands) {
    const int64_t end = std::min(first + limits::kOperands, count_of(turns));
    groups.push_back(add("Concat", {turns.begin() + first, turns.begin() + end}, {{"axis", axis}}));
  }
  return groups.size() == 1 ? groups[0] : add("Concat", groups, {{"axis", axis}});
}

/// Entry `index` of one of Scan's lists, which are all zeros where they are absent.
int64_t scan_setting(const SourceNode& node, std::string_view name, size_t index) {
  const std::vector<int64_t> values = node.attributes.integers(name, {});
  return index < values.size() ? values[index] : 0;
}

}  // namespace

void ModelWalker::index_functions() {
  for (const auto& proto : model_.functions()) {
    Function function{&proto, {}};
    for (const std::string& bytes : newer_field(proto, kFunctionDefaults))
      function.defaults.emplace_back().ParseFromString(bytes);
    functions_[{proto.domain(), proto.name(), join(newer_field(proto, kFunctionOverload), "")}] =
        std::move(function);
  }
}

const ModelWalker::Function* ModelWalker::find_function(const onnx::NodeProto& node) const {
  if (functions_.empty()) return nullptr;
  const auto found =
      functions_.find({node.domain(), node.op_type(), join(newer_field(node, kNodeOverload), "")});
  return found == functions_.end() ? nullptr : &found->second;
}

Tensors ModelWalker::call(const Function& function, const Visit& visit) {
  const SourceNode& node = visit.node;
  Scope scope{nullptr,
              node.name + "/",
              opset_of(*function.proto, visit.scope.opset),
              visit.scope.depth + 1,
              visit.attributes,
              {}};
  for (const auto& fallback : function.defaults)
    scope.arguments.try_emplace(fallback.name(), &fallback);
  for (int i = 0; i < function.proto->input_size(); ++i) {
    scope.tensors[function.proto->input(i)] = node.has(i) ? node.input(i) : kAbsent;
  }
  read_nodes(function.proto->node(), scope);
  return mapped(function.proto->output(),
                [&](const std::string& name) { return scope.find(name); });
}

Tensors ModelWalker::read_if(const Visit& visit) {
  const SourceNode& node = visit.node;
  if (!node.has(0)) return unresolved(visit, "it has no condition");
  const auto condition = draft_.graph().scalar(node.input(0));
  if (!condition)
    return unresolved(visit, "its branch depends on the data" + draft_.value_advice(node.input(0)));
  const auto branch = visit.attributes.find(*condition != 0 ? "then_branch" : "else_branch");
  if (branch == visit.attributes.end()) return unresolved(visit, "its branch is missing");
  Scope inner = visit.scope.inner(visit.scope.prefix);
  add_initializers(branch->second->g(), inner);
  return read_body(branch->second->g(), inner);
}

Tensors ModelWalker::read_turn(const Visit& visit, const Scope& scope, int64_t turn,
                               const Tensors& inputs) {
  const onnx::GraphProto& body = body_of(visit.attributes);
  if (body.input_size() < count_of(inputs))
    fail("its body has {}, and needs {}", counted(body.input_size(), "input"), inputs.size());
  Scope inner = scope.inner(fmt::format("{}/{}/", visit.node.name, turn + 1));
  for (size_t i = 0; i < inputs.size(); ++i)
    inner.tensors[body.input(static_cast<int>(i)).name()] = inputs[i];
  const InTurn in_turn(builder_, turn + 1);
  Tensors results = read_body(body, inner);
  if (contains(results, kAbsent)) fail("an output of its body has no name");
  return results;
}

/// For a loop whose body cannot be read. With a host, the whole loop is left to it. Otherwise the
/// body's problems are reported, for one turn only.
Tensors ModelWalker::unresolved_in_body(const Visit& visit, const Tensors& results) {
  if (options_.has_host) return unresolved(visit, "its body cannot be read");
  Visit whole = visit;
  append(whole.node.inputs, results);
  return unresolved(whole, "");
}

Tensors ModelWalker::read_loop(const Visit& visit) {
  const SourceNode& node = visit.node;
  const onnx::GraphProto& body = body_of(visit.attributes);
  const Graph& graph = draft_.graph();
  // Exporters write a while loop with the largest count that they can.
  constexpr double endless = 2e9;
  const double count = node.has(0) ? builder_.known_scalar(node.input(0), "trip count") : endless;
  if (count < endless) check_turns(saturate(count), body);
  TensorId condition =
      node.has(1) ? node.input(1) : builder_.constant({DataType::boolean, {}}, {1});
  Tensors carried =
      mapped(sequence<size_t>(2, node.inputs.size()), [&](size_t i) { return node.input(i); });
  if (body.output_size() < 1 + count_of(carried)) fail("its body has too few outputs");
  std::vector<Tensors> scanned(body.output_size() - 1 - carried.size());
  Scope scope = visit.scope.inner(visit.scope.prefix);
  add_initializers(body, scope);

  for (int64_t turn = 0; real(turn) < count && graph.scalar(condition) != 0.0; ++turn) {
    if (!graph.scalar(condition)) {
      if (count >= endless) fail("its count depends on the data{}", draft_.value_advice(condition));
      builder_.notice({"loop-at-its-count",
                       fmt::format("{} may end early, and is costed at its full count of {}",
                                   quote(node.name), count),
                       node.name});
    }
    check_turns(turn + 1, body);
    Tensors inputs{builder_.constant({DataType::i64, {}}, {real(turn)}), condition};
    append(inputs, carried);
    const Tensors results = read_turn(visit, scope, turn, inputs);
    if (is_unresolved(results)) return unresolved_in_body(visit, results);
    if (node.has(1)) condition = results[0];
    std::copy_n(results.begin() + 1, carried.size(), carried.begin());
    for (size_t i = 0; i < scanned.size(); ++i)
      scanned[i].push_back(results[1 + carried.size() + i]);
  }
  Parts add(builder_, node);
  for (const Tensors& turns : scanned)
    carried.push_back(turns.empty() ? builder_.constant({DataType::f32, {0}})
                                    : stacked(add, turns, 0));
  return carried;
}

Tensors ModelWalker::read_scan(const Visit& visit) {
  constexpr int64_t first_without_batch = 9;
  const SourceNode& node = visit.node;
  const onnx::GraphProto& body = body_of(visit.attributes);
  if (node.opset < first_without_batch)
    fail("it is read from opset 9 on; convert the model with onnx.version_converter");
  const int64_t scans = node.attributes.integer("num_scan_inputs");
  if (scans < 1 || scans > count_of(node.inputs)) fail("'num_scan_inputs' does not fit its inputs");
  const size_t states = node.inputs.size() - scans;
  if (static_cast<size_t>(body.output_size()) < states) fail("its body has too few outputs");
  Tensors carried = mapped(sequence<size_t>(0, states), [&](size_t i) { return node.input(i); });
  Axes axes;
  Shape lengths;
  for (size_t i = states; i < node.inputs.size(); ++i) {
    const TensorType type = builder_.type(node.input(i));
    axes.push_back(normalize_axis(scan_setting(node, "scan_input_axes", i - states), type.rank()));
    append_once(lengths, type.shape[axes.back()]);
  }
  if (lengths.size() > 1 || lengths[0] == 0)
    fail("its scanned inputs must have one length above 0, not {}", fmt::join(lengths, " and "));
  check_turns(lengths[0], body);
  std::vector<Tensors> scanned(body.output_size() - states);
  Scope scope = visit.scope.inner(visit.scope.prefix);
  add_initializers(body, scope);

  Parts add(builder_, node);
  for (int64_t turn = 0; turn < lengths[0]; ++turn) {
    const InTurn in_turn(builder_, turn + 1);
    Tensors inputs = carried;
    for (size_t i = 0; i < axes.size(); ++i) {
      const int64_t at =
          scan_setting(node, "scan_input_directions", i) == 0 ? turn : lengths[0] - 1 - turn;
      const TensorId slice = add("Slice", {node.input(states + i)},
                                 {{"starts", at}, {"ends", at + 1}, {"axes", axes[i]}});
      inputs.push_back(add("Squeeze", {slice}, {{"axes", axes[i]}}));
    }
    const Tensors results = read_turn(visit, scope, turn, inputs);
    if (is_unresolved(results)) return unresolved_in_body(visit, results);
    std::copy_n(results.begin(), states, carried.begin());
    for (size_t i = 0; i < scanned.size(); ++i) scanned[i].push_back(results[states + i]);
  }
  for (size_t i = 0; i < scanned.size(); ++i) {
    if (scan_setting(node, "scan_output_directions", i) != 0)
      std::reverse(scanned[i].begin(), scanned[i].end());
    carried.push_back(stacked(add, scanned[i], scan_setting(node, "scan_output_axes", i)));
  }
  return carried;
}

}  // namespace npusim
