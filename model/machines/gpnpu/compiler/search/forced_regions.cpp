#include "machines/gpnpu/compiler/search/forced_regions.hpp"

#include <set>

#include "core/errors.hpp"
#include "io/text.hpp"
#include "machines/gpnpu/compiler/search/fusion.hpp"

namespace npusim::gpnpu {
namespace {

KernelRange forced_range(const ForcedRegion& region, const KernelFinder& finder,
                         const KernelGraph& graph, const Graph& source) {
  if (!region.kernels) return finder.range_of(region.nodes());
  const auto& [from, skip, count] = *region.kernels;
  const int64_t first = finder.kernel_of(from.node) + skip;
  if (first + count > count_of(graph.kernels))
    refuse_forced(from.place, "'kernels' reaches past the last kernel");
  for (const NamedOperator& named : region.operators) {
    const int64_t kernel = finder.kernel_of(named.node);
    if (kernel < first || kernel >= first + count)
      refuse_forced(named.place,
                    quote(source.node(named.node).name) + " is not among the region's 'kernels'",
                    "remove 'kernels', and the operators alone decide");
  }
  return {first, first + count - 1};
}

void check_fuses(const ForcedRegion& region, KernelRange range, const KernelFinder& finder,
                 const KernelGraph& graph, const Graph& source) {
  std::set<NodeId> nodes;
  for (const NamedOperator& named : region.operators) nodes.insert(named.node);
  const auto is_named = [&](NodeId node) { return nodes.count(node) > 0; };
  const auto is_absorbed = [&](NodeId node) { return finder.is_absorbed(node); };
  for (int64_t index = range.first; index <= range.last; ++index) {
    const Kernel& kernel = graph.kernels[index];
    if (!any_of(kernel.nodes, is_named) && !any_of(kernel.owners, is_named) &&
        !all_of(kernel.nodes, is_absorbed))
      refuse_forced(region.place,
                    fmt::format("these operators cannot be fused, as {} runs among them",
                                kernel_name(kernel, source)),
                    "add it to the region, or end the region before it");
  }
  for (int64_t index = range.first + 1; index <= range.last; ++index) {
    const std::string obstacle = describe_obstacle(graph, source, range.first, index);
    if (!obstacle.empty())
      refuse_forced(region.place, fmt::format("{} cannot be fused with the operators before it: {}",
                                              kernel_name(graph.kernels[index], source), obstacle));
  }
}

}  // namespace

void refuse_forced(const std::string& place, std::string message, std::string advice) {
  throw CannotRun(Diagnostic{"cannot-run", std::move(message), "", std::move(advice)}.at(place));
}

KernelFinder::KernelFinder(const KernelGraph& graph, const Graph& source)
    : graph_(graph), kernels_(source.nodes().size()), absorbed_(source.nodes().size()) {
  for (int64_t index = 0; index < count_of(graph.kernels); ++index) {
    for (const NodeId node : graph.kernels[index].nodes) kernels_[node] = index;
  }
  for (const NodeId node : graph.absorbed) absorbed_[node] = true;
}

KernelRange KernelFinder::range_of(const std::vector<NodeId>& nodes) const {
  const bool none_works = all_of(nodes, [&](NodeId node) { return is_absorbed(node); });
  KernelRange range{count_of(graph_.kernels), 0};
  for (const NodeId node : nodes) {
    if (none_works || !is_absorbed(node))
      range = {std::min(range.first, kernel_of(node)), std::max(range.last, kernel_of(node))};
  }
  while (range.last + 1 < count_of(graph_.kernels) &&
         graph_.kernels[range.last + 1].nodes.empty() &&
         obstacle_to_joining(graph_, range.first, range.last + 1) == Obstacle::none)
    ++range.last;
  return range;
}

int64_t KernelFinder::end_of(NodeId node) const {
  int64_t index = kernel_of(node);
  // An operator without work is listed in the kernel that follows it.
  for (const NodeId listed : graph_.kernels[index].nodes) {
    if (!is_absorbed(listed)) break;
    if (listed == node) return index;
  }
  ++index;
  while (index < count_of(graph_.kernels) && contains(graph_.kernels[index].owners, node)) ++index;
  return index;
}

ForcedRegions::ForcedRegions(const ForcedMapping& forced, const KernelGraph& graph,
                             const Graph& source) {
  if (forced.empty()) return;
  const KernelFinder finder(graph, source);
  std::vector<const ForcedRegion*> holders(graph.kernels.size() + 1);
  for (const ForcedRegion& region : forced.regions) {
    const KernelRange range = forced_range(region, finder, graph, source);
    check_fuses(region, range, finder, graph, source);
    for (int64_t index = range.first; index <= range.last; ++index) {
      if (const ForcedRegion* other = std::exchange(holders[index], &region))
        refuse_forced(region.place,
                      fmt::format("the kernel of {} is already in the region at {}",
                                  kernel_name(graph.kernels[index], source), other->place),
                      "name an operator once, and in one region with those that share its kernel");
    }
    regions_[range.first] = &region;
    cuts_[range.first] = cuts_[range.last + 1] = region.place;
  }
  for (const auto& [node, place] : forced.cut_after) {
    const Kernel& kernel = graph.kernels[finder.kernel_of(node)];
    if (kernel.form == Kernel::Form::attention && contains(kernel.owners, node) &&
        node != kernel.owners.back())
      refuse_forced(place,
                    fmt::format("the cut after {} lies inside an attention that runs as one kernel",
                                quote(source.node(node).name)));
    const int64_t next = finder.end_of(node);
    if (holders[next] != nullptr && region_at(next) == nullptr)
      refuse_forced(place, fmt::format("the cut after {} lies inside the region at {}",
                                       quote(source.node(node).name), holders[next]->place));
    cuts_[next] = place;
  }
}

const ForcedRegion* ForcedRegions::region_at(int64_t kernel) const {
  const auto found = regions_.find(kernel);
  return found == regions_.end() ? nullptr : found->second;
}

std::string ForcedRegions::place_of_cut(int64_t kernel) const {
  const auto found = cuts_.find(kernel);
  return found == cuts_.end() ? "" : found->second;
}

int64_t ForcedRegions::next_cut(int64_t kernel, int64_t end) const {
  const auto found = cuts_.upper_bound(kernel);
  return found == cuts_.end() ? end : found->first;
}

}  // namespace npusim::gpnpu
