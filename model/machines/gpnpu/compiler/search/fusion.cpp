#include "machines/gpnpu/compiler/search/fusion.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/log.hpp"
#include "io/text.hpp"
#include "machines/gpnpu/compiler/search/mapping_search.hpp"
#include "machines/reporting.hpp"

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
      Prefix& after = best[last + 1 - begin];
      // No region takes less than its launch.
      if (after.cost - so_far <= conditions.chip.launch_cycles) continue;
      analyze(graph, first, last, group);
      const std::optional<Choice> choice = price(group, after.cost - so_far);
      if (!choice && last == first) return {best.begin(), best.begin() + (first - begin + 1)};
      if (!choice) break;
      if (so_far + choice->cost < after.cost)
        after = {so_far + choice->cost, first, choice->mapping};
    }
  }
  return best;
}

std::string grid_text(const Grid& grid) {
  if (grid.is_list()) return "a list of " + counted(grid.width, "position");
  return fmt::format("{} of {}x{}", counted(grid.images, "map"), grid.height, grid.width);
}

}  // namespace

double fused_cost(const Conditions& conditions, int64_t begin, int64_t end, MappingCache& memory) {
  const std::vector<Prefix> best = best_prefixes(
      conditions, begin, end,
      [&](const Group& group, double limit) { return memory.choose(conditions, group, limit); });
  return count_of(best) > end - begin ? best.back().cost : HUGE_VAL;
}

std::vector<FusedGroup> fuse(const Conditions& conditions, const Graph& source,
                             const ForcedRegions& forced, const GroupPricer& price) {
  const KernelGraph& graph = conditions.graph;
  const int64_t count = count_of(graph.kernels);
  std::vector<FusedGroup> groups;
  groups.reserve(count);
  for (int64_t begin = 0, end = 0; begin < count; begin = end) {
    end = forced.next_cut(begin, count);
    if (forced.region_at(begin) != nullptr) {
      analyze(graph, begin, end - 1, groups.emplace_back().group);
      continue;
    }
    const std::vector<Prefix> best = best_prefixes(conditions, begin, end, price);
    if (count_of(best) <= end - begin) refuse(conditions, begin + count_of(best) - 1, source);
    const int64_t earlier = count_of(groups);
    for (int64_t cut = end; cut > begin; cut = best[cut - begin].last_cut) {
      groups.push_back({{}, best[cut - begin].mapping});
      analyze(graph, best[cut - begin].last_cut, cut - 1, groups.back().group);
    }
    std::reverse(groups.begin() + earlier, groups.end());
  }
  return groups;
}

std::string kernel_name(const Kernel& kernel, const Graph& source) {
  const std::vector<NodeId>& nodes = kernel.owners.empty() ? kernel.nodes : kernel.owners;
  return nodes.empty() ? "the copy of an output" : quote(leading_name(source, nodes));
}

std::string describe_obstacle(const KernelGraph& graph, const Graph& source, int64_t first,
                              int64_t next) {
  const Kernel& lead = graph.kernels[first];
  const Kernel& joiner = graph.kernels[next];
  const std::string name = kernel_name(joiner, source);
  switch (obstacle_to_joining(graph, first, next)) {
    case Obstacle::hand_written:
      return fmt::format(
          "the hand-written {} kernel takes its operands from the OCM and leaves its results there",
          lead.hand_written.empty() ? joiner.hand_written : lead.hand_written);
    case Obstacle::recurrence:
      return "a recurrent layer's loop over time is a region of its own";
    case Obstacle::branch:
      return "one of the two runs in slices of its batch, to fit the OCM";
    case Obstacle::grid:
      return fmt::format("{} works on {}, and {} on {}", kernel_name(lead, source),
                         grid_text(lead.grid), name, grid_text(joiner.grid));
    case Obstacle::arrangement:
      return name +
             " needs a result in another arrangement across the PEs, which only the DMA can make";
    case Obstacle::none:
      break;
  }
  return "";
}

}  // namespace npusim::gpnpu
