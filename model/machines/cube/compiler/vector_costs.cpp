#include "machines/cube/compiler/vector_costs.hpp"

#include "graph/counts.hpp"
#include "graph/geometry.hpp"
#include "io/text.hpp"

namespace npusim::cube {
namespace {

/// Two sums, a subtraction, a square, a product, a scale and a bias.
constexpr double kNormSteps = 7;
/// A maximum, a subtraction, a sum and a product, beside the exponential.
constexpr double kSoftmaxSteps = 4;

/// Four neighbours, each weighed and added.
constexpr double kInterpolationSteps = 8;

/// The passes of `steps` operations in float32, with the casts before and after them.
double widened(double steps) { return steps * kWidePasses + 2 * kCastPasses; }

/// A function of three steps or more works in float32. `cost.nonlinear` already includes the casts.
double function_passes(const Arithmetic& work, const Parameters& chip) {
  const double slow = real(work.nonlinear + work.divisions) * chip.nonlinear_passes;
  if (work.simple < 3) return real(work.simple) + slow;
  return slow > 0 ? real(work.simple) * kWidePasses + slow : widened(real(work.simple));
}

double arithmetic_passes(const Arithmetic& work, const Parameters& chip) {
  return real(work.simple) + real(work.nonlinear + work.divisions) * chip.nonlinear_passes;
}

/// The passes of a custom kernel. A multiply-add is one pass, and so is fetching a neighbour.
/// Access by computed address moves one element a cycle.
double kernel_passes(const KernelCost& cost, int64_t inputs, const Parameters& chip) {
  const KernelWork& work = cost.total;
  const double neighbours =
      work.neighbours > 0 || cost.is_measured
          ? work.neighbours
          : real(cost.window_rows * cost.window_cols - 1) * real(std::min(inputs, cost.outputs));
  return (cost.is_measured ? std::max(work.alu, work.macs) : work.alu + work.macs) + neighbours +
         (work.nonlinear + work.divides) * chip.nonlinear_passes +
         work.addresses * real(chip.vector_lanes);
}

/// NonZero tests every element and writes each hit by itself. An NMS tests every score, and then
/// compares all boxes with each box that it keeps.
double selection_passes(const Graph& graph, const Node& node, const Parameters& chip) {
  if (node.is("NonZero"))
    return real(graph.elements(node.inputs[0])) +
           real(graph.elements(node.outputs[0]) * chip.vector_lanes);
  const Suppression sizes = suppression_of(graph.signature(node));
  return 2 * real(graph.elements(node.inputs[1])) +
         real(sizes.images * (sizes.kept + sizes.classes)) *
             real(round_up(sizes.boxes, chip.vector_lanes)) *
             arithmetic_passes(node.op->arithmetic, chip);
}

/// Each address that the data decide costs a cycle, whether it moves one element or a run of them.
double indexed_passes(const Graph& graph, const Node& node, const Parameters& chip) {
  if (node.is("TensorScatter")) return 0;  // Whole rows move, and no element changes.
  const double addresses =
      real(graph.elements(node.inputs[1])) * (node.is_any({"GridSample", "RoiAlign"}) ? 2 : 1);
  const double results = real(graph.elements(node.outputs[0]));
  return (node.is_any({"GridSample", "RoiAlign"}) ? 8 : 1) +
         std::min(addresses / results, 1.0) * real(chip.vector_lanes);
}

/// For one head and one block. Lone tokens take a product and a sum for each MAC. A larger block
/// leaves those to the cube, and masks and decays the products of its tokens with each other.
double scan_passes(const Scan& scan, const Parameters& chip) {
  const double block = real(tokens_of_a_block(scan));
  const double reads = real(scan.reads());
  const double state = real(scan.key_size * scan.value_size);
  const double decays = scan.decays > 0 ? 1 : 0;
  if (block == 1) return state * (2 * (reads + 1) + decays);
  return state * widened(1 + decays) + block * real(scan.value_size) * widened(2 * reads) +
         block * block * (reads * 2 + decays * chip.nonlinear_passes);
}

}  // namespace

int64_t tokens_of_a_block(const Scan& scan) {
  constexpr int64_t usual = 64;
  return scan.tokens < kBlock ? 1 : std::min(scan.tokens, usual);
}

double passes_per_result(const Graph& graph, const Node& node, const Parameters& chip) {
  const double inputs_per_result =
      ratio(graph.elements(node.inputs[0]), graph.elements(node.outputs[0]));
  const double results = real(graph.elements(node.outputs[0]));
  switch (node.op->family) {
    case Family::elementwise:
      if (node.is("Mish")) return mish_passes(chip);
      return node.inputs.size() == 1 ? function_passes(arithmetic_of(graph, node), chip)
                                     : arithmetic_passes(arithmetic_of(graph, node), chip);
    case Family::pooling:
      return real(window_of(graph.signature(node)).taps()) *
             arithmetic_passes(node.op->arithmetic, chip);
    case Family::normalization:
      return node.is("BatchNormalization") ? 2 : widened(kNormSteps);
    case Family::softmax:
      return widened(kSoftmaxSteps) + chip.nonlinear_passes;
    case Family::reduction:
      if (!node.is("TopK")) return inputs_per_result * arithmetic_passes(node.op->arithmetic, chip);
      // A merge sort, whose levels each compare and reorder. Runs never grow past k.
      return inputs_per_result * (1 + chip.reorder_passes) *
             std::log2(1 +
                       real(graph.shape(node.outputs[0])[reduced_axes(graph.signature(node))[0]]));
    case Family::resize:
      if (!node.attributes.has("mode") || lower(node.attributes.word("mode")) == "nearest")
        return 1;
      // Each pixel has weights of its own, so a pass fills only the lanes of one block of channels.
      return kInterpolationSteps * std::max(ratio(chip.vector_lanes, kBlock), 1.0);
    case Family::recurrent:
      return arithmetic_passes(node.op->arithmetic, chip);
    case Family::scan: {
      const Scan scan = scan_of(graph.signature(node));
      return scan_passes(scan, chip) * real(scan.batch * scan.heads) *
             real(ceil_div(scan.tokens, tokens_of_a_block(scan))) / results;
    }
    case Family::selection:
      return selection_passes(graph, node, chip) / results;
    case Family::spectral: {
      // Every stage of butterflies also reorders its values.
      const Transform transform = transform_of(graph.signature(node));
      return transform.operations / real(transform.outputs()) +
             chip.reorder_passes * std::log2(real(transform.length));
    }
    case Family::custom:
      return kernel_passes(graph.kernel_cost(node), graph.elements(node.inputs[0]), chip) / results;
    case Family::movement:
      if (node.is("Col2Im")) return inputs_per_result * (1 + chip.reorder_passes);
      return node.is_any({"Transpose", "DepthToSpace", "SpaceToDepth"}) ? chip.reorder_passes : 0;
    case Family::indexed:
      return indexed_passes(graph, node, chip);
    default:
      return 0;
  }
}

double passes_for_unaligned_rows(int64_t elements, int64_t row, int64_t width,
                                 const Parameters& chip) {
  // Lone elements lie next to each other in either order.
  if (row == 1 || row * width % kBlockBytes == 0) return 0;
  const double most = std::max(chip.unaligned_passes - chip.reorder_passes, 0.0);
  return real(elements) * std::min(chip.unaligned_row * ratio(chip.vector_lanes, row), most);
}

double norm_passes(const Pattern& norm) {
  return widened(norm.kind == Pattern::Kind::rms_norm ? kNormSteps - 3 : kNormSteps);
}

// x * (1 - 2 / (1 + (1 + e^x)^2)) has a sigmoid's exponential and division, and four steps more.
double mish_passes(const Parameters& chip) { return function_passes({4, 1, 0}, chip); }

int64_t keys_of_a_tile(const Pattern::Attention& sizes) {
  constexpr double rows_of_a_tile = 128;
  return ceil_to_int(
      sizes.visibility.mean_keys(rows_of_a_tile * ratio(sizes.visibility.tokens, sizes.queries)));
}

// Each score is scaled and masked, and goes through a softmax and back to the cube.
double attention_passes(const Pattern& attention, const Parameters& chip) {
  const Pattern::Attention& sizes = attention.attention;
  const int64_t masks =
      std::max<int64_t>(count_of(attention.inputs) - 3, sizes.visibility.is_causal ? 1 : 0);
  const double each =
      2 + real(masks) + kSoftmaxSteps + real(1 + sizes.caps) * chip.nonlinear_passes;
  return real(sizes.heads) * real(sizes.queries) *
         (each * real(keys_of_a_tile(sizes)) + 2 * real(sizes.value_size));
}

double share_read(const Graph& graph, const Node& node) {
  if (!node.is_any({"Slice", "Gather", "GatherElements", "GatherND"})) return 1;
  return std::min(ratio(graph.elements(node.outputs[0]), graph.elements(node.inputs[0])), 1.0);
}

}  // namespace npusim::cube
