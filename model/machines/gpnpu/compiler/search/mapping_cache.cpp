#include "machines/gpnpu/compiler/search/mapping_cache.hpp"

#include <cstring>

namespace npusim::gpnpu {
namespace {

/// A hash of all that a mapping's cost depends on, apart from the chip, compiler.packing and
/// `ddr_hides`.
class Fingerprint {
 public:
  Fingerprint(const Conditions& conditions, const Group& group)
      : conditions_(conditions), first_(group.first) {
    // Any room that holds the weights twice over is as good as any other.
    const Bytes ample = (group.weights + Bytes(group.last - group.first + 2)) * 2;
    add(conditions.frames, std::min(conditions.weight_room, ample).count(), group.divisible,
        group.margin.rows, group.margin.cols);
    const Band& band = conditions.band;
    if (conditions.ways > 1)
      add(conditions.ways, conditions.shares_weights, band.rows, band.map_halos, band.list_halos);
    for (int64_t index = group.first; index <= group.last; ++index)
      add_kernel(conditions.graph.kernels[index]);
    const Operand* const main = conditions.graph.kernels[group.first].operands.data();
    for (const Group::Load& load : group.loads) {
      add_operand(*load.operand);
      add_piece(load.part->piece);
      add(load.operand == main, load.part->share, load.part->elements, load.first_reader - first_,
          load.last_reader - first_, load.halo.rows, load.halo.cols,
          conditions.graph.pieces[load.part->piece].first_reader == load.first_reader);
    }
    for (const Group::Result& result : group.results) {
      add_piece(result.piece);
      add(result.producer - first_, result.last_reader - first_, result.stored);
    }
  }

  uint64_t value() const { return hash_; }

 private:
  template <typename... Numbers>
  void add(Numbers... numbers) {
    // Each number gets a factor of its own, so that the multiplications need not wait for each
    // other.
    constexpr uint64_t odd = 0x9e3779b97f4a7c15;
    uint64_t factor = 1;
    uint64_t sum = hash_;
    ((sum += bits_of(static_cast<double>(numbers)) * (factor *= odd)), ...);
    hash_ = (sum ^ (sum >> 29)) * odd + 1;
  }

  static uint64_t bits_of(double number) {
    uint64_t bits = 0;
    std::memcpy(&bits, &number, sizeof bits);
    return bits ^ (bits >> 37);  // The low bits of a round number are all zero.
  }

  void add_kernel(const Kernel& kernel) {
    const AttentionShape& attention = kernel.attention;
    add(kernel.form, kernel.precision, kernel.grid.images, kernel.grid.height, kernel.grid.width,
        kernel.depth, kernel.macs_per_output, kernel.scales_per_output, kernel.folded_positions,
        kernel.ranked, kernel.weights.count(), kernel.scratch.count(), kernel.operands.size());
    const RecurrenceShape& loop = kernel.recurrence;
    if (kernel.form == Kernel::Form::recurrent)
      add(loop.steps, loop.samples, loop.hidden, loop.gates, loop.directions,
          loop.gate_weights.count());
    if (kernel.form == Kernel::Form::attention)
      add(attention.heads, attention.group, attention.visibility.tokens, attention.visibility.keys,
          attention.visibility.is_causal, attention.visibility.window, attention.visibility.ahead,
          attention.visibility.unseen, attention.key_size, attention.value_size, attention.caps,
          attention.broadcasts_keys);
    for (const Instructions* block : {&kernel.per_input, &kernel.per_output, &kernel.per_tile})
      add(block->mac, block->drain, block->simple, block->requantize, block->nonlinear,
          block->divide, block->gather, block->hop, block->crossing);
    if (!kernel.operands.empty()) add_operand(kernel.operands[0]);
  }

  void add_operand(const Operand& operand) {
    const Stencil& stencil = operand.stencil;
    add(operand.depth, operand.groups, operand.broadcast, operand.addresses, stencil.halo.rows,
        stencil.halo.cols, stencil.taps, stencil.row_taps, stencil.gathers, stencil.hops,
        stencil.copies);
  }

  void add_piece(PieceId id) {
    const Piece& piece = conditions_.graph.pieces[id];
    add(piece.home, piece.elements_at_once(), piece.element_bytes, piece.float_input,
        piece.is_weights, piece.is_kept, piece.last_axis, piece.share, conditions_.in_ddr[id]);
  }

  const Conditions& conditions_;
  int64_t first_;
  uint64_t hash_ = 0;
};

}  // namespace

bool MappingCache::Answer::holds_for(double new_limit) const {
  // Limits are differences of long sums, so equal ones differ in their last digits.
  constexpr double rounding = 1e-3;
  return !choice || choice->cost <= limit || new_limit <= limit + rounding;
}

std::optional<Choice> MappingCache::choose(const Conditions& conditions, const Group& group,
                                           double limit) {
  constexpr size_t most_kept = 8192;
  if (by_fingerprint_.size() > most_kept) by_fingerprint_.clear();
  Searches& searches = by_fingerprint_[Fingerprint(conditions, group).value()];
  const SearchSpace space{scratch_, searches.bounds};
  auto& [plain, packed] = conditions.ddr_hides ? searches.where_ddr_hides : searches.otherwise;
  if (!plain || !plain->holds_for(limit))
    plain = std::make_unique<Answer>(
        Answer{choose_plain_mapping(conditions, group, space, limit), limit});
  if (!conditions.packs) return plain->choice;
  if (!packed || !packed->holds_for(limit))
    packed = std::make_unique<Answer>(
        Answer{improve_by_packing(conditions, group, space, plain->choice, limit), limit});
  return packed->choice;
}

}  // namespace npusim::gpnpu
