#include "machines/gpnpu/compiler/search/search_keys.hpp"

#include "machines/gpnpu/compiler/memory/ocm_plan.hpp"

namespace npusim::gpnpu {
namespace {

void add_operand(KeyWriter& writer, const Operand& operand) {
  writer.add(operand.depth, operand.groups, operand.broadcast, operand.addresses);
  writer.add_whole(operand.stencil);
}

CacheKey key_of(const Kernel& kernel) {
  KeyWriter writer;
  const AttentionShape& attention = kernel.attention;
  writer.add(kernel.form, kernel.precision, kernel.grid.images, kernel.grid.height,
             kernel.grid.width, kernel.depth, kernel.macs_per_output, kernel.scales_per_output,
             kernel.folded_positions, kernel.ranked, kernel.weights.count(),
             kernel.saved_weights.count(), kernel.scratch.count(), kernel.operands.size());
  const RecurrenceShape& loop = kernel.recurrence;
  if (kernel.form == Kernel::Form::recurrent)
    writer.add(loop.steps, loop.samples, loop.hidden, loop.gates, loop.directions,
               loop.gate_weights.count());
  if (kernel.form == Kernel::Form::attention)
    writer.add(attention.heads, attention.group, attention.visibility.tokens,
               attention.visibility.keys, attention.visibility.is_causal,
               attention.visibility.window, attention.visibility.ahead, attention.visibility.unseen,
               attention.key_size, attention.value_size, attention.caps, attention.broadcasts_keys);
  if (kernel.form == Kernel::Form::stationary) {
    const StationaryShape& shape = kernel.stationary;
    writer.add(shape.heads, shape.column, shape.items, shape.outputs, shape.reads, shape.decays,
               shape.points, shape.taps);
  }
  writer.add_whole(kernel.per_input);
  writer.add_whole(kernel.per_output);
  writer.add_whole(kernel.per_tile);
  if (!kernel.operands.empty()) add_operand(writer, kernel.operands[0]);
  return writer.key();
}

/// Any room that holds the weights twice over is as good as any other.
Bytes ample_room_for(const Group& group) {
  return (group.weights + Bytes(group.last - group.first + 2)) * 2;
}

class GroupKeyWriter : public KeyWriter {
 public:
  explicit GroupKeyWriter(const Conditions& conditions) : conditions_(conditions) {}

  void write(const Group& group, const std::vector<CacheKey>& kernels) {
    add(group.last - group.first, group.loads.size(), group.results.size(), conditions_.ways,
        conditions_.awaits_weights);
    add(conditions_.frames, std::min(conditions_.weight_room, ample_room_for(group)).count(),
        group.divisible, group.margin.rows, group.margin.cols);
    const Band& band = conditions_.band;
    if (conditions_.ways > 1)
      add(conditions_.shares_weights, band.rows, band.map_halos, band.list_halos);
    for (int64_t index = group.first; index <= group.last; ++index)
      add_whole(kernels.empty() ? key_of(conditions_.graph.kernels[index]) : kernels[index]);
    for (const Group::Load& load : group.loads) {
      add_operand(*this, *load.operand);
      add_piece(load.part->piece);
      const auto same_piece = std::find_if(
          group.loads.begin(), group.loads.end(),
          [&](const Group::Load& other) { return other.part->piece == load.part->piece; });
      const ptrdiff_t role =
          load.operand - conditions_.graph.kernels[load.first_reader].operands.data();
      add(role, same_piece - group.loads.begin(), load.part->share, load.part->elements,
          load.halo.rows, load.halo.cols);
      add_small(load.first_reader - group.first, load.last_reader - group.first,
                conditions_.graph.pieces[load.part->piece].first_reader == load.first_reader);
    }
    for (const Group::Result& result : group.results) {
      add_piece(result.piece);
      add_small(result.producer - group.first, result.last_reader - group.first, result.stored);
    }
  }

 private:
  void add_piece(PieceId id) {
    const Piece& piece = conditions_.graph.pieces[id];
    add(piece.elements_at_once(), piece.last_axis, piece.share);
    add_small(piece.home, piece.element_bytes, piece.float_input, piece.is_weights, piece.is_kept,
              conditions_.in_ddr[id]);
  }

  const Conditions& conditions_;
};

}  // namespace

CacheKey key_of_ddr(const Parameters& chip) {
  KeyWriter writer;
  writer.add(chip.clock.real(), chip.batches_at_once(), chip.read_bandwidth, chip.write_bandwidth,
             chip.shared_bandwidth, chip.background, chip.ddr_latency, chip.ddr_burst.count(),
             chip.io_overlap);
  if (const DramDevice* device = chip.device.get()) {
    writer.add(chip.channels, chip.interleave, ring_budget(chip).count(), device->burst_bytes);
    writer.add_whole(static_cast<const DramTimings&>(*device));
    writer.add_whole(std::array{device->row, device->bank, device->group, device->column});
  }
  return writer.key();
}

std::vector<CacheKey> keys_of_kernels(const KernelGraph& graph) {
  return mapped(graph.kernels, key_of);
}

CacheKey key_of_group(const Conditions& conditions, const Group& group,
                      const std::vector<CacheKey>& kernels) {
  GroupKeyWriter writer(conditions);
  writer.write(group, kernels);
  return writer.key();
}

CacheKey key_of_lowering(const Graph& graph, const Parameters& chip, const std::set<NodeId>& apart,
                         const std::set<TensorId>& held, bool refetches) {
  KeyWriter writer;
  writer.add_whole(graph.revision());
  writer.add_whole(key_of_core(chip));
  const auto& [size, holds_caches, holds_recurrent_state, largest_handed_on] = chip.kept;
  writer.add(size.count(), holds_caches, holds_recurrent_state, largest_handed_on.count(),
             refetches, apart.size());
  for (const std::set<int64_t>* numbers : {&apart, &held}) {
    for (const int64_t number : *numbers) writer.add(number);
  }
  return writer.key();
}

CacheKey key_of_search(const SearchQuestion& question) {
  KeyWriter writer;
  writer.add_whole(question);
  return writer.key();
}

bool depends_on_ddr(const Conditions& conditions, const Group& group) {
  const auto is_read_from_ddr = [&](const Group::Load& load) {
    return conditions.in_ddr[load.part->piece] ||
           conditions.graph.pieces[load.part->piece].arrives();
  };
  const auto is_written_to_ddr = [&](const Group::Result& result) {
    return result.stored && conditions.in_ddr[result.piece];
  };
  return (conditions.ddr_hides && !group.weights.zero()) ||
         conditions.weight_room < ample_room_for(group) ||
         conditions.graph.kernels[group.first].lists_its_mappings() ||
         any_of(group.loads, is_read_from_ddr) || any_of(group.results, is_written_to_ddr);
}

}  // namespace npusim::gpnpu
