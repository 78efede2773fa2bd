// Linear and deformable attention, whose state or map stays in the LRM while the tokens pass.
#include "core/containers.hpp"
#include "graph/geometry.hpp"
#include "machines/gpnpu/compiler/lower/families.hpp"
#include "machines/gpnpu/compiler/regions/stationary_region.hpp"

namespace npusim::gpnpu {
namespace {

double elements_in(const View& view) {
  double elements = 0;
  for (const Slice& slice : view.slices) elements += slice.elements;
  return elements;
}

/// All of an operand that has a part for each of `heads`. Every PE has its own share.
Reading by_column(const View& view, const Kernel& kernel, int64_t heads) {
  Reading reading =
      from_memory(view, ceil_to_int(elements_in(view) / real(kernel.grid.positions())), heads);
  reading.operand.keeps_order = false;
  return reading;
}

/// Likewise, where all PEs of a head need the same.
Reading by_head(const View& view, int64_t heads) {
  Reading reading = from_memory(view, ceil_to_int(elements_in(view)), heads);
  reading.operand.keeps_order = false;
  reading.operand.broadcast = true;
  return reading;
}

Kernel stationary_kernel(KernelBuilder& builder, const StationaryShape& shape, int64_t columns,
                         std::string_view name) {
  Kernel kernel = builder.kernel(Kernel::Form::stationary, Grid::list(columns),
                                 product(Shape{shape.heads, shape.items, shape.outputs}));
  kernel.stationary = shape;
  kernel.hand_written = name;
  kernel.per_output = rounded({}, kernel.precision);
  return kernel;
}

/// The operands of a deformable attention, each over all its levels.
struct SamplingOperands {
  View maps;
  View points;
  View weights;
};

SamplingOperands operands_of(KernelBuilder& builder, const Pattern& pattern) {
  SamplingOperands operands{{}, {}, builder.view(pattern.inputs.back())};
  for (int64_t level = 0; level < pattern.sampling.levels; ++level) {
    append(operands.maps.slices, builder.view(pattern.inputs[level]).slices);
    append(operands.points.slices,
           builder.view(pattern.inputs[pattern.sampling.levels + level]).slices);
  }
  return operands;
}

/// Turns a point's two coordinates into an address, and its weight into one for each tap.
Instructions work_of_a_point(const Pattern::Sampling& sizes, const Parameters& chip) {
  return alu(2 * chip.address + real(sizes.taps) * chip.filter_tap);
}

/// Holding the maps pays unless they are large for their points, or cut into so many parts that
/// most PEs would look in vain.
bool pays_to_hold_maps(const Pattern::Sampling& sizes, Precision precision,
                       const Parameters& chip) {
  // A float32 input may take a whole word for each element.
  if (parts_of_a_map(Bytes(sizes.pixels * kWordBytes), chip) > chip.pes()) return false;
  const int64_t parts = parts_of_a_map(Bytes(sizes.pixels * activation_bytes(precision)), chip);
  const double addresses = real(sizes.samples()) * real(sizes.taps);
  const double taps = addresses * real(sizes.channels);
  const double looking = taps * chip.filter_tap / real(chip.pes());
  const auto crossing = [&](double elements, double by_address) {
    return edge_cycles({elements / real(chip.cols), activation_bytes(precision), by_address}, chip);
  };
  // A point crosses the edge as its three operands, and again as about as many words.
  const double held = real(sizes.heads * sizes.channels * sizes.pixels) + 6 * real(sizes.samples());
  return crossing(held, 0) + looking * real(parts) <
         std::max(crossing(taps + 3 * real(sizes.samples()), addresses), looking);
}

/// Each PE has a query of one head, and the DMA gathers the taps of its points.
void gather_and_weigh(KernelBuilder& builder, const Pattern& pattern) {
  const Pattern::Sampling& sizes = pattern.sampling;
  const int64_t taps = sizes.points * sizes.taps;
  Kernel kernel = builder.kernel(Kernel::Form::depth_reduction,
                                 Grid::list(sizes.heads * sizes.queries), sizes.channels);
  kernel.hand_written = name_of(pattern.kind);
  kernel.per_input = alu(builder.chip.filter_tap);
  kernel.per_output = rounded({}, kernel.precision);
  kernel.per_tile.add(work_of_a_point(sizes, builder.chip), real(sizes.points));
  const SamplingOperands operands = operands_of(builder, pattern);
  std::vector readings{from_memory(operands.maps, sizes.channels * taps, sizes.channels),
                       from_memory(operands.points, 2 * sizes.points, 1),
                       from_memory(operands.weights, sizes.points, 1)};
  readings[0].operand.addresses = real(taps);
  builder.add(kernel, readings, pattern.outputs[0], std::nullopt);
}

}  // namespace

void lower_scan(KernelBuilder& builder, const Node& node) {
  const Scan scan = scan_of(builder.graph.signature(node));
  StationaryShape shape{scan.batch * scan.heads, scan.key_size, scan.tokens,
                        scan.queries_of_a_head()};
  shape.reads = scan.reads();
  shape.decays = scan.decays;
  const Kernel kernel = stationary_kernel(builder, shape, scan.value_size, kLinearAttention);
  const auto operand = [&](size_t input) { return builder.view(node.inputs[input]); };
  std::vector readings{by_head(operand(0), scan.batch * std::min(scan.query_heads, scan.heads)),
                       by_head(operand(1), scan.batch * scan.key_heads),
                       by_column(operand(2), kernel, shape.heads)};
  // A key updates the state, and under the delta rule reads it too.
  readings[1].operand.uses = scan.corrects ? 2 : 1;
  if (scan.has_state) {
    readings.push_back(by_column(operand(3), kernel, shape.heads));
    readings.back().operand.stays = true;
  }
  for (size_t input = readings.size(); input < node.inputs.size(); ++input) {
    const bool is_shared = builder.graph.shape(node.inputs[input]).back() < scan.heads;
    readings.push_back(by_head(operand(input), is_shared ? scan.batch : shape.heads));
  }
  builder.add(kernel, readings, node.outputs[0], std::nullopt);
  builder.add_state_result(node.outputs[1]);
}

void lower_sampling(KernelBuilder& builder, const Pattern& pattern) {
  const Pattern::Sampling& sizes = pattern.sampling;
  if (!pays_to_hold_maps(sizes, builder.precision(), builder.chip))
    return gather_and_weigh(builder, pattern);
  const SamplingOperands operands = operands_of(builder, pattern);
  const int64_t words =
      1 + ceil_div(sizes.taps * activation_bytes(builder.precision()), kWordBytes);
  Kernel aiming = builder.kernel(Kernel::Form::channelwise, Grid::list(sizes.samples()), words);
  aiming.hand_written = name_of(pattern.kind);
  aiming.per_tile = work_of_a_point(sizes, builder.chip);
  aiming.per_output = alu(builder.chip.copy);
  const View aims =
      builder.add(aiming, {from_memory(operands.points, 2, 1), from_memory(operands.weights, 1, 1)},
                  kWordBytes);

  StationaryShape shape{sizes.heads, sizes.pixels, sizes.queries};
  shape.points = sizes.points;
  shape.taps = sizes.taps;
  const Kernel kernel = stationary_kernel(builder, shape, sizes.channels, name_of(pattern.kind));
  std::vector readings{by_column(operands.maps, kernel, sizes.heads), by_head(aims, sizes.heads)};
  readings[0].operand.stays = true;
  builder.add(kernel, readings, pattern.outputs[0], std::nullopt);
}

}  // namespace npusim::gpnpu
