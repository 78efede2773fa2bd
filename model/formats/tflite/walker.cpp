#include "formats/tflite/walker.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/limits.hpp"
#include "formats/builder/raw_values.hpp"
#include "formats/builder/unresolved.hpp"
#include "graph/counts.hpp"
#include "io/text.hpp"

namespace npusim::tflite {
namespace {

/// The domain under which a kernel file names TFLite's operators.
constexpr const char* kKernelDomain = "tflite";

Tensors ids_of(const HeldList& tensors) {
  return mapped(tensors, [](const Held& tensor) { return tensor.id; });
}

std::optional<std::vector<TensorType>> recorded_outputs_of(const Call& call) {
  std::vector<TensorType> types;
  for (int64_t index = 0; index < call.output_count(); ++index) {
    const auto type = recorded_type_of(call.stored_output(index));
    if (!type) return std::nullopt;
    types.push_back(*type);
  }
  return types;
}

/// The graph holds a complex number as two, on a last axis that only some converters expect.
void check_complex(const Call& call, const std::string& type) {
  const bool needs = type == "COMPLEX_ABS" || type == "REAL" || type == "IMAG";
  const bool takes =
      needs || type == "RESHAPE" || type == "SQUEEZE" || type == "EXPAND_DIMS" || type == "SHAPE";
  if (needs && !is_complex(call.stored_input(0))) fail("its input must be complex");
  for (size_t index = 0; index < call.inputs.size() && !takes; ++index) {
    if (call.has(index) && is_complex(call.stored_input(index)))
      fail("it is not supported on complex numbers");
  }
  if (!takes && type != "RFFT2D" && is_complex(call.stored_output()))
    fail("it is not supported on complex numbers");
}

}  // namespace

Draft Walker::read() {
  std::vector<std::string> start_nodes = options_.start_nodes;
  main_subgraph_ = choose_subgraph(start_nodes);
  Frame frame{outline_of(main_subgraph_), ""};
  const Outline& outline = frame.outline;
  for (const std::string& name : start_nodes) {
    for (const int64_t index : outline.tensors_at(name)) starts_.insert(index);
  }
  add_inputs(frame);
  const HeldList results = read_operators(frame);
  for (size_t i = 0; i < results.size(); ++i) {
    const int64_t index = outline.subgraph.outputs()->Get(i);
    add_output(outline.tensor_name(index), results[i], outline.tensor(index));
  }
  for (const auto& [name, variable] : variables_) {
    if (!variable.is_assigned || builder_.graph().producer(variable.value.id) == nullptr) continue;
    const bool was_read = count_of(variable.stored_order) == variable.value.rank();
    builder_.graph().add_output(
        name + "/next", was_read ? arranger(name).arranged(variable.value, variable.stored_order)
                                 : variable.value.id);
    builder_.graph().mark_state(builder_.graph().outputs().back().tensor);
  }
  name_outputs_by_signature(outline, results);
  builder_.forget_weights();
  draft_.mark_started();
  return std::move(draft_);
}

std::set<std::string> Walker::unassigned_variables() const {
  std::set<std::string> names;
  for (const auto& [name, variable] : variables_) {
    if (!variable.is_assigned) names.insert(name);
  }
  return names;
}

const Outline& Walker::outline_of(int64_t subgraph) {
  return outlines_.try_emplace(subgraph, file_, subgraph).first->second;
}

HeldList Walker::read_operators(Frame& frame) {
  // Shape arithmetic counts as well, though it leaves no operator.
  visited_ += frame.outline.operator_count() + 1;
  if (visited_ > 4 * limits::kOperators)
    fail("the graph is past the limit of {} operators", with_commas(limits::kOperators));
  for (int64_t index = 0; index < frame.outline.operator_count(); ++index)
    read_operator(frame, index);
  visited_operands_ +=
      length_of(frame.outline.subgraph.inputs()) + length_of(frame.outline.subgraph.outputs());
  if (visited_operands_ > 4 * limits::kAllOperands)
    fail("the model is past the limit of {} operands", with_commas(limits::kAllOperands));
  return mapped(integers_of(frame.outline.subgraph.outputs()),
                [&](int64_t index) { return find(frame, index); });
}

Held Walker::find(const Frame& frame, int64_t index) {
  if (index == kNoTensor) return {};
  if (const auto found = frame.tensors.find(index); found != frame.tensors.end())
    return found->second;
  const schema::Tensor& tensor = frame.outline.tensor(index);
  if (const auto found = stored_.find(&tensor); found != stored_.end()) return found->second;
  const TensorType type = stored_type_of(tensor);
  const std::string name = frame.outline.tensor_name(index);
  if (tensor.is_variable()) return stored_[&tensor] = add_state(name, type, false);
  if (file_.bytes_of(tensor).empty() && type.elements() > 0 && tensor.external_buffer() == 0) {
    builder_.notice({"tensors-without-data",
                     "tensors that have neither data nor a source are taken as weights"});
  }
  const Values values = builder_.can_hold(type) ? file_.values_of(tensor) : Values{};
  const ValueReader reader =
      tensor.sparsity() == nullptr ? raw_reader(file_.bytes_of(tensor), type.data) : nullptr;
  const TensorId constant = builder_.constant(type, values, name, reader);
  if (block_size_of(tensor) != 0) builder_.mark_grouped(constant, block_size_of(tensor));
  return stored_[&tensor] = {constant, file_order(type.rank())};
}

void Walker::read_operator(Frame& frame, int64_t index) {
  const Outline& outline = frame.outline;
  const schema::Operator& op = outline.op(index);
  const std::string type = file_.type_of(op);
  Call call(arranger(frame.prefix + outline.operator_name(index)), outline.subgraph, op);
  call.gives_image = call.output_count() > 0 && outline.is_image(op.outputs()->Get(0));
  visited_operands_ += length_of(op.inputs()) + length_of(op.outputs());
  HeldList results;
  try {
    for (const int64_t input : integers_of(op.inputs())) call.inputs.push_back(find(frame, input));
    results = convert(call, frame, type);
    if (count_of(results) < call.output_count())
      fail("it has {}, but gives {}", counted(call.output_count(), "output"), results.size());
  } catch (const InputError& error) {
    const std::string problem =
        fmt::format("{} ({}): {}", quote(call.name), printable(type), error.what());
    // Without outputs, an unresolved node would be dropped unreported, so fail at once.
    if (call.output_count() == 0) fail("{}", problem);
    results = unresolved(call, {problem, type == "WHILE" ? "Loop" : type});
  }
  results.resize(call.output_count());
  if (frame.depth == 0) compare_with_record(call, results);
  for (size_t i = 0; i < results.size(); ++i) {
    const int64_t output = op.outputs()->Get(i);
    const bool starts = frame.depth == 0 && starts_.count(output) > 0;
    frame.tensors[output] = starts ? start_at(outline, output, results[i]) : results[i];
    if (frame.depth == 0) draft_.add_alias(outline.tensor_name(output), {results[i].id});
  }
  if (frame.depth == 0 && !results.empty()) draft_.add_alias(call.name, ids_of(results));
}

HeldList Walker::convert(Call& call, const Frame& frame, const std::string& type) {
  // A kernel that replaces a built-in operator is applied later, by Draft::finish.
  const KernelPointer kernel = options_.kernels.find(kKernelDomain, type);
  const auto converter = converters().find(type);
  const auto reader = own_readers().find(type);
  const bool is_known = converter != converters().end() || reader != own_readers().end();
  if (kernel && (!is_known || kernel->replaced() == nullptr))
    return is_unresolved(call.inputs) ? unresolved(call, {"", type})
                                      : convert_described(call, type, kernel);
  if (!is_known) {
    if (const auto precompiled = precompiled_problem(type)) fail("{}", *precompiled);
    const std::string problem =
        fmt::format("this {}operator is not supported", file_.is_custom(call.op) ? "custom " : "");
    if (call.output_count() == 0) fail("{}", problem);
    return unresolved(
        call, {fmt::format("{} ({}): {}", quote(call.name), printable(type), problem), type,
               fmt::format("{}.{}", kKernelDomain, type), recorded_outputs_of(call).has_value()});
  }
  if (reader != own_readers().end()) return (this->*reader->second)(call, frame);
  if (is_unresolved(call.inputs)) return unresolved(call, {"", type});
  return convert_known(call, converter->second, type);
}

HeldList Walker::convert_known(Call& call, const Converter& converter, const std::string& type) {
  const std::pair key(&call.op, ids_of(call.inputs));
  if (const auto found = folded_.find(key); found != folded_.end()) return found->second;
  check_complex(call, type);
  const NodeId first = count_of(builder_.graph().nodes());
  HeldList results = converter(call);
  for (int64_t i = 0; i < std::min(count_of(results), call.output_count()); ++i) {
    Held& result = results[i];
    // Quantized tensors and tables turn into real numbers where the file says so.
    if (call.stored_output(i).type() == schema::TensorType::FLOAT32 &&
        !call.is_constant(result.id) && !is_float(builder_.type(result.id).data))
      result.id = call.cast(result.id, DataType::f32);
    if (call.is_constant(result.id)) result = call.plain(call.in_file_order(result));
  }
  set_precisions(call, first);
  const auto is_fixed = [&](TensorId id) { return id == kAbsent || call.is_constant(id); };
  if (builder_.turn() > 0 && all_of(key.second, is_fixed) && all_of(ids_of(results), is_fixed))
    folded_[key] = results;
  return results;
}

HeldList Walker::convert_described(Call& call, const std::string& type,
                                   const KernelPointer& kernel) {
  std::vector<TensorType> types;
  if (kernel->needs_recorded_outputs()) {
    if (is_resized_) fail("{}", kRecordIsStale);
    types = recorded_outputs_of(call).value_or(types);
  }
  // Maps have their channels first, so that one kernel file serves ONNX and TFLite.
  const bool takes_maps =
      file_.is_custom(call.op) || (call.has(0) && call.input(0).order == channels_first(kMapRank));
  const auto order_for = [&](int64_t rank) {
    return takes_maps && rank == kMapRank ? channels_first(rank) : file_order(rank);
  };
  for (TensorType& recorded : types)
    recorded.shape = permuted(recorded.shape, order_for(recorded.rank()));
  const NodeId first = count_of(builder_.graph().nodes());
  const Tensors operands = mapped(call.inputs, [&](const Held& input) {
    return input.id == kAbsent ? kAbsent : call.arranged(input, order_for(input.rank()));
  });
  const SourceNode node{
      call.name, type, 0, operands, call.output_count(), call.custom_attributes(), kKernelDomain};
  const Tensors results = builder_.emit(node, kernel, types);
  set_precisions(call, first);
  return mapped(results, [&](TensorId id) {
    return Held{id, order_for(builder_.type(id).rank())};
  });
}

/// For the nodes from `first` on, which are all of one operator.
void Walker::set_precisions(const Call& call, NodeId first) {
  int64_t activation_bits = 0;
  bool has_quantized_weights = false;
  for (size_t index = 0; index < call.inputs.size(); ++index) {
    if (!call.has(index)) continue;
    const schema::Tensor& tensor = call.stored_input(index);
    if (!is_quantized(tensor) || tensor.is_variable()) continue;
    if (call.is_constant(call.input(index).id)) {
      has_quantized_weights = true;
    } else {
      activation_bits = std::max(activation_bits, bits_of(data_type_of(tensor)));
    }
  }
  Graph& graph = builder_.graph();
  for (NodeId id = first; id < count_of(graph.nodes()); ++id) {
    const Node& node = graph.node(id);
    if (activation_bits == 0) {
      if (!multiplies(node) || !has_quantized_weights) continue;
      builder_.notice(
          {"dynamic-quantization",
           "dynamic quantization is costed as static: the search for each range is left out"});
    }
    const bool four_bit = multiplies(node) && bits_of(graph.tensor(node.inputs[1]).type.data) <= 4;
    graph.set_precision(id, activation_bits > 8 ? Precision::int16
                                                : (four_bit ? Precision::w4a8 : Precision::int8));
  }
}

/// TFLite's interpreter also infers shapes afresh, so a stale record is no error.
void Walker::compare_with_record(const Call& call, const HeldList& results) {
  if (is_resized_ || has_departed_from_record_ || is_unresolved(results)) return;
  for (size_t i = 0; i < results.size(); ++i) {
    const schema::Tensor& stored = call.stored_output(i);
    const Shape recorded = integers_of(stored.shape());
    const Shape inferred = call.shape_of(results[i]);
    if (recorded.empty() || recorded == inferred || !open_axes_of(stored).empty() ||
        is_complex(stored) || handles_.count(results[i].id) > 0)
      continue;
    has_departed_from_record_ = true;
    builder_.compare_with_record(call.name, inferred, recorded);
  }
}

HeldList Walker::unresolved(const Call& call, const Draft::Problem& problem) {
  return mapped(draft_.add_unresolved(call.name, ids_of(call.inputs),
                                      std::max<int64_t>(call.output_count(), 1), problem),
                [](TensorId id) {
                  return Held{id, {}};
                });
}

bool Walker::is_unresolved(const HeldList& tensors) const {
  return any_of(tensors, [&](const Held& tensor) { return draft_.is_unresolved(tensor.id); });
}

}  // namespace npusim::tflite
