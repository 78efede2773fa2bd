#include "machines/gpnpu/compiler/fusion.hpp"

#include "base/containers.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"
#include "machines/gpnpu/compiler/mapping_search.hpp"

namespace npusim::gpnpu {
namespace {

/// Bounds the search, and stands for the instruction memory that a region's code must fit.
constexpr int64_t kMostKernels = 24;

[[noreturn]] void refuse(const Setting& setting, const Group& group, const Graph& source) {
  int64_t index = group.first;
  while (index > 0 && setting.graph.kernels[index].nodes.empty()) --index;
  const std::vector<NodeId>& nodes = setting.graph.kernels[index].nodes;
  const auto is_absorbed = [&](NodeId id) {
    return source.node(id).is(Family::reshape) || source.node(id).is(Family::movement);
  };
  const auto main = std::find_if_not(nodes.begin(), nodes.end(), is_absorbed);
  const Node& node = source.node(main != nodes.end() ? *main : (nodes.empty() ? 0 : nodes.back()));
  fail<CannotRun>("{} ({}) needs {} of LRM in each PE, and there is {}; enlarge array.lrm",
                  quote(node.name), node.op->name, to_text(least_lrm(setting, group)),
                  to_text(setting.chip.lrm));
}

}  // namespace

std::vector<FusedGroup> fuse(const Setting& setting, const Graph& source) {
  struct Prefix {
    double cost = HUGE_VAL;
    int64_t last_cut = 0;
    Mapping mapping;
  };
  const KernelGraph& graph = setting.graph;
  const int64_t count = count_of(graph.kernels);
  const int64_t longest = setting.chip.fusion ? kMostKernels : 1;
  std::vector<Prefix> best(count + 1);
  best[0].cost = 0;
  Group group;
  Region scratch;
  for (int64_t first = 0; first < count; ++first) {
    for (int64_t last = first; last < std::min(count, first + longest); ++last) {
      if (last > first && !can_join(graph, first, last)) break;
      analyze(graph, first, last, group);
      const std::optional<Choice> choice = choose_mapping(setting, group, scratch);
      if (!choice && last == first) refuse(setting, group, source);
      if (!choice) break;
      const double cost = best[first].cost + choice->cost;
      if (cost < best[last + 1].cost) best[last + 1] = {cost, first, choice->mapping};
    }
  }
  std::vector<FusedGroup> groups;
  for (int64_t end = count; end > 0; end = best[end].last_cut) {
    groups.push_back({{}, best[end].mapping});
    analyze(graph, best[end].last_cut, end - 1, groups.back().group);
  }
  std::reverse(groups.begin(), groups.end());
  return groups;
}

}  // namespace npusim::gpnpu
