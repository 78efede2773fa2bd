#pragma once

#include "machines/gpnpu/compiler/cost/weight_prefetch.hpp"
#include "machines/gpnpu/compiler/multicore/split.hpp"
#include "machines/gpnpu/compiler/search/mapping_cache.hpp"

namespace npusim::gpnpu {

/// Maps a plan's regions in the order in which they run, and so knows which of them wait for their
/// weights. Such a region may gain from a mapping that has less left to do when the last arrives.
class InOrderMapper {
 public:
  /// The regions run `repeats` times.
  InOrderMapper(const Conditions& conditions, int64_t repeats, MappingCache& cache);

  std::optional<Choice> choose_next(const Share& share);

 private:
  Estimate estimate_of(const Share& share, const Mapping& mapping);

  MappingCache& cache_;
  WeightPrefetch prefetch_;
  bool waits_matter_;
  Region region_;
};

}  // namespace npusim::gpnpu
