#pragma once

#include <optional>

#include "machines/gpnpu/compiler/estimate.hpp"

namespace npusim::gpnpu {

struct Choice {
  Mapping mapping;
  double cost = 0;
};

/// The cheapest mapping of a group that fits the LRM, if any does. `scratch` is working memory.
std::optional<Choice> choose_mapping(const Conditions& conditions, const Group& group,
                                     Region& scratch);

/// Searches again, and logs the decision.
void log_mapping(const Conditions& conditions, const Group& group, std::string_view name);

/// The LRM that a group needs when it is cut as finely as it can be.
Bytes least_lrm(const Conditions& conditions, const Group& group);

}  // namespace npusim::gpnpu
