#include "machines/npu/compiler/fallback_costs.hpp"

#include "graph/counts.hpp"
#include "graph/geometry.hpp"

namespace npusim::npu {
namespace {

// Sums need 16 bits, so each of these steps takes two instructions.
constexpr double kSoftmaxInstructions = 2 * 4;
constexpr double kNormInstructions = 2 * 5;
constexpr double kInterpolationInstructions = 2 * 4;

}  // namespace

double lane_instructions_of(const Graph& graph, const Node& node, const Parameters& chip) {
  const double results = real(graph.elements(node.outputs[0]));
  const double inputs = node.inputs.empty() ? 0 : real(graph.elements(node.inputs[0]));
  // An address that the data decide takes a whole instruction.
  const double lanes = real(chip.fallback_lanes);
  const auto instructions = [&](const Arithmetic& work) {
    return std::max(
        real(work.simple) + real(work.nonlinear + work.divisions) * chip.nonlinear_steps, 1.0);
  };
  switch (node.op->family) {
    case Family::elementwise:
      return results * instructions(arithmetic_of(graph, node));
    case Family::pooling:
      return results * real(window_of(graph.signature(node)).taps()) *
             instructions(node.op->arithmetic);
    case Family::normalization:
      return results * (node.is("BatchNormalization") ? 2 : kNormInstructions);
    case Family::softmax:
      return results * (kSoftmaxInstructions + chip.nonlinear_steps);
    case Family::reduction:
      return inputs * instructions(node.op->arithmetic) *
             (node.is("TopK") ? 2 * std::log2(1 + results) : 1);
    case Family::resize:
      return results * (node.attributes.has("mode") && node.attributes.word("mode") != "nearest"
                            ? kInterpolationInstructions
                            : 1);
    case Family::indexed:
      if (node.is("TensorScatter")) return real(graph.elements(node.inputs[1]));
      return results * (node.is_any({"GridSample", "RoiAlign"}) ? kInterpolationInstructions : 1) +
             std::min(real(graph.elements(node.inputs[1])), results) * lanes;
    case Family::selection: {
      if (node.is("NonZero")) return inputs + results * lanes;
      const Suppression sizes = suppression_of(graph.signature(node));
      return real(sizes.images * (sizes.kept + sizes.classes)) * real(sizes.boxes) *
             instructions(node.op->arithmetic);
    }
    case Family::spectral: {
      const Transform transform = transform_of(graph.signature(node));
      return 2 * transform.operations * real(transform.lines());
    }
    case Family::custom: {
      const KernelWork work = graph.kernel_cost(node).total;
      return work.alu + work.neighbours + (work.nonlinear + work.divides) * chip.nonlinear_steps +
             work.addresses * lanes;
    }
    default:
      return results * instructions(node.op->arithmetic);
  }
}

double share_read(const Graph& graph, const Node& node, TensorId input) {
  if (node.is(Family::experts) && input == node.inputs[1])
    return ratio(routing_of(graph.signature(node)).experts, graph.shape(input)[0]);
  if (input != node.inputs[0]) return 1;
  // A cache is changed in place.
  if (node.is("TensorScatter")) return 0;
  if (!node.is_any({"Slice", "Gather", "GatherElements", "GatherND"})) return 1;
  return std::min(ratio(graph.elements(node.outputs[0]), graph.elements(input)), 1.0);
}

}  // namespace npusim::npu
