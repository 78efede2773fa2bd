#include "machines/gpnpu/compiler/regions/labels.hpp"

#include <fmt/format.h>

#include "io/text.hpp"
#include "machines/gpnpu/compiler/regions/recurrent_region.hpp"
#include "machines/gpnpu/compiler/regions/stationary_region.hpp"

namespace npusim::gpnpu {
namespace {

std::string arrangement(const Kernel& lead, const Mapping& mapping, const Parameters& chip) {
  const int64_t partitions = mapping.tiling.partitions;
  if (lead.form == Kernel::Form::attention)
    return partitions == 1 ? "token per PE" : "token per PE in " + counted(partitions, "partition");
  if (mapping.packing == Packing::patches)
    return mapping.tiling.pixels_per_pe() == 1
               ? fmt::format("{} interleaved partitions", partitions)
               : fmt::format("{}x{} pixels per PE in {}", mapping.tiling.patch_rows,
                             mapping.tiling.patch_cols, counted(partitions, "partition"));
  if (partitions == 1) return lead.grid.is_list() ? "token per PE" : "pixel per PE";
  const bool vector = lead.grid.positions() == 1 || 2 * partitions > chip.pes();
  return vector && lead.grid.is_list() ? "channels across PEs" : counted(partitions, "partition");
}

std::string tile_of(const Kernel& lead, const Mapping& mapping) {
  const Tiling& tiling = mapping.tiling;
  if (lead.grid.is_list() || mapping.packing == Packing::flat)
    return with_commas(ceil_to_int(tiling.occupied));
  if (mapping.packing == Packing::patches)
    return fmt::format("{}x{}",
                       std::min(tiling.partition_rows * tiling.patch_rows, lead.grid.height),
                       lead.grid.width);
  const std::string sides = fmt::format("{}x{}", tiling.partition_rows, tiling.partition_cols);
  return mapping.packing == Packing::none && tiling.images > 1
             ? fmt::format("{}x{}", ceil_to_int(tiling.images), sides)
             : sides;
}

/// Adds the work of one stage on one kind of tile: first its kernel's own, then each epilogue's.
void add_work(const Share& share, const Stage& stage, const Tiling& tiling, const Loops& loops,
              std::vector<Work>& works) {
  const Conditions& conditions = share.conditions;
  const Kernel& kernel = conditions.graph.kernels[stage.kernel];
  const double pes = real(conditions.chip.pes());
  const double positions = real(kernel.grid.positions()) *
                           real(kernel.has_heads() ? 1 : conditions.frames) *
                           conditions.band.relative_size({}, share.group);
  const double times = real(loops.passes * tiling.tiles * loops.per_tile(stage.cadence));
  Work work{kernel.owners,
            kernel.precision,
            {},
            times,
            positions * tiling.share / real(tiling.tiles * tiling.pixels_per_pe()) *
                real(tiling.partitions) / pes,
            tiling.occupied * real(tiling.partitions) / pes};
  if (kernel.form == Kernel::Form::recurrent) work.useful = work.occupied;
  const size_t own = works.size();
  works.push_back(work);
  works[own].instructions.add(stage.instructions, times);
  for (const Kernel::Epilogue& epilogue : kernel.epilogues) {
    work.nodes = epilogue.nodes;
    work.blocks = 0;
    work.instructions = {};
    work.instructions.add(epilogue.per_output, stage.outputs * times);
    works[own].instructions.add(work.instructions, -1);
    works.push_back(work);
  }
}

void add_skips(const KernelGraph& graph, const Region& region, RegionLabel& label) {
  for (int64_t stage = 0; stage < count_of(region.stages); ++stage) {
    const int64_t kernel = region.stages[stage].kernel;
    if (stage + 1 < count_of(region.stages) && region.stages[stage + 1].kernel == kernel) continue;
    for (const Skip& skip : graph.kernels[kernel].skips)
      label.skips.emplace_back(skip).stage = stage;
  }
}

void add_externals(const KernelGraph& graph, const Group& group, RegionLabel& label) {
  const auto add = [&](PieceId piece) {
    if (const auto tensor = graph.pieces[piece].external)
      label.externals.push_back({piece, *tensor});
  };
  for (const Group::Load& load : group.loads) add(load.part->piece);
  for (const Group::Result& result : group.results) add(result.piece);
}

}  // namespace

std::string describe(const Conditions& conditions, const Group& group, const Mapping& mapping,
                     const Region& region) {
  const Kernel& lead = conditions.graph.kernels[group.first];
  if (lead.form == Kernel::Form::recurrent) return describe_recurrence(lead, mapping);
  if (lead.form == Kernel::Form::stationary) return describe_stationary(conditions, group, mapping);
  const Loops& loops = region.loops;
  std::vector<std::string> parts{arrangement(lead, mapping, conditions.chip)};
  if (mapping.packing == Packing::flat && !lead.grid.is_list()) parts.emplace_back("flattened");
  if (mapping.packing == Packing::blocks && !mapping.leftover) parts.emplace_back("in blocks");
  parts.push_back(counted(mapping.tiling.tiles, "tile"));
  if (const auto& leftover = mapping.leftover)
    parts.back() += fmt::format(
        " + {} of leftovers{}", leftover->tiles,
        leftover->partitions > 1 ? " in " + counted(leftover->partitions, "partition") : "");
  if (loops.passes > 1) parts.push_back(with_commas(loops.passes) + " passes");
  if (loops.chunks > 1)
    parts.push_back(counted(loops.chunks, mapping.chunks_cut_input ? "chunk" : "output chunk"));
  if (mapping.window == TapRoute::border_in_steps) parts.emplace_back("halo in steps");
  if (mapping.window == TapRoute::rows_by_dma) parts.emplace_back("window rows by DMA");
  if (mapping.window == TapRoute::taps_by_dma) parts.emplace_back("window by DMA");
  if (region.branch.slices > 1) parts.push_back(counted(region.branch.slices, "slice"));
  return join(parts, ", ");
}

RegionLabel label_of(const Share& share, const Mapping& mapping, const Region& region) {
  const auto& [conditions, group] = share;
  const Kernel& lead = conditions.graph.kernels[group.first];
  RegionLabel label;
  label.mapping = describe(conditions, group, mapping, region);
  label.tile = tile_of(lead, mapping);
  label.hand_written = lead.hand_written;
  label.is_recurrence = lead.form == Kernel::Form::recurrent;
  for (int64_t kernel = group.first; kernel <= group.last; ++kernel)
    append(label.nodes, conditions.graph.kernels[kernel].nodes);
  for (size_t stage = 0; stage < region.stages.size(); ++stage) {
    std::vector<Work>& works = label.stages.emplace_back();
    add_work(share, region.stages[stage], mapping.tiling, region.loops, works);
    if (mapping.leftover)
      add_work(share, region.leftover_stages[stage], *mapping.leftover, region.loops, works);
  }
  add_skips(conditions.graph, region, label);
  add_externals(conditions.graph, group, label);
  return label;
}

}  // namespace npusim::gpnpu
