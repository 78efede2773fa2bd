#include "machines/gpnpu/compiler/search/mapping_cache.hpp"

#include <cstring>

namespace npusim::gpnpu {
namespace {

/// Writes down all that a mapping's cost depends on, apart from the chip, compiler.packing and
/// `ddr_hides`. A field that the regions or the estimates come to read must be added here.
class KeyWriter {
 public:
  KeyWriter(const Conditions& conditions, CacheKey& key) : conditions_(conditions), key_(key) {}

  void write(const Group& group) {
    key_.hash = 0;
    add(group.last - group.first, group.loads.size(), group.results.size(), conditions_.ways,
        conditions_.awaits_weights);
    // Any room that holds the weights twice over is as good as any other.
    const Bytes ample = (group.weights + Bytes(group.last - group.first + 2)) * 2;
    add(conditions_.frames, std::min(conditions_.weight_room, ample).count(), group.divisible,
        group.margin.rows, group.margin.cols);
    const Band& band = conditions_.band;
    if (conditions_.ways > 1)
      add(conditions_.shares_weights, band.rows, band.map_halos, band.list_halos);
    for (int64_t index = group.first; index <= group.last; ++index)
      add_kernel(conditions_.graph.kernels[index]);
    for (const Group::Load& load : group.loads) {
      add_operand(*load.operand);
      add_piece(load.part->piece);
      const auto same_piece = std::find_if(
          group.loads.begin(), group.loads.end(),
          [&](const Group::Load& other) { return other.part->piece == load.part->piece; });
      const ptrdiff_t role =
          load.operand - conditions_.graph.kernels[load.first_reader].operands.data();
      add(role, same_piece - group.loads.begin(), load.part->share, load.part->elements,
          load.first_reader - group.first, load.last_reader - group.first, load.halo.rows,
          load.halo.cols,
          conditions_.graph.pieces[load.part->piece].first_reader == load.first_reader);
    }
    for (const Group::Result& result : group.results) {
      add_piece(result.piece);
      add(result.producer - group.first, result.last_reader - group.first, result.stored);
    }
    key_.numbers.resize(size_);
  }

 private:
  /// For plain numbers without padding between them. It leaves the hash as it is.
  template <typename Plain>
  void add_whole(const Plain& plain) {
    constexpr size_t spare = 1024;  // Growing seldom is far quicker than appending each time.
    if (size_ + sizeof plain > key_.numbers.size())
      key_.numbers.resize(size_ + sizeof plain + spare);
    std::memcpy(key_.numbers.data() + size_, &plain, sizeof plain);
    size_ += sizeof plain;
  }

  template <typename... Numbers>
  void add(Numbers... numbers) {
    const double values[] = {static_cast<double>(numbers)...};
    add_whole(values);
    // The sum makes a weak hash, but a quick one.
    const double sum = (static_cast<double>(numbers) + ...);
    uint64_t bits = 0;
    std::memcpy(&bits, &sum, sizeof bits);
    constexpr uint64_t odd = 0x9e3779b97f4a7c15;
    key_.hash = (key_.hash ^ bits ^ (bits >> 37)) * odd + 1;
  }

  void add_kernel(const Kernel& kernel) {
    const AttentionShape& attention = kernel.attention;
    add(kernel.form, kernel.precision, kernel.grid.images, kernel.grid.height, kernel.grid.width,
        kernel.depth, kernel.macs_per_output, kernel.scales_per_output, kernel.folded_positions,
        kernel.ranked, kernel.weights.count(), kernel.saved_weights.count(), kernel.scratch.count(),
        kernel.operands.size());
    const RecurrenceShape& loop = kernel.recurrence;
    if (kernel.form == Kernel::Form::recurrent)
      add(loop.steps, loop.samples, loop.hidden, loop.gates, loop.directions,
          loop.gate_weights.count());
    if (kernel.form == Kernel::Form::attention)
      add(attention.heads, attention.group, attention.visibility.tokens, attention.visibility.keys,
          attention.visibility.is_causal, attention.visibility.window, attention.visibility.ahead,
          attention.visibility.unseen, attention.key_size, attention.value_size, attention.caps,
          attention.broadcasts_keys);
    if (kernel.form == Kernel::Form::stationary) {
      const StationaryShape& shape = kernel.stationary;
      add(shape.heads, shape.column, shape.items, shape.outputs, shape.reads, shape.decays,
          shape.points, shape.taps);
    }
    add_whole(kernel.per_input);
    add_whole(kernel.per_output);
    add_whole(kernel.per_tile);
    if (!kernel.operands.empty()) add_operand(kernel.operands[0]);
  }

  void add_operand(const Operand& operand) {
    add(operand.depth, operand.groups, operand.broadcast, operand.addresses);
    add_whole(operand.stencil);
  }

  void add_piece(PieceId id) {
    const Piece& piece = conditions_.graph.pieces[id];
    add(piece.home, piece.elements_at_once(), piece.element_bytes, piece.float_input,
        piece.is_weights, piece.is_kept, piece.last_axis, piece.share, conditions_.in_ddr[id]);
  }

  const Conditions& conditions_;
  CacheKey& key_;
  size_t size_ = 0;  ///< Of what is written so far.
};

}  // namespace

bool MappingCache::Answer::holds_for(double new_limit) const {
  // Limits are differences of long sums, so equal ones differ in their last digits.
  constexpr double rounding = 1e-3;
  return !choice || choice->cost <= limit || new_limit <= limit + rounding;
}

std::optional<Choice> MappingCache::choose(const Conditions& conditions, const Group& group,
                                           double limit) {
  if (by_key_.size() > thresholds::kMostCachedGroups) by_key_.clear();
  KeyWriter(conditions, key_).write(group);
  Searches& searches = by_key_[key_];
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
