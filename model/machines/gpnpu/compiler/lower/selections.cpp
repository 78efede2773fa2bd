// Operators that select by the data. Each is costed as if it selected as many results as it can.
#include "core/containers.hpp"
#include "graph/geometry.hpp"
#include "machines/gpnpu/compiler/ir/tiling.hpp"
#include "machines/gpnpu/compiler/lower/families.hpp"

namespace npusim::gpnpu {
namespace {

/// Every PE tests its element, a running count across the array gives each hit its place, and the
/// DMA moves it there.
void lower_non_zero(KernelBuilder& builder, const Node& node) {
  const int64_t elements = builder.graph.elements(node.inputs[0]);
  const Shape& result = builder.graph.shape(node.outputs[0]);
  Kernel kernel = builder.kernel(Kernel::Form::position_reduction, Grid::list(elements), 1);
  kernel.folded_positions = elements;
  kernel.per_input =
      alu(builder.chip.reduce_step + builder.chip.select_compact, 0, real(result[0] - 1));
  Reading reading = from_memory(builder.view(node.inputs[0]), 1, 1);
  reading.operand.addresses = ratio(result[1], elements);
  builder.add(kernel, {reading}, node.outputs[0], std::nullopt);
}

constexpr int64_t kBoxSides = 4;

/// A block of PEs that holds an image's boxes.
struct BoxBlock {
  int64_t positions = 1;
  int64_t boxes_per_pe = 1;
  Instructions round;
};

/// In each round the block finds its best box, passes that to every PE, and each PE holds it
/// against its own boxes.
BoxBlock box_block(const Node& node, int64_t rows, int64_t cols, int64_t boxes_per_pe) {
  BoxBlock block{rows * cols, boxes_per_pe, fold_across(rows, cols, 1)};
  block.round.hop += real(rows + cols - 2 + kBoxSides);
  block.round.add(alu(node.op->arithmetic), real(boxes_per_pe));
  return block;
}

/// A larger block holds fewer boxes in each PE, but its rounds go further. Where not even the whole
/// array holds the boxes, they take several tiles.
BoxBlock best_box_block(const KernelBuilder& builder, const Node& node, int64_t boxes) {
  const Parameters& chip = builder.chip;
  const int64_t box_bytes = (kBoxSides + 1) * activation_bytes(builder.precision());
  const int64_t most_held =
      std::max<int64_t>((chip.lrm - chip.reserved_lrm).count() / 4 / box_bytes, 1);
  const auto sides_up_to = [](int64_t most) {
    std::vector<int64_t> sides{most};
    for (int64_t side = 1; side < most; side *= 2) sides.push_back(side);
    return sides;
  };
  BoxBlock best;
  double least = HUGE_VAL;
  for (const int64_t rows : sides_up_to(chip.rows)) {
    for (const int64_t cols : sides_up_to(chip.cols)) {
      const int64_t tiles = ceil_div(ceil_div(boxes, rows * cols), most_held);
      if (tiles > 1 && rows * cols < chip.pes()) continue;
      BoxBlock block = box_block(node, rows, cols, ceil_div(boxes, rows * cols * tiles));
      block.positions *= tiles;
      const double cycles =
          issue_cycles(block.round, builder.precision(), chip).total() * real(tiles);
      if (cycles >= least) continue;
      least = cycles;
      best = block;
    }
  }
  return best;
}

/// Greedy suppression: one round for each box that is kept, and one that finds each class empty.
void lower_suppression(KernelBuilder& builder, const Node& node) {
  const Graph& graph = builder.graph;
  const Suppression sizes = suppression_of(graph.signature(node));
  const BoxBlock block = best_box_block(builder, node, sizes.boxes);
  int64_t elements = 0;
  for (const TensorId output : node.outputs) elements += graph.elements(output);
  const int64_t positions = sizes.images * block.positions;
  Kernel kernel = builder.kernel(Kernel::Form::depth_reduction, Grid::list(positions), 1);
  // Each score is held against the threshold, and joins its class's running maximum.
  kernel.per_input = alu(2 * builder.chip.reduce_step);
  kernel.per_tile.add(block.round, real(sizes.kept + sizes.classes));
  kernel.result_in_place = false;
  std::vector<Reading> readings;
  for (const size_t input : {1U, 0U, 2U}) {
    if (input >= node.inputs.size()) continue;
    readings.push_back(from_memory(builder.view(node.inputs[input]),
                                   ceil_div(graph.elements(node.inputs[input]), positions), 1));
  }
  builder.show_parts(builder.add(kernel, readings, kWordBytes, elements), node.outputs);
}

}  // namespace

void lower_selection(KernelBuilder& builder, const Node& node) {
  node.is("NonZero") ? lower_non_zero(builder, node) : lower_suppression(builder, node);
}

}  // namespace npusim::gpnpu
