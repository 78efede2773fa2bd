#pragma once

#include <memory>
#include <unordered_map>

#include "machines/gpnpu/compiler/search/mapping_search.hpp"
#include "machines/gpnpu/compiler/search/search_keys.hpp"

namespace npusim::gpnpu {

/// Remembers the searches of one compilation, since networks repeat their blocks and plans share
/// their groups. Behind it, a thread remembers the searches of earlier compilations, which the
/// steps of a request and the neighbouring designs of a sweep share. Those answer only the very
/// same question, so no result depends on what was compiled before.
class MappingCache {
 public:
  /// The result of `choose_plain_mapping` and then `improve_by_packing`, remembered if possible.
  /// `kernels` is as for `key_of_group`.
  std::optional<Choice> choose(const Conditions& conditions, const Group& group,
                               double limit = HUGE_VAL, const std::vector<CacheKey>& kernels = {});

 private:
  struct Answer {
    std::shared_ptr<const std::optional<Choice>> choice;  ///< Null until it is searched for.
    double limit = 0;

    /// Whether a search with `new_limit` would find nothing better.
    bool holds_for(double new_limit) const;
  };
  struct Answers {
    Answer plain;
    Answer packed;
  };
  struct Searches {
    Answers where_ddr_hides;
    Answers otherwise;
    std::vector<SpatialBound> bounds;
  };

  std::unordered_map<CacheKey, Searches, CacheKey::Hash> by_group_;
  /// Of the one chip that it serves.
  std::optional<CacheKey> core_;
  CacheKey ddr_;
  Region scratch_;
};

}  // namespace npusim::gpnpu
