#include "machines/gpnpu/compiler/search/mapping_cache.hpp"

#include "core/recent_values.hpp"

namespace npusim::gpnpu {

bool MappingCache::Answer::holds_for(double new_limit) const {
  return choice && (!*choice || (*choice)->cost <= limit || new_limit <= limit);
}

std::optional<Choice> MappingCache::choose(const Conditions& conditions, const Group& group,
                                           double limit, const std::vector<CacheKey>& kernels) {
  thread_local RecentValues<CacheKey, std::optional<Choice>, CacheKey::Hash> earlier(
      thresholds::kMostRememberedSearches);
  if (!core_) {
    core_ = key_of_core(conditions.chip);
    ddr_ = key_of_ddr(conditions.chip);
  }
  // Limits are differences of long sums, so equal ones differ in their last digits. They are often
  // whole, so the steps to which they are rounded lie in between.
  limit = std::ceil(limit * 16 + 0.1) / 16;
  if (by_group_.size() > thresholds::kMostCachedGroups) by_group_.clear();
  const CacheKey key = key_of_group(conditions, group, kernels);
  Searches& searches = by_group_[key];
  const SearchSpace space{scratch_, searches.bounds};
  const auto question = [&](double limit_of_plain) {
    const CacheKey ddr = depends_on_ddr(conditions, group) ? ddr_ : CacheKey();
    return key_of_search({*core_, ddr, key, limit, limit_of_plain, conditions.ddr_hides ? 1 : 0});
  };
  Answers& answers = conditions.ddr_hides ? searches.where_ddr_hides : searches.otherwise;
  if (!answers.plain.holds_for(limit)) {
    const auto search = [&] { return choose_plain_mapping(conditions, group, space, limit); };
    answers.plain = {earlier.value_of(question(-HUGE_VAL), search), limit};
  }
  if (!conditions.packs) return *answers.plain.choice;
  if (!answers.packed.holds_for(limit)) {
    const auto search = [&] {
      return improve_by_packing(conditions, group, space, *answers.plain.choice, limit);
    };
    answers.packed = {earlier.value_of(question(answers.plain.limit), search), limit};
  }
  return *answers.packed.choice;
}

}  // namespace npusim::gpnpu
