#include "machines/gpnpu/compiler/fusion.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/text.hpp"
#include "machines/gpnpu/compiler/mapping_search.hpp"

namespace npusim::gpnpu {
namespace {

[[noreturn]] void refuse(const Conditions& conditions, const Group& group, const Graph& source) {
  int64_t index = group.first;
  while (index > 0 && conditions.graph.kernels[index].nodes.empty()) --index;
  const std::vector<NodeId>& nodes = conditions.graph.kernels[index].nodes;
  const auto is_absorbed = [&](NodeId id) {
    return source.node(id).is(Family::reshape) || source.node(id).is(Family::movement);
  };
  const auto main = std::find_if_not(nodes.begin(), nodes.end(), is_absorbed);
  const Node& node = source.node(main != nodes.end() ? *main : (nodes.empty() ? 0 : nodes.back()));
  cannot_run(node.name,
             fmt::format("{} ({}) needs {} of LRM in each PE, and there is {}", quote(node.name),
                         node.op->name, to_text(least_lrm(conditions, group)),
                         to_text(conditions.chip.lrm)),
             "enlarge array.lrm");
}

}  // namespace

std::vector<FusedGroup> fuse(const Conditions& conditions, const Graph& source) {
  struct Prefix {
    double cost = HUGE_VAL;
    int64_t last_cut = 0;
    Mapping mapping;
  };
  const KernelGraph& graph = conditions.graph;
  const int64_t count = count_of(graph.kernels);
  const int64_t longest = conditions.chip.fusion ? conditions.chip.region_kernels : 1;
  std::vector<Prefix> best(count + 1);
  best[0].cost = 0;
  Group group;
  Region scratch;
  for (int64_t first = 0; first < count; ++first) {
    for (int64_t last = first; last < std::min(count, first + longest); ++last) {
      if (last > first && obstacle_to_joining(graph, first, last) != Obstacle::none) break;
      analyze(graph, first, last, group);
      const std::optional<Choice> choice =
          choose_mapping(conditions, group, scratch, best[last + 1].cost - best[first].cost);
      if (!choice && last == first) refuse(conditions, group, source);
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
