// Branch and bound. A spatial mapping says where the positions go: its tiles, its partitions and
// the route of its taps. These are tried in the order of the least that each could cost, and each
// is cut into passes and chunks until it fits the LRM and finer cuts stop paying.
#include "machines/gpnpu/compiler/search/mapping_search.hpp"

#include "machines/gpnpu/compiler/cost/rough_bound.hpp"
#include "machines/gpnpu/compiler/regions/attention_region.hpp"
#include "machines/gpnpu/compiler/search/packing.hpp"

namespace npusim::gpnpu {
namespace {

using Form = Kernel::Form;
using thresholds::kLeastMappingGain;

class Search {
 public:
  /// With a `log`, it skips no spatial mapping, and adds every mapping that fits.
  Search(const Conditions& conditions, const Group& group, SearchSpace space,
         std::vector<Choice>* log = nullptr)
      : conditions_(conditions),
        chip_(conditions.chip),
        group_(group),
        lead_(conditions.graph.kernels[group.first]),
        attends_(lead_.form == Form::attention),
        region_(space.region),
        bounds_(space.bounds),
        log_(log) {}

  std::optional<Choice> run_plain(double limit) {
    limit_ = limit;
    if (lead_.lists_its_mappings()) {
      for (const Choice& choice : listed_choices(conditions_, group_, region_)) offer(choice);
      return best_;
    }
    if (has_wide_halo()) {
      try_plain_candidates({TapRoute::mesh, TapRoute::border_in_steps});
    } else {
      try_plain_candidates({TapRoute::mesh});
    }
    if (has_window() && could_win(least_cycles_to_load_taps(conditions_, lead_)))
      try_plain_candidates({TapRoute::taps_by_dma});
    // Idle rows only add instructions to a mapping that is too costly at its best.
    if (!best_ || !some_candidate_could_win_) return best_;
    const Mapping chosen = best_->mapping;
    try_leaving_rows_idle(chosen);
    if (chosen.tiling.tiles == 1 && writes_to_ddr()) try_idle_rows_of_rivals(chosen);
    return best_;
  }

  std::optional<Choice> run_packed(const std::optional<Choice>& plain, double limit) {
    if (!conditions_.packs || attends_ || lead_.lists_its_mappings()) return plain;
    best_ = plain;
    rival_ = best_cost();
    limit_ = limit;
    const double to_beat = best_ && log_ == nullptr ? std::min(rival_, limit) : HUGE_VAL;
    const std::vector<Choice> packed = packed_tilings(conditions_, group_, to_beat);
    std::vector<Candidate> candidates;
    candidates.reserve(packed.size());
    for (size_t i = 0; i < packed.size(); ++i) candidates.emplace_back(packed[i].cost, i);
    std::sort(candidates.begin(), candidates.end());
    for (const Candidate& candidate : candidates) {
      if (!try_candidate(candidate.first, [&] { return packed[candidate.second].mapping; })) break;
    }
    return best_;
  }

  Mapping finest() const {
    if (lead_.lists_its_mappings()) return leanest_listed_mapping(conditions_, group_);
    Mapping mapping =
        plain_spatial(1, has_window() ? TapRoute::taps_by_dma : TapRoute::mesh).value_or(Mapping());
    mapping.passes = most_passes(mapping);
    mapping.chunks = most_input_cuts(mapping);
    mapping.buffering = {1, 1};
    return mapping;
  }

 private:
  /// The least that a spatial mapping could cost, and its number.
  using Candidate = std::pair<double, size_t>;

  bool has_window() const {
    return !lead_.operands.empty() && lead_.operands[0].stencil.gathers > 0;
  }

  bool writes_to_ddr() const {
    return any_of(group_.results, [&](const Group::Result& result) {
      return result.stored && conditions_.in_ddr[result.piece];
    });
  }

  bool has_wide_halo() const {
    return any_of(group_.loads, [&](const Group::Load& load) {
      return std::max(load.halo.rows - group_.margin.rows, load.halo.cols - group_.margin.cols) >
             2 * chip_.border;
    });
  }

  std::optional<Mapping> plain_spatial(int64_t partitions, TapRoute window,
                                       int64_t least_tiles = 1) const {
    return plain_spatial_on(chip_, partitions, window, least_tiles);
  }

  /// `array` is the chip, or a part of it.
  std::optional<Mapping> plain_spatial_on(const Parameters& array, int64_t partitions,
                                          TapRoute window, int64_t least_tiles) const {
    if (window == TapRoute::border_in_steps && chip_.border == 0) return std::nullopt;
    const auto tiling = tile(lead_.grid, attends_ ? 1 : conditions_.frames, partitions,
                             overlap_of(conditions_, group_, window), array, least_tiles);
    if (!tiling) return std::nullopt;
    Mapping spatial{Packing::none, *tiling, std::nullopt, window};
    if (attends_) spatial.chunks = fewest_key_chunks(conditions_, lead_, tiling->partitions);
    return spatial;
  }

  void try_plain_candidates(std::initializer_list<TapRoute> windows) {
    std::vector<Candidate> candidates;
    for (const TapRoute window : windows) {
      const auto has_window = [&](const SpatialBound& bound) { return bound.window == window; };
      if (!any_of(bounds_, has_window)) bound_plain_candidates(window);
      candidates.reserve(bounds_.size());
      for (size_t i = 0; i < bounds_.size(); ++i) {
        if (has_window(bounds_[i]))
          candidates.emplace_back(bounds_[i].at_best.cost(conditions_), i);
      }
    }
    // A rough bound is made exact when its turn comes, and then takes its place in the order.
    std::sort(candidates.begin(), candidates.end());
    for (auto next = candidates.begin(); next != candidates.end();) {
      SpatialBound& bound = bounds_[next->second];
      const bool matters =
          log_ != nullptr || (best_ ? could_win(next->first) : next->first <= limit_ + 1);
      if (bound.is_rough && matters) {
        next->first = sharpen(bound);
        std::rotate(next, next + 1, std::lower_bound(next + 1, candidates.end(), *next));
      } else if (!try_candidate((next++)->first,
                                [&] { return *plain_spatial(bound.partitions, bound.window); })) {
        return;
      }
    }
  }

  /// Gives the bound's exact cost.
  double sharpen(SpatialBound& bound) {
    if (std::exchange(bound.is_rough, false))
      bound.at_best = at_best(*plain_spatial(bound.partitions, bound.window)).value();
    return bound.at_best.cost(conditions_);
  }

  void bound_plain_candidates(TapRoute window) {
    const std::vector<int64_t> counts =
        attends_ ? attention_partitions(conditions_, lead_)
                 : partition_choices(lead_.grid, conditions_.frames, group_.depth, chip_);
    bounds_.reserve(bounds_.size() + counts.size());
    for (const int64_t partitions : counts) {
      const auto spatial = plain_spatial(partitions, window);
      if (spatial && !attends_) {
        bounds_.push_back({window, partitions, rough_bound(conditions_, group_, *spatial), true});
      } else if (const auto least = spatial ? at_best(*spatial) : std::nullopt) {
        bounds_.push_back({window, partitions, *least});
      }
    }
  }

  /// Nothing where the mapping is impossible.
  std::optional<Estimate> at_best(const Mapping& spatial) {
    if (!build_region(conditions_, group_, spatial, region_)) return std::nullopt;
    return RegionEstimator(conditions_, region_).at_best();
  }

  /// False where it cannot win. Most cannot, so `mapping_of` makes a mapping only if it is needed.
  template <typename MappingOf>
  bool try_candidate(double least_cost, MappingOf mapping_of) {
    if (log_ != nullptr) rival_ = HUGE_VAL;
    // Past the limit it no longer matters whether a mapping fits.
    if (!best_ && least_cost > limit_ + 1) best_ = Choice{mapping_of(), least_cost};
    if (!could_win(least_cost)) return false;
    some_candidate_could_win_ = true;
    try_passes(mapping_of());
    return true;
  }

  /// More and lower tiles cost more instructions, but their loads and stores overlap better.
  void try_leaving_rows_idle(const Mapping& chosen) {
    const int64_t partitions = chosen.tiling.partitions;
    try_ever_more_tiles(chosen, [&](int64_t tiles) {
      return plain_spatial(partitions, chosen.window, tiles + 1 + tiles / 3);
    });
    // That gave each tile fewer maps. An array with fewer rows would cut each map instead.
    if (lead_.grid.is_list() || lead_.grid.images * conditions_.frames == 1) return;
    Parameters lower = chip_;
    const int64_t overlap = overlap_of(conditions_, group_, chosen.window).rows;
    int64_t cuts = tiles_along(lead_.grid.height, chip_.rows, overlap);
    try_ever_more_tiles(chosen, [&](int64_t) -> std::optional<Mapping> {
      cuts += 1 + cuts / 3;
      lower.rows = std::min(ceil_div(lead_.grid.height - overlap, cuts) + overlap, chip_.rows);
      return lower.rows > 0 ? plain_spatial_on(lower, partitions, chosen.window, 1) : std::nullopt;
    });
  }

  /// DDR waits long for the result of a single tile, so other partitions may win in more tiles.
  void try_idle_rows_of_rivals(const Mapping& chosen) {
    for (SpatialBound& bound : bounds_) {
      if (bound.window == chosen.window && bound.partitions != chosen.tiling.partitions &&
          could_win(bound.at_best.cost(conditions_)) && could_win(sharpen(bound)))
        try_leaving_rows_idle(*plain_spatial(bound.partitions, bound.window));
    }
  }

  /// `after(tiles)` gives the next spatial mapping, which should have more tiles than that.
  template <typename After>
  void try_ever_more_tiles(const Mapping& chosen, After after) {
    int spare_tries = thresholds::kFruitlessTileCounts;
    for (int64_t tiles = chosen.tiling.tiles; spare_tries > 0;) {
      const std::optional<Mapping> spatial = after(tiles);
      if (!spatial || spatial->tiling.tiles <= tiles) return;
      tiles = spatial->tiling.tiles;
      const double before = best_cost();
      const std::optional<Estimate> least = at_best(*spatial);
      if (!least || !could_win(least->cost(conditions_))) return;
      try_candidate(least->cost(conditions_), [&] { return *spatial; });
      if (best_cost() >= before) --spare_tries;
    }
  }

  int64_t most_passes(const Mapping& mapping) const {
    return group_.divisible && !attends_ ? ceil_div(lead_.depth, mapping.tiling.partitions) : 1;
  }

  int64_t most_input_cuts(const Mapping& mapping) const {
    if (attends_) return lead_.attention.visibility.keys;
    if (!group_.divisible || lead_.operands.empty()) return 1;
    const Operand& operand = lead_.operands[0];
    return ceil_to_int(ratio(operand.depth, operand.groups) *
                       operand.stencil.through(mapping.window).copies /
                       real(mapping.tiling.partitions));
  }

  double best_cost() const { return best_ ? best_->cost : HUGE_VAL; }
  /// Until some mapping fits, any is worth finding.
  bool could_win(double least_cost) const {
    return !best_ || least_cost < (1 - kLeastMappingGain) * std::min(rival_, limit_);
  }

  enum class Outcome { too_large, fits, fits_double_buffered, hopeless };

  /// Tries a mapping with the most buffering that fits.
  Outcome attempt(Mapping mapping) {
    constexpr Buffering bufferings[] = {{2, 2}, {2, 1}, {1, 2}, {1, 1}};
    if (!build_region(conditions_, group_, mapping, region_)) return Outcome::too_large;
    const RegionEstimator estimator(conditions_, region_);
    if (!could_win(estimator.at_best().cost(conditions_))) return Outcome::hopeless;
    Outcome outcome = Outcome::too_large;
    for (const Buffering buffering : bufferings) {
      if (outcome == Outcome::fits && buffering.stores == 1) break;
      change_buffering(region_, buffering);
      const std::optional<double> cost = cost_if_it_fits(estimator);
      if (!cost) {
        if (region_.loops.steps() == 1) break;
        continue;
      }
      mapping.buffering = buffering;
      offer({mapping, *cost});
      if (buffering.loads == 2 && buffering.stores == 2) {
        // Less buffering fits too, and may be the only runner-up.
        mapping.buffering = {1, 1};
        if (log_ != nullptr)
          log_->push_back({mapping, estimator.with(mapping.buffering).cost(conditions_)});
        return Outcome::fits_double_buffered;
      }
      outcome = Outcome::fits;
    }
    return outcome;
  }

  /// The exact LRM allocation is slow, so it is run only for a mapping that may be chosen.
  std::optional<double> cost_if_it_fits(const RegionEstimator& estimator) {
    const LrmFit fit = fit_to_lrm(region_, chip_);
    if (fit == LrmFit::never) return std::nullopt;
    const double cost = estimator.with(region_.buffering).cost(conditions_);
    const bool may_be_used = log_ != nullptr || cost < std::min(best_cost(), limit_ + 1);
    if (fit == LrmFit::unless_fragmented && may_be_used && allocate_lrm(region_, chip_) > chip_.lrm)
      return std::nullopt;
    return cost;
  }

  void offer(const Choice& choice) {
    if (log_ != nullptr) log_->push_back(choice);
    rival_ = std::min(rival_, choice.cost);
    spatial_cost_ = std::min(spatial_cost_, choice.cost);
    if (choice.cost < best_cost()) best_ = choice;
  }

  /// Cuts finer until the buffers fit, and a little further, as smaller steps overlap better. False
  /// where even the first cut cannot win.
  bool try_chunks(Mapping mapping, int64_t most) {
    const int64_t first = mapping.chunks;
    int spare_tries = thresholds::kFruitlessChunkCounts;
    for (; mapping.chunks > 0 && spare_tries > 0;
         mapping.chunks = next_count(mapping.chunks, most)) {
      const double before = spatial_cost_;
      const Outcome outcome = attempt(mapping);
      if (outcome == Outcome::hopeless) return mapping.chunks > first;
      if (outcome == Outcome::fits_double_buffered &&
          spatial_cost_ >= before * (1 - kLeastMappingGain))
        --spare_tries;
    }
    return true;
  }

  void try_passes(Mapping mapping) {
    spatial_cost_ = HUGE_VAL;
    const int64_t most = most_passes(mapping);
    int spare_tries = thresholds::kFruitlessPassCounts;
    for (; mapping.passes > 0 && spare_tries > 0;
         mapping.passes = next_count(mapping.passes, most)) {
      const double before = spatial_cost_;
      if (!try_chunks(mapping, most_input_cuts(mapping))) return;
      const bool weights_fit = region_.weight_source != WeightSource::fetched_per_tile;
      if (lead_.form == Form::dense && most / mapping.passes > 1) {
        Mapping by_output = mapping;
        by_output.chunks = 2;
        by_output.chunks_cut_input = false;
        try_chunks(by_output, most / mapping.passes);
      }
      const bool sums_fit =
          Bytes(ceil_div(lead_.depth, mapping.tiling.partitions * mapping.passes) * 8) <= chip_.lrm;
      if (best_ && spatial_cost_ >= before * (1 - kLeastMappingGain) && weights_fit && sums_fit)
        --spare_tries;
    }
  }

  const Conditions& conditions_;
  const Parameters& chip_;
  const Group& group_;
  const Kernel& lead_;
  bool attends_;
  Region& region_;
  std::vector<SpatialBound>& bounds_;
  std::vector<Choice>* log_;
  std::optional<Choice> best_;
  bool some_candidate_could_win_ = false;
  double limit_ = HUGE_VAL;
  double rival_ = HUGE_VAL;         ///< The cost to beat.
  double spatial_cost_ = HUGE_VAL;  ///< The least so far with the present spatial mapping.
};

}  // namespace

std::optional<Choice> choose_plain_mapping(const Conditions& conditions, const Group& group,
                                           SearchSpace space, double limit) {
  return Search(conditions, group, space).run_plain(limit);
}

std::optional<Choice> improve_by_packing(const Conditions& conditions, const Group& group,
                                         SearchSpace space, const std::optional<Choice>& plain,
                                         double limit) {
  return Search(conditions, group, space).run_packed(plain, limit);
}

std::optional<Choice> choose_mapping(const Conditions& conditions, const Group& group,
                                     Region& scratch) {
  std::vector<SpatialBound> bounds;
  const SearchSpace space{scratch, bounds};
  return improve_by_packing(conditions, group, space,
                            choose_plain_mapping(conditions, group, space, HUGE_VAL), HUGE_VAL);
}

std::vector<Choice> best_mappings(const Conditions& conditions, const Group& group, size_t count) {
  Region region;
  std::vector<SpatialBound> bounds;
  std::vector<Choice> all;
  Search search(conditions, group, {region, bounds}, &all);
  search.run_packed(search.run_plain(HUGE_VAL), HUGE_VAL);
  std::stable_sort(all.begin(), all.end(),
                   [](const Choice& a, const Choice& b) { return a.cost < b.cost; });
  std::vector<Choice> best;
  if (const auto chosen = choose_mapping(conditions, group, region)) best.push_back(*chosen);
  for (const Choice& choice : all) {
    const auto is_alike = [&](const Choice& other) {
      return are_alike(other.mapping, choice.mapping);
    };
    if (best.size() < count && !any_of(best, is_alike)) best.push_back(choice);
  }
  return best;
}

Bytes least_lrm(const Conditions& conditions, const Group& group) {
  Region region;
  std::vector<SpatialBound> bounds;
  build_region(conditions, group, Search(conditions, group, {region, bounds}).finest(), region);
  return allocate_lrm(region, conditions.chip);
}

}  // namespace npusim::gpnpu
