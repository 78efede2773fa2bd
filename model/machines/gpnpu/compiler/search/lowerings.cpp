#include "machines/gpnpu/compiler/search/lowerings.hpp"

#include <map>
#include <set>

#include "core/recent_values.hpp"
#include "io/text.hpp"
#include "machines/gpnpu/compiler/cost/thresholds.hpp"
#include "machines/gpnpu/compiler/lower/lower.hpp"
#include "machines/gpnpu/compiler/memory/shared_weights.hpp"
#include "machines/gpnpu/compiler/search/attention_forms.hpp"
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
  Conditions conditions{
      chip, graph, chip.packing, 1, chip.working_ocm() / thresholds::kComparedWeightDivisor, {}};
  conditions.guess_places(chip.working_ocm() / thresholds::kComparedTensorDivisor);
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

/// For each attention that a mapping file touches, whether it runs as separate operators. It is one
/// kernel where a region names both its products and no other work.
std::map<int64_t, bool> forced_separate(const ForcedMapping& forced, const Attentions& attentions,
                                        const KernelGraph& joined, const Graph& source) {
  std::map<int64_t, bool> separate;
  if (const auto listed = forced.plan().separate) {
    for (const auto& [node, attention] : attentions) separate[attention] = false;
    for (const auto& [node, place] : *listed) {
      if (attentions.count(node) == 0)
        refuse_forced(place, quote(source.node(node).name) +
                                 " is in no attention that can run both as one kernel and as "
                                 "separate operators");
      separate[attentions.at(node)] = true;
    }
    return separate;
  }
  if (forced.empty()) return separate;
  const KernelFinder finder(joined, source);
  for (const ForcedRegion& region : forced.regions) {
    const std::vector<NodeId> nodes = region.nodes();
    const KernelRange range = finder.range_of(nodes);
    const auto is_named_if_needed = [&](NodeId node) {
      return !source.node(node).is(Family::matrix_product) || contains(nodes, node);
    };
    for (const NodeId node : nodes) {
      if (attentions.count(node) == 0) continue;
      const int64_t attention = attentions.at(node);
      separate[attention] = separate[attention] || range.first != range.last ||
                            !all_of(joined.kernels[attention].owners, is_named_if_needed);
    }
  }
  for (const NamedOperator& cut : forced.cut_after) {
    const auto found = attentions.find(cut.node);
    if (found != attentions.end() && cut.node != joined.kernels[found->second].owners.back())
      separate[found->second] = true;
  }
  return separate;
}

std::vector<Lowering> forms_of_attention(const Workload& workload,
                                         std::optional<Patterns>& patterns, const Parameters& chip,
                                         bool refetches, const std::set<TensorId>& shared,
                                         const ForcedMapping& forced, MappingCache& memory) {
  // Designs of a sweep that differ only outside their cores have the same kernels.
  thread_local RecentValues<CacheKey, KernelGraph, CacheKey::Hash> earlier(
      thresholds::kMostRememberedLowerings);
  std::set<NodeId> unfit;
  const auto lowered = [&](const std::set<NodeId>& separate) {
    std::set<NodeId> apart = separate;
    apart.insert(unfit.begin(), unfit.end());
    const std::set<TensorId> held = refetches ? std::set<TensorId>() : shared;
    const auto lower_anew = [&] {
      if (!patterns) patterns.emplace(workload.graph);
      KernelGraph kernels = lower(workload.graph, *patterns, chip, apart, held);
      kernels.refetches_shared_weights = refetches;
      return kernels;
    };
    return Lowering{separate,
                    earlier.value_of(key_of_lowering(workload.graph, chip, apart, held, refetches),
                                     lower_anew)};
  };
  Lowering all_joined = lowered({});
  unfit = unfit_attentions(*all_joined.kernels, chip);
  if (!unfit.empty()) all_joined = lowered({});
  const Attentions attentions = attentions_in(*all_joined.kernels);
  const std::map<int64_t, bool> decided =
      forced_separate(forced, attentions, *all_joined.kernels, workload.graph);
  if (attentions.empty()) return {all_joined};

  std::set<NodeId> all;
  for (const auto& [node, attention] : attentions) all.insert(node);
  const Lowering all_apart = lowered(all);
  std::map<int64_t, double> joined = costs_of(attentions, *all_joined.kernels, chip, memory);
  std::map<int64_t, double> apart = costs_of(attentions, *all_apart.kernels, chip, memory);
  std::set<NodeId> surely_apart;
  std::set<NodeId> perhaps_apart;
  for (const auto& [node, attention] : attentions) {
    bool surely =
        apart[attention] * thresholds::kSurelySeparate < joined[attention] && workload.copies == 1;
    bool perhaps = apart[attention] < thresholds::kPerhapsSeparate * joined[attention];
    if (decided.count(attention) > 0) surely = perhaps = decided.at(attention);
    if (surely) surely_apart.insert(node);
    if (perhaps) perhaps_apart.insert(node);
  }
  const std::set<NodeId> on_lists =
      decided.empty() ? attentions_that_inherit_a_map(*all_joined.kernels, *all_apart.kernels)
                      : std::set<NodeId>();
  std::vector<Lowering> forms;
  if (surely_apart.empty()) forms.push_back(all_joined);
  for (const std::set<NodeId>& nodes : std::set{surely_apart, perhaps_apart, on_lists}) {
    if (!nodes.empty() && nodes != all) forms.push_back(lowered(nodes));
  }
  if (perhaps_apart == all) forms.push_back(all_apart);
  return forms;
}

}  // namespace

std::vector<Lowering> promising_lowerings(const Workload& workload, const Parameters& chip,
                                          const ForcedMapping& forced, MappingCache& memory) {
  std::optional<Patterns> patterns;
  const std::set<TensorId> shared = shared_weights(workload.graph, chip);
  // Held weights are not fetched ahead, and take room from other tensors.
  std::vector<Lowering> forms;
  for (const bool refetches : {false, true}) {
    if (shared.empty() ? refetches : forced.plan().refetches == !refetches) continue;
    append(forms, forms_of_attention(workload, patterns, chip, refetches, shared, forced, memory));
  }
  return forms;
}

}  // namespace npusim::gpnpu
