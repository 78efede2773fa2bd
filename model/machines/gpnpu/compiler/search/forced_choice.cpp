#include "machines/gpnpu/compiler/search/forced_choice.hpp"

#include "core/errors.hpp"
#include "io/text.hpp"
#include "machines/gpnpu/compiler/cost/thresholds.hpp"
#include "machines/gpnpu/compiler/ir/mapping_values.hpp"
#include "machines/gpnpu/compiler/regions/attention_region.hpp"
#include "machines/gpnpu/compiler/search/forced_regions.hpp"
#include "machines/gpnpu/compiler/search/packing.hpp"
#include "machines/gpnpu/compiler/search/patches.hpp"

namespace npusim::gpnpu {
namespace {

/// Goes through the mappings that have the wanted values, even those that the mapping search would
/// pass over as too slow.
class ForcedSearch {
 public:
  ForcedSearch(const Share& share, const MappingValues& wanted)
      : conditions_(share.conditions),
        chip_(conditions_.chip),
        group_(share.group),
        lead_(conditions_.graph.kernels[group_.first]),
        attends_(lead_.form == Kernel::Form::attention),
        wanted_(wanted) {
    if (lead_.lists_its_mappings()) {
      for (const Choice& choice : listed_choices(conditions_, group_, region_)) {
        if (wanted_.agrees_with(values_of(choice.mapping))) offer(choice);
      }
      return;
    }
    if (!wanted_.allows(MappingKey::kept_weights, 0)) return;
    try_plain_tiles();
    // Where no plain tiling has what is asked for, the file overrides compiler.packing.
    const bool needs_packing =
        !least_need && (wanted_[MappingKey::packing] || wanted_[MappingKey::partitions]);
    if ((chip_.packing || needs_packing) && !attends_ && wanted_[MappingKey::packing] != 0)
      try_packed_tiles();
    if (best) return;
    for (const Choice& choice :
         best_mappings(conditions_, group_, thresholds::kMappingsFromTheSearch))
      try_spatial(choice.mapping);
  }

  std::optional<Choice> best;
  /// Where none fits: the least LRM that any with these values needs.
  std::optional<Bytes> least_need;

 private:
  void offer(const Choice& choice) {
    if (!best || choice.cost < best->cost) best = choice;
  }

  bool has_halo() const {
    return any_of(group_.loads, [](const Group::Load& load) { return !load.halo.is_none(); });
  }

  std::vector<int64_t> partition_counts() const {
    if (attends_) return attention_partitions(conditions_, lead_);
    std::vector<int64_t> counts =
        partition_choices(lead_.grid, conditions_.frames, group_.depth, chip_);
    const std::optional<int64_t> given = wanted_[MappingKey::partitions];
    if (given && *given <= counts.back()) return {*given};
    return counts;
  }

  void try_plain_tiles() {
    std::vector<TapRoute> windows{TapRoute::mesh};
    if (chip_.border > 0 && has_halo()) windows.push_back(TapRoute::border_in_steps);
    if (!lead_.operands.empty() && lead_.operands[0].stencil.gathers > 0)
      windows.push_back(TapRoute::taps_by_dma);
    for (const TapRoute window : windows) {
      for (const int64_t partitions : partition_counts()) {
        if (const auto tiling = tile(lead_.grid, attends_ ? 1 : conditions_.frames, partitions,
                                     overlap_of(conditions_, group_, window), chip_,
                                     wanted_[MappingKey::tiles].value_or(1)))
          try_spatial({Packing::none, *tiling, std::nullopt, window});
      }
    }
  }

  void try_packed_tiles() {
    for (double bound = HUGE_VAL;;) {
      double highest = 0;
      for (const Choice& spatial : packed_tilings(conditions_, group_, bound)) {
        highest = std::max(highest, spatial.cost);
        try_spatial(spatial.mapping);
      }
      bound = std::min(bound, highest) * thresholds::kFallingBound;
      if (bound < 1) break;
    }
    if (best || lead_.grid.is_list() || !has_halo()) return;
    for (const Tiling& tiling :
         patch_tilings(lead_.grid, conditions_.frames, 1, 0, group_.depth, chip_, false))
      try_spatial({Packing::patches, tiling, std::nullopt, TapRoute::mesh});
  }

  /// The key's value if it lies from `least` to `most`, or without a value the search's counts.
  std::vector<int64_t> counts_for(MappingKey key, int64_t least, int64_t most) const {
    if (const std::optional<int64_t> given = wanted_[key])
      return least <= *given && *given <= most ? std::vector{*given} : std::vector<int64_t>();
    std::vector<int64_t> counts;
    for (int64_t count = least; count > 0 && count <= most; count = next_count(count, most))
      counts.push_back(count);
    return counts;
  }

  std::vector<int64_t> input_chunks(const Mapping& spatial) const {
    const int64_t partitions = spatial.tiling.partitions;
    if (attends_)
      return counts_for(MappingKey::chunks, fewest_key_chunks(conditions_, lead_, partitions),
                        lead_.attention.visibility.keys);
    double most = 1;
    if (group_.divisible && !lead_.operands.empty()) {
      const Operand& input = lead_.operands[0];
      most = ratio(input.depth, input.groups) * input.stencil.through(spatial.window).copies /
             real(partitions);
    }
    return counts_for(MappingKey::chunks, 1, std::max<int64_t>(ceil_to_int(most), 1));
  }

  void try_spatial(Mapping mapping) {
    if (!wanted_.agrees_with(spatial_values(mapping))) return;
    const int64_t outputs =
        group_.divisible && !attends_ ? ceil_div(lead_.depth, mapping.tiling.partitions) : 1;
    for (const int64_t passes : counts_for(MappingKey::passes, 1, outputs)) {
      mapping.passes = passes;
      if (wanted_.allows(MappingKey::chunks_cut, 1)) {
        mapping.chunks_cut_input = true;
        try_chunks(mapping, input_chunks(mapping));
      }
      if (wanted_.allows(MappingKey::chunks_cut, 0) && lead_.form == Kernel::Form::dense) {
        mapping.chunks_cut_input = false;
        try_chunks(mapping, counts_for(MappingKey::chunks, 2, outputs / passes));
      }
    }
  }

  void try_chunks(Mapping mapping, const std::vector<int64_t>& counts) {
    for (const int64_t chunks : counts) {
      mapping.chunks = chunks;
      if (!build_region(conditions_, group_, mapping, region_)) continue;
      const RegionEstimator estimator(conditions_, region_);
      if (best && estimator.at_best().cost(conditions_) >= best->cost) return;
      for (const Buffering buffering : {Buffering{2, 2}, {2, 1}, {1, 2}, {1, 1}}) {
        if (!wanted_.allows(MappingKey::load_buffers, buffering.loads) ||
            !wanted_.allows(MappingKey::store_buffers, buffering.stores))
          continue;
        mapping.buffering = buffering;
        change_buffering(region_, buffering);
        const double cost = estimator.with(buffering).cost(conditions_);
        if (best && cost >= best->cost) continue;
        const Bytes need = allocate_lrm(region_, chip_);
        least_need = std::min(least_need.value_or(need), need);
        if (need <= chip_.lrm) offer({mapping, cost});
      }
    }
  }

  const Conditions& conditions_;
  const Parameters& chip_;
  const Group& group_;
  const Kernel& lead_;
  bool attends_;
  const MappingValues& wanted_;
  Region region_;
};

/// Adds the wanted values one by one, to find the first that no mapping has.
[[noreturn]] void refuse_values(const Share& share, const MappingValues& wanted,
                                const std::string& place) {
  MappingValues so_far;
  std::vector<std::string> before;
  std::optional<Choice> nearest = ForcedSearch(share, so_far).best;
  for (auto key = static_cast<size_t>(MappingKey::packing); key < wanted.values.size(); ++key) {
    if (!wanted.values[key]) continue;
    so_far.values[key] = wanted.values[key];
    const ForcedSearch search(share, so_far);
    if (!search.best && !search.least_need) {
      const std::string hint =
          nearest ? fmt::format("the best has '{}'", values_of(nearest->mapping).text_of(key)) : "";
      refuse_forced(
          place,
          fmt::format("'{}' does not fit: no mapping of this region on this chip has it{}",
                      wanted.text_of(key),
                      before.empty() ? "" : " together with " + join(before, ", ")),
          hint);
    }
    nearest = search.best;
    before.push_back(wanted.text_of(key));
  }
  const std::optional<Bytes> need = ForcedSearch(share, wanted).least_need;
  if (!need)
    refuse_forced(place, "this region does not fit: its halos leave no room in a tile",
                  "fuse fewer operators");
  refuse_forced(
      place,
      fmt::format("this region does not fit: it needs {} of LRM in each PE, and there is {}",
                  to_text(*need), to_text(share.conditions.chip.lrm)),
      "allow more passes or chunks, fuse fewer operators, or enlarge array.lrm");
}

/// One core, and for each axis all the cores that it allows, half of them, a quarter and so on.
std::vector<Split> splits_with(const MappingValues& wanted, const std::vector<Split>& widest) {
  std::vector<Split> splits;
  const auto add = [&](const Split& split) {
    if (wanted.agrees_with(values_of(split))) splits.push_back(split);
  };
  add({});
  for (Split split : widest) {
    split.ways = std::min(split.ways, wanted[MappingKey::cores].value_or(split.ways));
    for (; split.ways > 1; split.ways = power_of_two_below(split.ways)) add(split);
  }
  return splits;
}

std::optional<Choice> choice_with(const Share& share, const MappingValues& wanted,
                                  MappingCache& cache) {
  const std::optional<Choice> own = cache.choose(share.conditions, share.group);
  if (own && wanted.agrees_with(values_of(own->mapping))) return own;
  return ForcedSearch(share, wanted).best;
}

}  // namespace

Choice forced_choice(const Share& share, const MappingValues& wanted, const std::string& place,
                     MappingCache& cache) {
  const std::optional<Choice> choice = choice_with(share, wanted, cache);
  if (!choice) refuse_values(share, wanted, place);
  return *choice;
}

std::vector<SplitChoice> forced_choices(const Conditions& conditions, ShareCutter& cutter,
                                        const Group& group, int64_t cores,
                                        const ForcedRegion& region, MappingCache& cache) {
  const std::vector<Split> widest =
      cores > 1 ? splits_of(conditions, group, cores) : std::vector<Split>();
  const std::vector<Split> splits = splits_with(region.mapping, widest);
  if (splits.empty()) {
    std::vector<std::string> ways{"one core"};
    for (const Split& split : widest)
      ways.push_back(describe(split, conditions.graph.kernels[group.first]));
    refuse_forced(region.place, "this region cannot be split that way",
                  "at its widest it runs as " + join(ways, ", or "));
  }
  const MappingValues& wanted = region.placed_as ? *region.placed_as : region.mapping;
  std::vector<SplitChoice> choices;
  for (const Split& split : splits) {
    if (const auto choice = choice_with(cutter.cut(group, split), wanted, cache))
      choices.push_back({split, *choice});
  }
  if (choices.empty()) refuse_values(cutter.cut(group, splits[0]), wanted, region.place);
  return choices;
}

}  // namespace npusim::gpnpu
