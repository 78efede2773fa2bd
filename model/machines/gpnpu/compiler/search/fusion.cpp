#include "machines/gpnpu/compiler/search/fusion.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/log.hpp"
#include "io/text.hpp"
#include "machines/gpnpu/compiler/search/mapping_search.hpp"

namespace npusim::gpnpu {
namespace {

[[noreturn]] void refuse(const Conditions& conditions, int64_t index, const Graph& source) {
  Group group;
  analyze(conditions.graph, index, index, group);
  while (index > 0 && conditions.graph.kernels[index].nodes.empty()) --index;
  const std::vector<NodeId>& nodes = conditions.graph.kernels[index].nodes;
  const auto is_absorbed = [&](NodeId id) { return only_moves(source.node(id)); };
  const auto main = std::find_if_not(nodes.begin(), nodes.end(), is_absorbed);
  const Bytes scratch = conditions.graph.kernels[index].scratch;
  const auto user = std::find_if(nodes.begin(), nodes.end(), [&](NodeId id) {
    return source.node(id).kernel && !scratch.zero() &&
           source.node(id).kernel->description().scratch == scratch;
  });
  const std::string cause = user == nodes.end()
                                ? ""
                                : fmt::format("; {} of it is the 'scratch' of the kernel {}",
                                              to_text(scratch), quote(source.node(*user).op->name));
  const Node& node = source.node(main != nodes.end() ? *main : (nodes.empty() ? 0 : nodes.back()));
  cannot_run(node.name,
             fmt::format("{} ({}) needs {} of LRM in each PE, and there is {}{}", quote(node.name),
                         node.op->name, to_text(least_lrm(conditions, group)),
                         to_text(conditions.chip.lrm), cause),
             "enlarge array.lrm");
}

/// The cheapest way found to run the kernels before some point.
struct Prefix {
  double cost = HUGE_VAL;
  int64_t last_cut = 0;
  Mapping mapping;
};

/// The best prefix for each cut from `begin` to `end`. Stops before a kernel that fits in no
/// mapping.
std::vector<Prefix> best_prefixes(const Conditions& conditions, int64_t begin, int64_t end,
                                  const GroupPricer& price) {
  const KernelGraph& graph = conditions.graph;
  const int64_t longest = conditions.chip.fusion ? conditions.chip.region_kernels : 1;
  std::vector<Prefix> best(end - begin + 1);
  best[0].cost = 0;
  Group group;

  for (int64_t first = begin; first < end; ++first) {
    log_progress(
        [&] { return fmt::format("{} of {} kernels are mapped", first - begin, end - begin); });
    const double so_far = best[first - begin].cost;
    for (int64_t last = first; last < std::min(end, first + longest); ++last) {
      if (last > first && obstacle_to_joining(graph, first, last) != Obstacle::none) break;
      analyze(graph, first, last, group);
      Prefix& after = best[last + 1 - begin];
      const std::optional<Choice> choice = price(group, after.cost - so_far);
      if (!choice && last == first) return {best.begin(), best.begin() + (first - begin + 1)};
      if (!choice) break;
      if (so_far + choice->cost < after.cost)
        after = {so_far + choice->cost, first, choice->mapping};
    }
  }
  return best;
}

}  // namespace

double fused_cost(const Conditions& conditions, int64_t begin, int64_t end, MappingCache& memory) {
  const std::vector<Prefix> best =
      best_prefixes(conditions, begin, end, on_one_core(conditions, memory));
  return count_of(best) > end - begin ? best.back().cost : HUGE_VAL;
}

std::vector<FusedGroup> fuse(const Conditions& conditions, const Graph& source,
                             const GroupPricer& price) {
  const KernelGraph& graph = conditions.graph;
  const int64_t count = count_of(graph.kernels);
  const std::vector<Prefix> best = best_prefixes(conditions, 0, count, price);
  if (count_of(best) <= count) refuse(conditions, count_of(best) - 1, source);
  std::vector<FusedGroup> groups;
  for (int64_t end = count; end > 0; end = best[end].last_cut) {
    groups.push_back({{}, best[end].mapping});
    analyze(graph, best[end].last_cut, end - 1, groups.back().group);
  }
  std::reverse(groups.begin(), groups.end());
  return groups;
}

}  // namespace npusim::gpnpu
