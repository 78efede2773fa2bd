#include "machines/gpnpu/compiler/search/mapping_in_order.hpp"

namespace npusim::gpnpu {

InOrderMapper::InOrderMapper(const Conditions& conditions, int64_t repeats, MappingCache& cache)
    : cache_(cache), prefetch_(conditions) {
  Bytes weights;
  for (const Kernel& kernel : conditions.graph.kernels) weights += kernel.weights;
  const bool weights_stay =
      weights <= conditions.weight_room && (repeats > 1 || conditions.chip.resident_weights);
  waits_matter_ = !conditions.ddr_hides && !weights_stay;
}

Estimate InOrderMapper::estimate_of(const Share& share, const Mapping& mapping) {
  build_region(share.conditions, share.group, mapping, region_);
  return estimate(share.conditions, region_);
}

std::optional<Choice> InOrderMapper::choose_next(const Share& share) {
  std::optional<Choice> choice = cache_.choose(share.conditions, share.group);
  if (!choice || !waits_matter_) return choice;
  Estimate best = estimate_of(share, choice->mapping);
  const double cycles = prefetch_.cycles_of(best);
  Estimate with_nothing_left = best;
  with_nothing_left.after_weights = 0;
  if (prefetch_.cycles_of(with_nothing_left) <
      cycles * (1 - thresholds::kNotableWorkAfterWeights)) {
    Conditions waiting = share.conditions;
    waiting.ddr_hides = waiting.awaits_weights = true;
    const Choice rival = cache_.choose(waiting, share.group).value_or(*choice);
    const Estimate of_rival = estimate_of(share, rival.mapping);
    if (prefetch_.cycles_of(of_rival) < cycles * (1 - thresholds::kLeastMappingGain)) {
      choice = rival;
      best = of_rival;
    }
  }
  prefetch_.pass(best);
  return choice;
}

}  // namespace npusim::gpnpu
