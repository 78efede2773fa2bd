#include "graph/dependency_order.hpp"

#include <algorithm>

#include "core/errors.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

struct Visit {
  size_t item;
  size_t next_need;
};

[[noreturn]] void refuse_cycle(const std::vector<Visit>& path, size_t repeated,
                               const std::function<std::string(size_t)>& describe) {
  constexpr size_t most_listed = 6;
  auto visit =
      std::find_if(path.begin(), path.end(), [&](const Visit& v) { return v.item == repeated; });
  std::vector<std::string> names;
  for (; visit != path.end() && names.size() < most_listed; ++visit) {
    names.push_back(describe(visit->item));
  }
  if (visit != path.end()) names.emplace_back("...");
  names.push_back(describe(repeated));
  fail("the graph has a cycle: {}", join(names, " needs "));
}

}  // namespace

std::vector<size_t> dependency_order(const std::vector<std::vector<size_t>>& needs,
                                     const std::function<std::string(size_t)>& describe) {
  enum class State { waiting, open, placed };
  std::vector<State> states(needs.size(), State::waiting);
  std::vector<size_t> order;
  std::vector<Visit> path;
  const auto enter = [&](size_t item) {
    if (states[item] == State::open) refuse_cycle(path, item, describe);
    if (states[item] == State::placed) return;
    states[item] = State::open;
    path.push_back({item, 0});
  };
  for (size_t root = 0; root < needs.size(); ++root) {
    for (enter(root); !path.empty();) {
      Visit& visit = path.back();
      if (visit.next_need < needs[visit.item].size()) {
        enter(needs[visit.item][visit.next_need++]);
        continue;
      }
      states[visit.item] = State::placed;
      order.push_back(visit.item);
      path.pop_back();
    }
  }
  return order;
}

}  // namespace npusim
