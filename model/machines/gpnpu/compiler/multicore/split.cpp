#include "machines/gpnpu/compiler/multicore/split.hpp"

#include "io/text.hpp"

namespace npusim::gpnpu {
namespace {

using SplitAxis = Split::Axis;

bool attends(const Kernel& kernel) { return kernel.form == Kernel::Form::attention; }

/// No position needs another, beyond a window's halo.
bool has_separate_positions(const Kernel& kernel) {
  return kernel.form != Kernel::Form::position_reduction &&
         kernel.form != Kernel::Form::recurrent && kernel.per_tile.hop == 0;
}

bool has_separate_images(const Kernel& kernel) {
  return kernel.folded_positions <= kernel.grid.height * kernel.grid.width;
}

bool has_separate_channels(const Kernel& kernel) {
  if (kernel.has_heads()) return true;
  if (!kernel.hand_written.empty() || kernel.form == Kernel::Form::recurrent) return false;
  return kernel.form != Kernel::Form::depth_reduction || kernel.operands[0].groups == kernel.depth;
}

/// As Need::parts.
int64_t parts_of(const Kernel& kernel, size_t index, const Split& split) {
  const Operand& operand = kernel.operands[index];
  switch (split.axis) {
    case SplitAxis::none:
      break;
    case SplitAxis::frames:
      return 0;
    case SplitAxis::images: {
      const Part& part = operand.parts[0];
      const bool differs_by_image = part.elements > 1.5 * part.share * real(operand.depth);
      return !operand.broadcast || differs_by_image ? 0 : 1;
    }
    case SplitAxis::rows:
      // All queries meet all keys.
      return operand.broadcast || (attends(kernel) && index > 0) ? 1 : 0;
    case SplitAxis::channels:
      // Heads share their masks.
      if (attends(kernel)) return index <= 2 ? 0 : 1;
      if (kernel.has_heads()) return operand.groups == kernel.heads() ? 0 : operand.groups;
      return operand.groups == kernel.depth ? 0 : operand.groups;
  }
  return 1;
}

/// A reader finds its operand's rows, and so its channels, where the writer had them.
bool lies_alike(const Kernel& writer, const Kernel& reader, const Operand& operand) {
  if (operand.addresses > 0 || !operand.keeps_order) return false;
  return writer.grid.positions() == reader.grid.positions() || operand.broadcast ||
         operand.stencil.taps > 1 || (!writer.grid.is_list() && !reader.grid.is_list());
}

int64_t part_of(int64_t whole, double share) {
  return std::max<int64_t>(ceil_to_int(real(whole) * share), 1);
}

}  // namespace

std::vector<Split> splits_of(const Conditions& conditions, const Group& group, int64_t cores) {
  const Kernel* const lead = &conditions.graph.kernels[group.first];
  const auto all = [&](auto test) {
    return std::all_of(lead, lead + (group.last - group.first + 1), test);
  };
  std::vector<Split> splits;
  const auto add = [&](SplitAxis axis, int64_t extent, int64_t most_ways) {
    if (most_ways > 1) splits.push_back({axis, std::min(cores, most_ways), extent});
  };
  const Grid& grid = lead->grid;
  add(SplitAxis::frames, conditions.frames, conditions.frames);
  if (grid.images > conditions.frames && all(has_separate_images))
    add(SplitAxis::images, grid.images, grid.images);
  // A map needs two rows to stay a map.
  if (all(has_separate_positions))
    add(SplitAxis::rows, grid.is_list() ? grid.width : grid.height,
        grid.is_list() ? grid.width : grid.height / 2);
  if (group.divisible && all(has_separate_channels)) {
    const int64_t channels = lead->has_heads() ? lead->heads() : lead->depth;
    add(SplitAxis::channels, channels, channels);
  }
  return splits;
}

std::string describe(const Split& split, const Kernel& lead) {
  const auto on_cores = [&](const char* what) {
    return fmt::format("{} on {}", what, counted(split.ways, "core"));
  };
  switch (split.axis) {
    case SplitAxis::none:
      break;
    case SplitAxis::frames:
      return on_cores("frames");
    case SplitAxis::images:
      return on_cores("images");
    case SplitAxis::rows:
      return on_cores("rows");
    case SplitAxis::channels:
      return on_cores(lead.has_heads() ? "heads" : "channels");
  }
  return "one core";
}

Interval Need::of(const Split& split, int64_t rank) const {
  const Interval own = split.interval_of(rank);
  if (parts == 0) return {std::max(own.begin - halo / 2, 0.0), std::min(own.end + halo / 2, 1.0)};
  const double length = ratio(part_of(parts, own.length()), parts);
  const double begin = std::min(std::floor(own.begin * real(parts)) / real(parts), 1 - length);
  return {begin, begin + length};
}

Share ShareCutter::cut(const Group& group, const Split& split, int64_t rank) {
  if (split.axis == SplitAxis::none) return {whole_, group};
  if (!conditions_) {
    graph_ = whole_.graph;
    conditions_.emplace(Conditions{whole_.chip, graph_, whole_.packs, whole_.frames,
                                   whole_.weight_room, whole_.in_ddr, whole_.ddr_hides});
  }
  const int64_t size = split.size_of(rank);
  conditions_->ways = split.ways;
  conditions_->shares_weights = split.shares_weights();
  conditions_->frames = split.axis == SplitAxis::frames ? size : whole_.frames;
  conditions_->band = {};
  Grid grid = whole_.graph.kernels[group.first].grid;
  if (split.axis == SplitAxis::images) grid.images = size;
  if (split.axis == SplitAxis::rows) {
    // Of two bands each has one cut edge. Of more, all are costed like those in the middle.
    Band& band = conditions_->band;
    band.rows = real(size);
    (grid.is_list() ? band.list_halos : band.map_halos) = split.ways == 2 ? 0.5 : 1;
    (grid.is_list() ? grid.width : grid.height) =
        std::min(ceil_to_int(band.rows_with(group.margin)), split.extent);
  }
  for (int64_t index = group.first; index <= group.last; ++index) {
    graph_.kernels[index].grid = grid;
    cut_kernel(index, split, rank);
  }
  analyze(graph_, group.first, group.last, group_);
  cut_loads(split, rank);
  return {*conditions_, group_};
}

void ShareCutter::cut_kernel(int64_t index, const Split& split, int64_t rank) {
  const Kernel& whole = whole_.graph.kernels[index];
  Kernel& kernel = graph_.kernels[index];
  const double share = split.axis == SplitAxis::frames ? 1 : split.interval_of(rank).length();
  const double channels = split.axis == SplitAxis::channels ? share : 1;
  kernel.depth = part_of(whole.depth, channels);
  kernel.attention.heads = part_of(whole.attention.heads, channels);
  kernel.stationary.heads = part_of(whole.stationary.heads, channels);
  if (!attends(whole) && !whole.weights.zero())
    kernel.weights = Bytes(part_of(whole.weights.count(), channels));
  kernel.saved_weights = Bytes(saturate(whole.saved_weights.real() * channels));
  for (const PieceId piece : whole.results)
    graph_.pieces[piece].elements = part_of(whole_.graph.pieces[piece].elements, share);
  for (size_t i = 0; i < whole.operands.size() && !attends(whole); ++i) {
    const Operand& operand = whole.operands[i];
    const int64_t groups = part_of(operand.groups, channels);
    kernel.operands[i].groups = groups;
    kernel.operands[i].depth = part_of(operand.depth, ratio(groups, operand.groups));
  }
}

void ShareCutter::cut_loads(const Split& split, int64_t rank) {
  for (const Group::Load& load : group_.loads) graph_.pieces[load.part->piece].elements = 0;
  for (const Group::Load& load : group_.loads) {
    const Need need = need_of(load, graph_, split);
    double share = split.axis == SplitAxis::frames ? 1 : need.of(split, rank).length();
    if (need.halo > 0)
      share = std::min(conditions_->band.rows_with(load.halo) / real(split.extent), 1.0);
    std::vector<Operand>& operands = graph_.kernels[load.first_reader].operands;
    const size_t operand = load.operand - operands.data();
    const size_t part = load.part - load.operand->parts.data();
    operands[operand].parts[part].elements =
        whole_.graph.kernels[load.first_reader].operands[operand].parts[part].elements * share;
    int64_t& elements = graph_.pieces[need.piece].elements;
    elements = std::max(elements, part_of(whole_.graph.pieces[need.piece].elements, share));
  }
}

/// `load` points into `graph`, which is the whole one or the working copy.
Need ShareCutter::need_of(const Group::Load& load, const KernelGraph& graph,
                          const Split& split) const {
  const Kernel& reader = whole_.graph.kernels[load.first_reader];
  const size_t index = load.operand - graph.kernels[load.first_reader].operands.data();
  const Operand& operand = reader.operands[index];
  const Part& part = operand.parts[load.part - load.operand->parts.data()];
  const Piece& piece = whole_.graph.pieces[part.piece];
  Need need;
  need.piece = part.piece;
  need.bytes =
      piece.bytes_for(whole_.frames).real() * std::min(part.elements / real(piece.elements), 1.0);
  const bool serves_all = piece.is_weights && split.axis != SplitAxis::channels;
  need.parts = serves_all ? 1 : parts_of(reader, index, split);
  if (split.axis == SplitAxis::rows && need.parts == 0)
    need.halo = ratio(reader.grid.is_list() ? load.halo.cols : load.halo.rows, split.extent);
  need.is_aligned = split.axis == SplitAxis::frames || split.axis == SplitAxis::images ||
                    lies_alike(whole_.graph.kernels[holder_of(piece)], reader, operand);
  return need;
}

std::vector<Need> ShareCutter::needs_of(const Share& share, const Split& split) const {
  return mapped(share.group.loads, [&](const Group::Load& load) {
    return need_of(load, share.conditions.graph, split);
  });
}

}  // namespace npusim::gpnpu
