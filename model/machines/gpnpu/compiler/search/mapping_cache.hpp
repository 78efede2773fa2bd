#pragma once

#include <memory>
#include <unordered_map>

#include "machines/gpnpu/compiler/search/mapping_search.hpp"

namespace npusim::gpnpu {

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
    std::vector<CoverBound> bounds;
  };

  std::unordered_map<uint64_t, Searches> by_fingerprint_;
  Region scratch_;
};

}  // namespace npusim::gpnpu
