#pragma once

#include <unordered_map>

#include "machines/gpnpu/compiler/mapping_search.hpp"

namespace npusim::gpnpu {

/// Remembers searches on one chip, since networks repeat their blocks and plans share their groups.
class MappingMemory {
 public:
  /// As choose_mapping.
  std::optional<Choice> choose(const Conditions& conditions, const Group& group,
                               double limit = HUGE_VAL);

 private:
  struct Answer {
    std::optional<Choice> choice;
    double limit = 0;

    /// A search with this limit would find nothing better.
    bool holds_for(double new_limit) const;
  };
  struct Answers {
    std::optional<Answer> plain;
    std::optional<Answer> packed;
  };

  std::unordered_map<uint64_t, Answers> by_fingerprint_;
  Region scratch_;
};

}  // namespace npusim::gpnpu
