#include "machines/gpnpu/compiler/ir/group.hpp"

#include "core/containers.hpp"

namespace npusim::gpnpu {
namespace {

bool follows_by_channel(const KernelGraph& graph, int64_t first, int64_t index) {
  const Kernel& kernel = graph.kernels[index];
  const int64_t depth = graph.kernels[first].depth;
  if (kernel.form != Kernel::Form::channelwise && kernel.form != Kernel::Form::position_reduction)
    return false;
  return kernel.depth == depth && all_of(kernel.operands, [&](const Operand& operand) {
           const int64_t source = graph.pieces[operand.parts[0].piece].producer;
           return all_of(operand.parts, [&](const Part& part) {
             const int64_t producer = graph.pieces[part.piece].producer;
             return source < first ? producer < first
                                   : producer == source && operand.depth == depth;
           });
         });
}

/// A piece that several kernels read alike is loaded once. An attention's `query` stays on its PE
/// while the keys travel, so it shares no load with them.
void add_load(Group& group, const Group::Load& load, const Operand* query) {
  const Operand& operand = *load.operand;
  for (Group::Load& other : group.loads) {
    const bool alike = other.part->piece == load.part->piece &&
                       other.part->crop == load.part->crop && other.operand != &operand &&
                       other.operand != query && other.operand->touched <= operand.touched &&
                       std::abs(other.part->share * real(other.operand->depth) -
                                load.part->share * real(operand.depth)) < 1e-6 &&
                       other.operand->in_place == operand.in_place && !other.operand->broadcast &&
                       other.operand->stays == operand.stays && !operand.broadcast &&
                       operand.addresses + other.operand->addresses == 0 &&
                       (!group.divisible || other.operand->groups == operand.groups);
    if (!alike) continue;
    other.operand = load.operand;
    other.part = load.part;
    other.first_reader = load.first_reader;
    other.halo.widen(load.halo);
    other.side_halo.widen(load.side_halo);
    return;
  }
  group.loads.push_back(load);
}

}  // namespace

Obstacle obstacle_to_joining(const KernelGraph& graph, int64_t first, int64_t next) {
  const Kernel& lead = graph.kernels[first];
  const Kernel& kernel = graph.kernels[next];
  if (!lead.hand_written.empty() || !kernel.hand_written.empty()) return Obstacle::hand_written;
  if (lead.form == Kernel::Form::recurrent || kernel.form == Kernel::Form::recurrent)
    return Obstacle::recurrence;
  if (kernel.branch.id != lead.branch.id) return Obstacle::branch;
  if (!(kernel.grid == lead.grid)) return Obstacle::grid;
  const bool lies_right = all_of(kernel.operands, [&](const Operand& operand) {
    return (operand.in_place && !operand.broadcast) || all_of(operand.parts, [&](const Part& part) {
             return graph.pieces[part.piece].producer < first;
           });
  });
  return lies_right ? Obstacle::none : Obstacle::arrangement;
}

void analyze(const KernelGraph& graph, int64_t first, int64_t last, Group& group) {
  group = {first, last, std::move(group.loads), std::move(group.results), {}, true, 1, Bytes()};
  group.loads.clear();
  group.results.clear();
  for (int64_t index = first; index <= last; ++index) {
    const Kernel& kernel = graph.kernels[index];
    group.divisible =
        group.divisible && (index == first || follows_by_channel(graph, first, index));
    group.weights += kernel.weights;
    group.saved_weights += kernel.saved_weights;
    group.depth = std::max(group.depth, kernel.depth);
    if (!kernel.operands.empty()) group.depth = std::max(group.depth, kernel.operands[0].depth);
    for (const PieceId id : kernel.results) {
      const Piece& piece = graph.pieces[id];
      group.results.push_back(
          {id, index, index, piece.home == Piece::Home::output || piece.last_reader > last});
    }
  }

  const Kernel& lead = graph.kernels[first];
  const Operand* const query =
      lead.form == Kernel::Form::attention ? lead.operands.data() : nullptr;
  // Backwards, as each window widens what must be computed before it.
  thread_local std::vector<Halo> margins;  // Kept only so that the search need not allocate it.
  margins.assign(last - first + 1, Halo());
  for (int64_t index = last; index >= first; --index) {
    const Halo margin = margins[index - first];
    group.margin.widen(margin);
    for (const Operand& operand : graph.kernels[index].operands) {
      const Halo needed = operand.broadcast ? Halo() : margin + operand.stencil.halo;
      const Halo side_halo = &operand == lead.operands.data() ? margin : needed;
      for (const Part& part : operand.parts) {
        const int64_t producer = graph.pieces[part.piece].producer;
        if (producer < first) {
          add_load(group, {&operand, &part, index, index, needed, side_halo}, query);
          continue;
        }
        margins[producer - first].widen(needed);
        Group::Result& result =
            *std::lower_bound(group.results.begin(), group.results.end(), part.piece,
                              [](const Group::Result& r, PieceId id) { return r.piece < id; });
        result.last_reader = std::max(result.last_reader, index);
      }
    }
  }
}

}  // namespace npusim::gpnpu
