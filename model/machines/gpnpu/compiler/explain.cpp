#include "machines/gpnpu/compiler/explain.hpp"

#include "core/errors.hpp"
#include "core/log.hpp"
#include "io/text.hpp"
#include "machines/gpnpu/compiler/dump.hpp"
#include "machines/gpnpu/compiler/ir/mapping_values.hpp"
#include "machines/gpnpu/compiler/regions/labels.hpp"
#include "machines/gpnpu/compiler/search/mapping_search.hpp"

namespace npusim::gpnpu {
namespace {

double cost_of(ShareCutter& cutter, const Group& group, const Split& split) {
  Region scratch;
  const Share share = cutter.cut(group, split);
  const std::optional<Choice> choice = choose_mapping(share.conditions, share.group, scratch);
  return choice ? choice->cost : HUGE_VAL;
}

Group group_of(const Conditions& conditions, int64_t first, int64_t last) {
  Group group;
  analyze(conditions.graph, first, last, group);
  return group;
}

std::string cycles_text(double cycles) { return with_commas(std::llround(cycles)); }

/// Why the first kernel of `after` is not part of `before`.
std::string reason_for_cut(const Conditions& conditions, const Graph& source,
                           const ForcedRegions& forced, const FusedGroup& earlier,
                           const FusedGroup& later) {
  const Group& before = earlier.group;
  const Group& after = later.group;
  const KernelGraph& graph = conditions.graph;
  const Kernel& lead = graph.kernels[before.first];
  const Kernel& next = graph.kernels[after.first];
  const std::string name = kernel_name(next, source);
  if (const std::string place = forced.place_of_cut(after.first); !place.empty())
    return place + " asks for this cut";
  if (!conditions.chip.fusion) return "compiler.fusion is off";
  if (std::string obstacle = describe_obstacle(graph, source, before.first, after.first);
      !obstacle.empty())
    return obstacle;
  if (after.first - before.first >= conditions.chip.region_kernels)
    return fmt::format("a region holds at most {} kernels (compiler.region_kernels)",
                       conditions.chip.region_kernels);
  if (!are_alike(earlier.split, later.split))
    return fmt::format("the region before it runs as {}, and that of {} as {}",
                       describe(earlier.split, lead), name, describe(later.split, next));
  const Split& split = earlier.split;
  const Group group = group_of(conditions, before.first, after.first);
  if (split.ways > 1 && !any_of(splits_of(conditions, group, split.ways),
                                [&](const Split& other) { return are_alike(other, split); }))
    return fmt::format("with {}, the region could not run as {}", name, describe(split, lead));
  ShareCutter cutter(conditions);
  const double joined = cost_of(cutter, group, split);
  if (std::isinf(joined)) {
    const Bytes needed = least_lrm(conditions, group);
    return needed > conditions.chip.lrm
               ? fmt::format("with {}, the region would need {} of LRM in each PE, and there is {}",
                             name, to_text(needed), to_text(conditions.chip.lrm))
               : fmt::format("with {}, the region's halos would leave no room in a tile", name);
  }
  const double rest =
      after.last > after.first
          ? cost_of(cutter, group_of(conditions, after.first + 1, after.last), later.split)
          : 0;
  return fmt::format(
      "{} could join the region before it, but the two regions are estimated at {} cycles that "
      "way, and at {} as they are",
      name, cycles_text(joined + rest),
      cycles_text(cost_of(cutter, before, split) + cost_of(cutter, after, later.split)));
}

/// The chosen split, and what each axis would cost before the link's share.
std::string reason_for_split(const Conditions& conditions, const FusedGroup& fused) {
  const Kernel& lead = conditions.graph.kernels[fused.group.first];
  std::vector<Split> splits = splits_of(conditions, fused.group, conditions.chip.cores);
  if (splits.empty()) return "one core, as no axis of the region can be cut";
  splits.emplace_back();
  ShareCutter cutter(conditions);
  const std::vector<std::string> costs = mapped(splits, [&](const Split& split) {
    const double cost = cost_of(cutter, fused.group, split);
    return fmt::format("{} {}", describe(split, lead),
                       std::isinf(cost) ? "does not fit" : cycles_text(cost));
  });
  return fmt::format("{}. Estimated cycles, before the waits for the link: {}",
                     describe(fused.split, lead), join(costs, "; "));
}

/// The region's own mapping and then the best others, up to `count` in all.
std::vector<Choice> with_runners_up(const Share& share, const Mapping& own, size_t count) {
  Region region;
  build_region(share.conditions, share.group, own, region);
  std::vector<Choice> choices{{own, estimate(share.conditions, region).cost(share.conditions)}};
  for (const Choice& choice : best_mappings(share.conditions, share.group, count)) {
    if (choices.size() < count && !values_of(own).agrees_with(values_of(choice.mapping)))
      choices.push_back(choice);
  }
  return choices;
}

Alternative in_words(const Share& share, const Choice& choice) {
  Region region;
  build_region(share.conditions, share.group, choice.mapping, region);
  const auto word = [](int64_t buffers) { return buffers > 1 ? "double" : "single"; };
  return {fmt::format("{}; {} load and {} store buffers",
                      describe(share.conditions, share.group, choice.mapping, region),
                      word(region.buffering.loads), word(region.buffering.stores)),
          choice.cost};
}

}  // namespace

void explain_region(const Plan& plan, const ForcedMapping& forced, const Graph& source, NodeId node,
                    Explanation& explanation) {
  const Conditions& conditions = plan.conditions;
  const std::vector<Kernel>& kernels = conditions.graph.kernels;
  const int64_t kernel = std::find_if(kernels.begin(), kernels.end(),
                                      [&](const Kernel& k) { return contains(k.nodes, node); }) -
                         kernels.begin();
  const auto fused = std::find_if(plan.groups.begin(), plan.groups.end(),
                                  [&](const FusedGroup& g) { return g.group.last >= kernel; });
  if (fused == plan.groups.end()) return;
  const ForcedRegions cuts(forced, conditions.graph, source);
  explanation.add("begins", "Begins because",
                  fused == plan.groups.begin()
                      ? "it is the first"
                      : reason_for_cut(conditions, source, cuts, fused[-1], *fused));
  explanation.add("ends", "Ends because",
                  fused + 1 == plan.groups.end()
                      ? "it is the last"
                      : reason_for_cut(conditions, source, cuts, *fused, fused[1]));
  constexpr size_t most_shown = 4;
  if (conditions.chip.cores_of_a_batch() > 1)
    explanation.add("split", "Split", reason_for_split(conditions, *fused));
  explanation.add("region", "As an entry", region_yaml(plan, *fused, source));
  ShareCutter cutter(conditions);
  for (const Choice& choice :
       with_runners_up(cutter.cut(fused->group, fused->split), fused->mapping, most_shown))
    explanation.mappings.push_back({mapping_yaml(plan, *fused, choice.mapping), choice.cost});
}

void log_mappings(const Plan& plan, const Graph& source) {
  if (!is_logged(Verbosity::decisions)) return;
  ShareCutter cutter(plan.conditions);
  for (const FusedGroup& fused : plan.groups) {
    const Share share = cutter.cut(fused.group, fused.split);
    const std::vector<Alternative> best =
        mapped(with_runners_up(share, fused.mapping, 2),
               [&](const Choice& choice) { return in_words(share, choice); });
    log_decision(
        "mapping of " + kernel_name(plan.conditions.graph.kernels[fused.group.first], source),
        best.at(0), best.size() > 1 ? std::optional(best[1]) : std::nullopt);
  }
}

std::string describe(const Plan& plan) {
  const int64_t split = std::count_if(plan.groups.begin(), plan.groups.end(),
                                      [](const FusedGroup& fused) { return fused.split.ways > 1; });
  return fmt::format(
      "{}, {}{}, {} at a time, {} of the OCM for weights",
      plan.conditions.packs ? "packed" : "plain tiling", counted(count_of(plan.regions), "region"),
      split > 0 ? fmt::format(" of which {} split", with_commas(split)) : "",
      counted(plan.conditions.frames, "frame"), to_text(plan.conditions.weight_room));
}

}  // namespace npusim::gpnpu
