// Attention and a detector's decode, as the vendor's engineers wrote them by hand. Both read their
// operands from the OCM.
#include "core/containers.hpp"
#include "machines/gpnpu/compiler/lower/families.hpp"
#include "machines/gpnpu/compiler/regions/attention_region.hpp"
#include "patterns/caches.hpp"

namespace npusim::gpnpu {
namespace {

using Form = Kernel::Form;

Reading from_ocm(Reading reading) {
  reading.operand.in_place = false;
  return reading;
}

Kernel decode_kernel(KernelBuilder& builder, Form form, Grid grid, int64_t depth) {
  Kernel kernel = builder.kernel(form, grid, depth);
  kernel.hand_written = name_of(Pattern::Kind::decode);
  return kernel;
}

/// The best candidates of one score map. The array bisects on a threshold, summing its counts
/// across the PEs in each round, and then shifts the survivors out one by one.
View select_from(KernelBuilder& builder, TensorId map, int64_t selected) {
  const Shape& shape = builder.graph.shape(map);
  Kernel kernel = decode_kernel(builder, Form::position_reduction,
                                Grid::maps(shape[0], shape[2], shape[3]), shape[1]);
  kernel.per_input = selection_work(kernel.precision, builder.chip);
  kernel.folded_positions = shape[2] * shape[3];
  kernel.per_tile.hop = real(std::min(selected, builder.chip.pes()));
  return builder.add(kernel, {from_ocm(builder.read(map, channel_layout(shape), 0))},
                     2 * kWordBytes, shape[0] * selected);
}

/// Each candidate sits on a PE, and finds its rank as all the others pass by.
View merge(KernelBuilder& builder, const View& candidates, int64_t frames, int64_t selected) {
  const int64_t count = count_of(candidates.slices) * selected;
  Kernel kernel = decode_kernel(builder, Form::channelwise, Grid::list(frames * count), 1);
  kernel.per_tile = alu(builder.chip.decode_rank * real(count));
  kernel.per_tile.hop = real(count);
  kernel.result_in_place = false;
  return builder.add(kernel, {{{}, candidates}}, 2 * kWordBytes, frames * selected);
}

}  // namespace

bool lower_attention(KernelBuilder& builder, const Pattern& pattern) {
  const Pattern::Attention& sizes = pattern.attention;
  if (!attention_fits(pattern, builder.precision(), builder.chip)) return false;
  const AttentionShape shape = attention_shape(pattern);

  Kernel kernel =
      builder.kernel(Form::attention, Grid::list(sizes.queries), shape.heads * sizes.value_size);
  kernel.attention = shape;
  kernel.hand_written = sizes.is_of_a_decoder ? kDecoderAttention : name_of(pattern.kind);
  kernel.per_input = alu(real(sizes.score_steps), 0, real(sizes.score_divisions));
  kernel.per_output = rounded({}, kernel.precision);
  if (const double hidden = sizes.visibility.hidden_share(); hidden > 0)
    kernel.skips.push_back({Skip::Kind::masked_scores, pattern.nodes, hidden});
  const Shape& output = builder.graph.shape(pattern.outputs[0]);
  const Layout layout = layout_of(output, sequence<int64_t>(0, count_of(output))) &
                        ~Layout().set(std::max<int64_t>(sizes.query_axis, 0));
  const bool lies_by_query = shape.group == 1 && positions_of(output, layout) == sizes.queries;
  for (const auto& [input, share] : partly_read_inputs(builder.graph, pattern))
    builder.narrow(input, share);
  std::vector<Reading> readings = mapped(
      pattern.inputs, [&](TensorId input) { return from_ocm(builder.read(input, ~Layout(), 1)); });
  // Where one tensor holds both keys and values, they are two groups, and share no load. Nor do
  // values that are a part of the keys.
  const double both =
      real(sizes.heads) * real(sizes.keys) * real(sizes.key_size + sizes.value_size);
  if (pattern.inputs[1] == pattern.inputs[2] &&
      (real(builder.graph.elements(pattern.inputs[2])) >= both ||
       sizes.key_size != sizes.value_size))
    readings[2].operand.groups = 2;
  builder.add(kernel, std::move(readings), pattern.outputs[0],
              lies_by_query ? std::optional(layout) : std::nullopt);
  return true;
}

void lower_decode(KernelBuilder& builder, const Pattern& pattern) {
  const Graph& graph = builder.graph;
  const int64_t selected = pattern.decode.selected;
  const int64_t frames = graph.shape(pattern.inputs[0])[0];
  View candidates;
  View boxes;
  int64_t box_channels = 1;
  int64_t places = 0;
  for (int64_t i = 0; i < count_of(pattern.inputs); ++i) {
    const TensorId map = pattern.inputs[i];
    if (i < pattern.decode.score_maps) {
      append(candidates.slices, select_from(builder, map, selected).slices);
      places += graph.shape(map)[2] * graph.shape(map)[3];
    } else {
      append(boxes.slices, builder.view(map).slices);
      box_channels = std::max(box_channels, graph.shape(map)[1]);
    }
  }
  const View winners = merge(builder, candidates, frames, selected);

  // Only the winners' boxes are fetched and decoded, one on each PE.
  int64_t elements = 0;
  for (const TensorId output : pattern.outputs) elements += graph.elements(output);
  Kernel kernel = decode_kernel(builder, Form::channelwise, Grid::list(frames * selected),
                                ceil_div(elements, frames * selected));
  kernel.skips.push_back(
      {Skip::Kind::undecoded_boxes, pattern.nodes, std::max(1 - ratio(selected, places), 0.0)});
  std::vector<Reading> readings{{{}, winners}};
  if (!boxes.slices.empty()) {
    readings.insert(readings.begin(), Reading{{}, boxes});
    readings[0].operand.depth = readings[0].operand.groups = box_channels;
    readings[0].operand.addresses = real(box_channels);
  }
  const bool has_bins =
      any_of(pattern.nodes, [&](NodeId id) { return graph.node(id).is("Softmax"); });
  const KernelCosts& costs = builder.chip;
  kernel.per_input = has_bins ? alu(costs.decode_bin, 1) : alu(costs.decode_side);
  kernel.per_output = alu(costs.decode_output);
  // The score's sigmoid, and the class, row and column from the index.
  kernel.per_tile = alu(costs.decode_winner, 1, 3);
  View result = builder.add(kernel, readings, builder.element_bytes(pattern.outputs[0]), elements);
  result.sole = pattern.outputs.size() == 1;
  for (const TensorId output : pattern.outputs) builder.set_view(output, result);
}

}  // namespace npusim::gpnpu
