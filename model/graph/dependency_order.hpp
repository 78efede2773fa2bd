#pragma once

#include <functional>
#include <string>
#include <vector>

namespace npusim {

/// An order in which every item follows those that it `needs`, and otherwise keeps its place.
/// Refuses a cycle, naming its items by `describe`.
std::vector<size_t> dependency_order(const std::vector<std::vector<size_t>>& needs,
                                     const std::function<std::string(size_t)>& describe);

}  // namespace npusim
