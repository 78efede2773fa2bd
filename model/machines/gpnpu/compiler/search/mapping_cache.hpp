#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "machines/gpnpu/compiler/search/mapping_search.hpp"

namespace npusim::gpnpu {

/// The numbers that a group's mappings depend on. The hash only finds the keys to compare.
struct CacheKey {
  std::string numbers;  ///< As bytes.
  uint64_t hash = 0;

  friend bool operator==(const CacheKey& a, const CacheKey& b) {
    return a.hash == b.hash && a.numbers == b.numbers;
  }
  struct Hash {
    size_t operator()(const CacheKey& key) const noexcept { return key.hash; }
  };
};

/// Remembers searches on one chip, since networks repeat their blocks and plans share their groups.
class MappingCache {
 public:
  /// The result of `choose_plain_mapping` and then `improve_by_packing`, remembered if possible.
  std::optional<Choice> choose(const Conditions& conditions, const Group& group,
                               double limit = HUGE_VAL);

 private:
  struct Answer {
    std::optional<Choice> choice;
    double limit = 0;

    /// Whether a search with `new_limit` would find nothing better.
    bool holds_for(double new_limit) const;
  };
  struct Answers {
    std::unique_ptr<Answer> plain;
    std::unique_ptr<Answer> packed;
  };
  struct Searches {
    Answers where_ddr_hides;
    Answers otherwise;
    std::vector<SpatialBound> bounds;
  };

  std::unordered_map<CacheKey, Searches, CacheKey::Hash> by_key_;
  CacheKey key_;  ///< Kept so that a look-up allocates nothing.
  Region scratch_;
};

}  // namespace npusim::gpnpu
