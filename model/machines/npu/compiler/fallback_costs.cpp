#include "machines/npu/compiler/fallback_costs.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "graph/counts.hpp"
#include "graph/geometry.hpp"
#include "io/text.hpp"

namespace npusim::npu {
namespace {

// Sums need 16 bits, so each of these steps takes two instructions.
constexpr double kSoftmaxInstructions = 2 * 4;
constexpr double kNormInstructions = 2 * 5;
constexpr double kInterpolationInstructions = 2 * 4;

/// For a product's two operands. `room` elements of `width` bytes hold either a part of the smaller
/// one or a square tile of sums, whichever leaves less to read.
std::array<int64_t, 2> passes_over_operands(const Graph& graph, const Node& node, int64_t room,
                                            int64_t width) {
  constexpr double sum_bytes = 4;
  const int64_t left = graph.elements(node.inputs[0]);
  const int64_t right = graph.elements(node.inputs[1]);
  Contraction sizes;
  if (node.is(Family::convolution)) {
    const int64_t kernels = graph.shape(node.outputs[0])[1];
    sizes.batch = window_of(graph.signature(node)).groups;
    sizes.m = graph.elements(node.outputs[0]) / kernels;
    sizes.n = kernels / sizes.batch;
  } else {
    sizes = contraction_of(graph.signature(node));
  }
  const int64_t parts = ceil_div(std::min(left, right), sizes.batch * room);
  const std::array<int64_t, 2> by_parts{left < right ? 1 : parts, left < right ? parts : 1};
  const int64_t side = saturate(std::sqrt(real(room * width) / sum_bytes));
  const std::array by_tiles{ceil_div(sizes.n, side), ceil_div(sizes.m, side)};
  const auto read = [&](const std::array<int64_t, 2>& passes) {
    return real(passes[0]) * real(left) + real(passes[1]) * real(right);
  };
  return read(by_tiles) < read(by_parts) ? by_tiles : by_parts;
}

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
    case Family::scan: {
      // Beside its MACs, each token decays and rounds the state.
      const Scan scan = scan_of(graph.signature(node));
      return results + real(scan.state_elements()) * real(scan.tokens) * (scan.decays > 0 ? 2 : 1);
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

int64_t times_read(const Graph& graph, const Node& node, TensorId input, int64_t width,
                   const Parameters& chip) {
  constexpr int64_t most = 1'000'000;
  const int64_t room = chip.fallback_memory / 2 / width;
  int64_t times = 1;
  if (node.is(Family::recurrent) && input == node.inputs[2]) {
    const Recurrence sizes = recurrence_of(graph.signature(node));
    if (graph.elements(input) / sizes.directions > room) times = sizes.steps;
  } else if ((node.is(Family::matrix_product) || node.is(Family::convolution)) &&
             node.inputs.size() > 1) {
    const std::array<int64_t, 2> passes = passes_over_operands(graph, node, room, width);
    if (contains(std::array{node.inputs[0], node.inputs[1]}, input))
      times = passes.at(input == node.inputs[0] ? 0 : 1);
  }
  if (times > most)
    cannot_run(node.name, quote(node.name) + " needs over a million passes of the fallback",
               "use a larger fallback.memory");
  return times;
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
