// Elementwise work joins the kernel that produces its operand where it can.
#include "core/containers.hpp"
#include "graph/counts.hpp"
#include "graph/state.hpp"
#include "machines/gpnpu/compiler/lower/families.hpp"

namespace npusim::gpnpu {
namespace {

using Form = Kernel::Form;

enum class Effect { affine, clamp, other };

struct Function {
  std::vector<TensorId> inputs;
  TensorId output = 0;
  Instructions work;
  Effect effect = Effect::other;
  /// Constants for each channel, beside those among the inputs.
  int64_t parameters = 0;
  bool is_exact = false;  ///< Its work includes any change of scale.
  Bytes scratch{};
  /// Values for each channel that are computed at run time. They come over the broadcast.
  std::vector<TensorId> variable_parameters = {};
};

/// Whether a kernel's result is still a scale and a bias away from its accumulator.
bool ends_in_accumulator(const Kernel& kernel) {
  const Instructions bare = rounded({}, kernel.precision);
  return kernel.macs_per_output > 0 && kernel.per_output.simple == bare.simple &&
         kernel.per_output.nonlinear == 0 && kernel.per_output.divide == 0 && !kernel.clamps;
}

bool join_producer(KernelBuilder& builder, const Function& function, TensorId operand) {
  const Graph& graph = builder.graph;
  const Shape& shape = graph.shape(function.output);
  Kernel* const kernel = graph.shape(operand) == shape ? builder.extendable(operand) : nullptr;
  if (kernel == nullptr || builder.element_bytes(operand) != builder.element_bytes(function.output))
    return false;
  // Of a result without a layout, only a convolution's channels are known to lie along the LRM.
  const Node& owner = graph.node(kernel->owners[0]);
  const bool has_channels = owner.is(Family::convolution) && graph.shape(owner.outputs[0]) == shape;
  const Layout layout =
      builder.view(operand).layout.value_or(has_channels ? channel_layout(shape) : Layout());
  int64_t parameters = function.parameters;
  for (const TensorId input : function.inputs) {
    if (input == operand || graph.elements(input) == 1) continue;
    const Shape& constant = graph.shape(input);
    if (positions_of(constant, of_operand(constant, shape.size(), layout)) > 1) return false;
    parameters += graph.elements(input);
  }
  // The requantization already has a scale, a bias and a clamp.
  const bool free = function.effect == Effect::affine
                        ? ends_in_accumulator(*kernel)
                        : function.effect == Effect::clamp && kernel->per_output.requantize > 0;
  if (free) {
    kernel->skips.push_back({Skip::Kind::requantized, builder.nodes()});
  } else {
    const bool exact = kernel->per_output.requantize > 0 || is_float(kernel->precision);
    builder.add_epilogue(*kernel, exact || function.is_exact || function.effect == Effect::clamp
                                      ? function.work
                                      : rounded(function.work, kernel->precision));
    kernel->weights += Bytes(parameters) * activation_bytes(kernel->precision);
  }
  kernel->scratch = std::max(kernel->scratch, function.scratch);
  kernel->clamps = kernel->clamps || function.effect == Effect::clamp;
  builder.join(*kernel);
  builder.set_view(function.output, builder.view(operand));
  return true;
}

void lower_function(KernelBuilder& builder, const Function& function) {
  const Graph& graph = builder.graph;
  const Shape& shape = graph.shape(function.output);
  std::vector<TensorId> distinct;
  std::vector<TensorId> variables;
  std::optional<TensorId> newest;
  for (const TensorId input : function.inputs) {
    append_once(distinct, input);
    if (graph.tensor(input).is_constant()) continue;
    append_once(variables, input);
    if (graph.shape(input) == shape && builder.view(input).layout &&
        (!newest || builder.age_of(input) > builder.age_of(*newest))) {
      newest = input;
    }
  }
  if (variables.size() == 1 && function.variable_parameters.empty() &&
      join_producer(builder, function, variables[0]))
    return;

  const Layout layout =
      newest ? builder.natural_layout(*newest) : wanted_layout(graph, function.output);
  const Grid grid =
      newest ? builder.grid_of(*newest, layout) : Grid::list(positions_of(shape, layout));
  Kernel kernel = builder.kernel(Form::channelwise, grid, depth_of(shape, layout));
  kernel.per_output = function.work;
  kernel.scratch = function.scratch;
  kernel.weights = Bytes(function.parameters) * activation_bytes(kernel.precision);
  const bool quantized =
      !is_float(kernel.precision) && builder.element_bytes(function.output) < kWordBytes;
  if (quantized && !function.is_exact && function.effect != Effect::clamp) {
    // Operands are first brought to one scale.
    kernel.per_output.simple += real(count_of(variables));
    kernel.per_output.requantize += 1;
  }
  std::vector<Reading> readings;
  for (const TensorId input : distinct)
    add_broadcast_operand(builder, input, shape, layout, kernel, readings);
  for (const TensorId parameter : function.variable_parameters) {
    readings.push_back(builder.read(parameter, ~Layout(), 0));
    readings.back().operand.broadcast = true;
  }
  builder.add(kernel, readings, function.output, layout);
}

Effect effect_of(const Graph& graph, const Node& node) {
  if (node.is_any({"Relu", "Clip"})) return Effect::clamp;
  const bool by_constant = node.inputs.size() == 2 && graph.tensor(node.inputs[1]).is_constant();
  const bool of_constant = graph.tensor(node.inputs[0]).is_constant();
  const bool affine = node.is("Div")
                          ? by_constant
                          : node.is_any({"Add", "Sub", "Mul"}) && (by_constant || of_constant);
  return affine ? Effect::affine : Effect::other;
}

/// A cast between formats that are the same on the chip, or a factor of one.
std::optional<TensorId> unchanged_operand(const KernelBuilder& builder, const Node& node) {
  const Graph& graph = builder.graph;
  const TensorId operand = node.inputs[0];
  if (graph.shape(operand) != graph.shape(node.outputs[0])) return std::nullopt;
  if (node.is_any({"Mul", "Div"}) && graph.scalar(node.inputs[1]) == 1.0) return operand;
  if (node.is("Cast") && builder.element_bytes(operand) == builder.element_bytes(node.outputs[0]))
    return operand;
  return std::nullopt;
}

}  // namespace

void add_broadcast_operand(KernelBuilder& builder, TensorId operand, const Shape& result,
                           Layout layout, Kernel& kernel, std::vector<Reading>& readings) {
  const Shape& shape = builder.graph.shape(operand);
  const Layout own = of_operand(shape, result.size(), layout);
  const int64_t positions = positions_of(shape, own);
  if (builder.graph.tensor(operand).is_constant() && positions == 1) {
    // One number is an immediate.
    if (product(shape) > 1)
      kernel.weights += Bytes(product(shape)) * builder.element_bytes(operand);
    return;
  }
  readings.push_back(builder.read(operand, own, 0));
  readings.back().operand.broadcast =
      positions < kernel.grid.positions() && (positions == 1 || positions == kernel.grid.images);
}

void lower_elementwise(KernelBuilder& builder, const Node& node) {
  if (const auto operand = unchanged_operand(builder, node)) {
    View view = builder.view(*operand);
    view.sole = builder.owns(*operand);
    builder.set_view(node.outputs[0], view);
    return;
  }
  lower_function(builder, {node.inputs, node.outputs[0], alu(arithmetic_of(builder.graph, node)),
                           effect_of(builder.graph, node)});
}

void lower_activation(KernelBuilder& builder, const Pattern& pattern) {
  const Arithmetic work =
      operator_named(pattern.kind == Pattern::Kind::silu ? "Swish" : "Gelu").arithmetic;
  lower_function(builder, {pattern.inputs, pattern.outputs[0], alu(work)});
}

/// Both elements of a pair lie in one PE. The sign is in the table of sines.
void lower_rotary(KernelBuilder& builder, const Pattern& pattern) {
  const TensorId operand = pattern.inputs[0];
  const Layout layout = builder.natural_layout(operand);
  Kernel kernel = builder.kernel(Form::channelwise, builder.grid_of(operand, layout),
                                 depth_of(builder.graph.shape(operand), layout));
  kernel.per_output = rounded(alu(builder.chip.rotary), kernel.precision);
  std::vector readings{builder.read(operand, layout, 0)};
  for (size_t i = 1; i < pattern.inputs.size(); ++i) {
    const int64_t elements = builder.graph.elements(pattern.inputs[i]);
    const int64_t row = std::min(elements, builder.graph.shape(operand).back());
    readings.push_back(from_memory(builder.view(pattern.inputs[i]), row, 1));
    readings.back().operand.broadcast = elements == row;
  }
  builder.add(kernel, readings, pattern.outputs[0], layout);
}

void lower_pointwise_kernel(KernelBuilder& builder, const Node& node, const Instructions& work,
                            bool is_exact, Bytes scratch) {
  lower_function(builder,
                 {node.inputs, node.outputs[0], work, Effect::other, 0, is_exact, scratch});
}

void lower_channel_norm(KernelBuilder& builder, const Node& node) {
  const Graph& graph = builder.graph;
  Function function{{node.inputs[0]}, node.outputs[0], alu(node.op->arithmetic), Effect::affine};
  if (node.is("LRN")) {
    // A running sum of squares along the channels, and a power.
    function.work = alu(builder.chip.response_norm, 2);
    function.effect = Effect::other;
  } else {
    function.parameters = 2 * graph.shape(node.inputs[0])[1];
    for (size_t i = 1; i < node.inputs.size(); ++i) {
      if (!graph.tensor(node.inputs[i]).is_constant())
        function.variable_parameters.push_back(node.inputs[i]);
    }
  }
  lower_function(builder, function);
}

void lower_output(KernelBuilder& builder, TensorId tensor) {
  const Graph& graph = builder.graph;
  if (is_kept_in_place(graph, tensor)) return;
  const int64_t bytes = builder.external_bytes(tensor);
  View result = builder.view(tensor);
  // Later readers can take state from where it is kept, since it has the chip's own format.
  if (!result.sole || (!graph.tensor(tensor).consumers.empty() && !graph.tensor(tensor).is_state)) {
    const Layout layout = builder.natural_layout(tensor);
    Kernel copy = builder.kernel(Form::channelwise, builder.grid_of(tensor, layout),
                                 depth_of(graph.shape(tensor), layout));
    copy.per_output = alu(builder.chip.copy);
    if (const NodeId producer = graph.tensor(tensor).producer; producer != kNoNode)
      copy.owners = {producer};
    result = builder.add(copy, {builder.read(tensor, layout, 0)}, bytes);
  }
  Kernel& kernel = builder.export_result(result, tensor);
  // Widening takes off the zero point and applies the scale.
  if (bytes != builder.element_bytes(tensor)) kernel.per_output.simple += builder.chip.rescale;
}

}  // namespace npusim::gpnpu
