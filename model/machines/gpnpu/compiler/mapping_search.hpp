#pragma once

#include <optional>

#include "machines/gpnpu/compiler/estimate.hpp"

namespace npusim::gpnpu {

/// The cheapest mapping of a group that fits the LRM, if any does. One that costs more than `limit`
/// only says that some mapping may fit. `scratch` is working memory.
std::optional<Choice> choose_mapping(const Conditions& conditions, const Group& group,
                                     Region& scratch, double limit = HUGE_VAL);

/// Its two steps. The second gives `plain` back where no packed mapping is cheaper.
std::optional<Choice> choose_plain_mapping(const Conditions& conditions, const Group& group,
                                           Region& scratch, double limit);
std::optional<Choice> improve_by_packing(const Conditions& conditions, const Group& group,
                                         Region& scratch, const std::optional<Choice>& plain,
                                         double limit);

/// That mapping, and then the best of those that differ from it in their cover or their loops.
std::vector<Choice> best_mappings(const Conditions& conditions, const Group& group, size_t count);

/// The LRM that a group needs when it is cut as finely as it can be.
Bytes least_lrm(const Conditions& conditions, const Group& group);

}  // namespace npusim::gpnpu
