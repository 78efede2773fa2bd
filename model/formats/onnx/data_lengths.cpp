#include "formats/onnx/data_lengths.hpp"

#include <npusim_onnx.pb.h>

#include <set>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/limits.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

std::optional<size_t> shape_operand_of(const SourceNode& node) {
  static const std::map<std::string, size_t> operands{
      {"ConstantOfShape", 0}, {"Expand", 1}, {"OneHot", 1}, {"Range", 1},
      {"Reshape", 1},         {"Slice", 2},  {"Tile", 1},   {"TopK", 1}};
  const auto found = operands.find(node.type);
  if (found == operands.end() || !node.has(found->second)) return std::nullopt;
  return found->second;
}

/// Whether a node works on a few numbers, as one does that builds a shape from a count.
bool is_shape_arithmetic(const Graph& graph, const Node& node) {
  return (node.is(Family::elementwise) || only_moves(node) || node.is("Gather")) &&
         all_of(graph.variable_inputs(node),
                [&](TensorId id) { return graph.elements(id) <= limits::kRank; });
}

std::optional<int64_t> size_in(const Draft& draft, const OutputDimension& dimension) {
  for (const GraphOutput& output : draft.graph().outputs()) {
    const Shape& shape = draft.graph().shape(output.tensor);
    if (output.name == dimension.output && dimension.axis < count_of(shape))
      return shape[dimension.axis];
  }
  return std::nullopt;
}

/// An output grows in a straight line with the length, as a vocoder's samples do with its frames.
/// So two trials show the length that gives it the size `wanted`.
Draft read_for_size(const OutputDimension& dimension, int64_t wanted,
                    const std::function<Draft(std::optional<int64_t>)>& read) {
  constexpr int64_t longest_trial = 1024;
  if (wanted < 1) fail("--dim: the bound of {} must be at least 1", quote(dimension.symbol));
  const int64_t trial = std::min(wanted, longest_trial);
  Draft draft = read(trial);
  const std::optional<int64_t> size = size_in(draft, dimension);
  if (!size || size == wanted) return draft;
  const std::optional<int64_t> doubled = size_in(read(2 * trial), dimension);
  if (!doubled || doubled <= size)
    fail(
        "--dim: {} is a size of the output {}, which comes to {} and follows no length that the "
        "data decide; --max-selected bounds the boxes and elements that are kept",
        quote(dimension.symbol), quote(dimension.output), *size);
  const double growth = ratio(*doubled - *size, trial);
  return read(std::max<int64_t>(trial + saturate(std::ceil(real(wanted - *size) / growth)), 1));
}

}  // namespace

std::vector<OutputDimension> output_dimensions(const onnx::GraphProto& graph) {
  std::set<std::string> seen{""};
  for (const auto& input : graph.input()) {
    for (const auto& size : input.type().tensor_type().shape().dim()) seen.insert(size.dim_param());
  }
  std::vector<OutputDimension> dimensions;
  for (const auto& output : graph.output()) {
    const auto& shape = output.type().tensor_type().shape();
    for (int axis = 0; axis < shape.dim_size(); ++axis) {
      const std::string& symbol = shape.dim(axis).dim_param();
      if (seen.insert(symbol).second) dimensions.push_back({symbol, output.name(), axis});
    }
  }
  return dimensions;
}

bool DataLengths::depends_on_data(const SourceNode& node) const {
  const std::optional<size_t> operand = shape_operand_of(node);
  return operand && !builder_.graph().tensor(node.inputs[*operand]).is_constant();
}

void DataLengths::bound_shape_operand(SourceNode& node) {
  const std::optional<size_t> operand = length_ ? shape_operand_of(node) : std::nullopt;
  if (operand) node.inputs[*operand] = bounded(node.inputs[*operand], 0);
}

/// Works the arithmetic that leads to `tensor` out again, from the length.
TensorId DataLengths::bounded(TensorId tensor, int64_t depth) {
  constexpr int64_t deepest = 64;
  const Graph& graph = builder_.graph();
  if (graph.tensor(tensor).is_constant() || depth > deepest) return tensor;
  if (const auto known = bounded_.find(tensor); known != bounded_.end()) return known->second;
  const Node* producer = graph.producer(tensor);
  if (producer == nullptr) return tensor;
  if (is_shape_arithmetic(graph, *producer)) {
    const Node node = *producer;
    const Tensors inputs = mapped(node.inputs, [&](TensorId id) { return bounded(id, depth + 1); });
    const Tensors results =
        builder_.emit(node.name, node.op->name, inputs, node.attributes, count_of(node.outputs));
    return bounded_[tensor] = results[tensor - node.outputs[0]];
  }
  const TensorType type = builder_.type(tensor);
  if (type.elements() > limits::kRank) return tensor;
  counts_.push_back(tensor);
  return bounded_[tensor] =
             builder_.constant(type, Values(type.elements(), real(length_.value_or(0))));
}

void DataLengths::finish() {
  Graph& graph = builder_.graph();
  for (const TensorId count : counts_) {
    const std::string name = graph.producer(count)->name;
    builder_.notice({"length-bounded",
                     fmt::format("the data decide the length that {} gives, which is costed at {}",
                                 quote(name), with_commas(length_.value_or(0))),
                     name});
    std::vector<GraphOutput> outputs = graph.outputs();
    const int64_t without = macs_of(graph.keeping(outputs));
    outputs.push_back({name, count});
    if (macs_of(graph.keeping(outputs)) > without) graph.add_output(name, count);
  }
}

Draft read_at_the_bound(const onnx::GraphProto& graph, const ReadOptions& options,
                        const std::function<Draft(std::optional<int64_t>)>& read) {
  for (const OutputDimension& dimension : output_dimensions(graph)) {
    const auto given = options.dimensions.find(dimension.symbol);
    if (given != options.dimensions.end()) return read_for_size(dimension, given->second, read);
  }
  return read(std::nullopt);
}

}  // namespace npusim
