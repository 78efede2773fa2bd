#include "machines/gpnpu/compiler/search/lowerings.hpp"

#include <map>
#include <set>

#include "machines/gpnpu/compiler/lower/lower.hpp"
#include "machines/gpnpu/compiler/search/fusion.hpp"

namespace npusim::gpnpu {
namespace {

/// Each node of an attention, and the index of that attention's kernel.
using Attentions = std::map<NodeId, int64_t>;

Attentions attentions_in(const KernelGraph& graph) {
  Attentions attentions;
  for (int64_t index = 0; index < count_of(graph.kernels); ++index) {
    // A decoder's attention always stays one kernel. As separate operators, its cost would depend
    // on how the graph spells it, and it would skip no masked keys.
    const Kernel& kernel = graph.kernels[index];
    if (kernel.form != Kernel::Form::attention || kernel.attention.broadcasts_keys) continue;
    for (const NodeId node : graph.kernels[index].owners) attentions[node] = index;
  }
  return attentions;
}

/// The estimated cycles of each attention in this form of the graph, for one frame.
std::map<int64_t, double> costs_of(const Attentions& attentions, const KernelGraph& graph,
                                   const Parameters& chip, MappingCache& memory) {
  Conditions conditions{chip, graph, chip.packing, 1, chip.working_ocm() / 4, {}};
  conditions.guess_places(chip.working_ocm() / 2);
  const auto attention_of = [&](int64_t index) {
    const std::vector<NodeId>& owners = graph.kernels[index].owners;
    const auto found = owners.empty() ? attentions.end() : attentions.find(owners[0]);
    return found == attentions.end() ? kNoKernel : found->second;
  };
  std::map<int64_t, double> costs;
  for (int64_t first = 0, end = 0; first < count_of(graph.kernels); first = end) {
    const int64_t attention = attention_of(first);
    while (end < count_of(graph.kernels) && attention_of(end) == attention) ++end;
    if (attention != kNoKernel) costs[attention] += fused_cost(conditions, first, end, memory);
  }
  return costs;
}

}  // namespace

std::vector<KernelGraph> promising_lowerings(const Workload& workload, const Parameters& chip,
                                             MappingCache& memory) {
  const Patterns patterns(workload.graph);
  KernelGraph all_joined = lower(workload.graph, patterns, chip);
  const Attentions attentions = attentions_in(all_joined);
  std::set<NodeId> all;
  for (const auto& [node, attention] : attentions) all.insert(node);
  std::vector<KernelGraph> forms;
  if (all.empty()) {
    forms.push_back(std::move(all_joined));
    return forms;
  }

  KernelGraph all_apart = lower(workload.graph, patterns, chip, all);
  std::map<int64_t, double> joined = costs_of(attentions, all_joined, chip, memory);
  std::map<int64_t, double> apart = costs_of(attentions, all_apart, chip, memory);
  std::set<NodeId> surely_apart;
  std::set<NodeId> perhaps_apart;
  for (const auto& [node, attention] : attentions) {
    if (apart[attention] * 1.15 < joined[attention] && workload.copies == 1)
      surely_apart.insert(node);
    // Separate operators may fuse with their neighbours, which gains more than these costs show.
    if (apart[attention] < 2 * joined[attention]) perhaps_apart.insert(node);
  }
  if (surely_apart.empty()) forms.push_back(std::move(all_joined));
  for (const std::set<NodeId>& nodes : std::set{surely_apart, perhaps_apart}) {
    if (!nodes.empty() && nodes != all)
      forms.push_back(lower(workload.graph, patterns, chip, nodes));
  }
  if (perhaps_apart == all) forms.push_back(std::move(all_apart));
  return forms;
}

}  // namespace npusim::gpnpu
