#include "machines/gpnpu/compiler/search/plan.hpp"

#include <map>
#include <set>

#include "core/errors.hpp"
#include "machines/gpnpu/compiler/cost/plan_estimate.hpp"
#include "machines/gpnpu/compiler/ir/mapping_values.hpp"
#include "machines/gpnpu/compiler/multicore/split_search.hpp"
#include "machines/gpnpu/compiler/multicore/team_sizes.hpp"
#include "machines/gpnpu/compiler/search/branch_slicing.hpp"
#include "machines/gpnpu/compiler/search/forced_choice.hpp"
#include "machines/gpnpu/compiler/search/forced_plan.hpp"
#include "machines/gpnpu/compiler/search/mapping_in_order.hpp"

namespace npusim::gpnpu {
namespace {

/// Nothing goes through DDR more often than it must.
bool is_ideal(const Plan& plan) {
  return plan.placement.complete && !any_of(plan.regions, [](const Region& region) {
           return region.weight_source == WeightSource::fetched_per_tile;
         });
}

void build_regions(Plan& plan) {
  plan.regions.resize(plan.groups.size());
  ShareCutter cutter(plan.conditions);
  for (size_t i = 0; i < plan.groups.size(); ++i) {
    const Share share = cutter.cut(plan.groups[i].group, plan.groups[i].split);
    build_region(share.conditions, share.group, plan.groups[i].mapping, plan.regions[i]);
  }
  hold_branch_weights(plan.regions, plan.conditions.weight_room);
}

/// Of each piece, the most that one core's OCM holds.
std::vector<double> held_shares(const Plan& plan) {
  const KernelGraph& graph = plan.conditions.graph;
  std::vector<double> held(graph.pieces.size(), plan.is_split() ? 0 : 1);
  if (!plan.is_split()) return held;
  ShareCutter cutter(plan.conditions);
  for (const auto& [group, mapping, split] : plan.groups) {
    for (const Group::Result& result : group.results)
      held[result.piece] = split.interval_of(0).length();
    for (const Need& need : cutter.needs_of(cutter.cut(group, split), split)) {
      if (holder_of(graph.pieces[need.piece]) < group.first) continue;
      for (int64_t rank = 0; rank < split.ways; ++rank)
        held[need.piece] = std::max(held[need.piece], need.of(split, rank).length());
    }
  }
  return held;
}

Bytes tensor_room(const Parameters& chip, Bytes weight_room) {
  return chip.working_ocm() - ring_budget(chip) - weight_room;
}

/// Sets the conditions under which the first mappings are chosen.
void guess_conditions(Plan& plan) {
  Conditions& conditions = plan.conditions;
  conditions.weight_room = plan.origin.weight_room;
  conditions.guess_places(tensor_room(conditions.chip, conditions.weight_room) * plan.origin.cores);
}

void place_tensors_of(Plan& plan) {
  build_regions(plan);
  plan.placement = place_tensors(plan.conditions, plan.regions, held_shares(plan),
                                 tensor_room(plan.conditions.chip, plan.conditions.weight_room));
}

/// Divisors of the batch, falling, each at most half the one before.
std::vector<int64_t> frame_choices(const Workload& workload) {
  std::vector<int64_t> choices{workload.copies};
  for (int64_t frames = workload.copies / 2; frames > 0; --frames) {
    if (workload.copies % frames == 0 && 2 * frames <= choices.back()) choices.push_back(frames);
  }
  return choices;
}

/// The cheapest plan for each reference link, and for the fastest link up to two close runners-up.
std::vector<Plan> best_for_reference_links(std::vector<Plan> plans) {
  if (plans.empty()) return plans;
  std::set<size_t> chosen;
  for (size_t link = 0; link < plans[0].reference_costs.size(); ++link) {
    std::map<double, size_t> by_cost;
    for (size_t i = 0; i < plans.size(); ++i)
      by_cost.try_emplace(plans[i].reference_costs[link], i);
    int left = link == 0 ? thresholds::kSplitFinalists : 1;
    for (const auto& [cost, index] : by_cost) {
      if (left-- > 0 && cost * (1 - thresholds::kSureGain) <= by_cost.begin()->first)
        chosen.insert(index);
    }
  }
  std::vector<Plan> best;
  best.reserve(chosen.size());
  for (const size_t index : chosen) best.push_back(std::move(plans[index]));
  return best;
}

/// What all the planners of one job share.
struct PlanSearch {
  const Workload& workload;
  const Parameters& chip;
  const ForcedMapping& forced;
  MappingCache& memory;
  ForcedPlan fixed = forced.plan();
  /// Why the first plan that could not follow the mapping file failed. Another may yet follow it.
  std::optional<Diagnostic> refusal = {};
};

/// Tries divisions of the batch and of the OCM until one keeps everything on the chip.
class Planner {
 public:
  Planner(PlanSearch& search, int64_t cores, const Lowering& lowering, bool packs)
      : search_(search),
        workload_(search.workload),
        chip_(search.chip),
        fixed_(search.fixed),
        cores_(cores),
        memory_(search.memory),
        separate_(lowering.separate),
        kernels_(lowering.kernels),
        packs_(packs) {
    for (const Kernel& kernel : kernels_->kernels) weights_ += kernel.weights + Bytes(2);
  }

  /// Adds the cheapest plan. Traffic that the OCM forces is the hardest to estimate, so where there
  /// is some, and a trial run is quick, the next cheapest follow. On several cores, it adds the
  /// best split plans.
  void add_best(std::vector<Plan>& plans) {
    for (const int64_t frames :
         fixed_.frames ? std::vector{*fixed_.frames} : frame_choices(workload_)) {
      if (divide_ocm(frames)) break;
    }
    for (Plan& plan : split_) plans.push_back(std::move(plan));
    if (by_cost_.empty()) return;
    const Plan& best = by_cost_.begin()->second;
    double steps = 0;
    for (const Region& region : best.regions)
      steps += real(region.loops.steps()) * real(region.branch.slices);
    const bool alone =
        (is_ideal(best) && !needs_a_trial_of_its_weights(best)) ||
        steps * real(workload_.copies / best.conditions.frames) > thresholds::kMostStepsOfATrial;
    for (auto& [cost, plan] : by_cost_) {
      plans.push_back(std::move(plan));
      if (alone) break;
    }
  }

 private:
  struct Verdict {
    bool ideal = true;
    bool complete = true;
  };

  std::vector<Bytes> weight_rooms() const {
    if (fixed_.weight_room) return {*fixed_.weight_room};
    std::vector<Bytes> rooms;
    for (const int64_t divisor : thresholds::kWeightRoomDivisors)
      append_once(rooms, std::min(weights_, chip_.working_ocm() / divisor));
    return rooms;
  }

  /// Gives tensors more and more of the OCM. True once a plan is ideal.
  bool divide_ocm(int64_t frames) {
    for (const Bytes weight_room : weight_rooms()) {
      if (fixed_.sliced != true) {
        const Verdict verdict = try_plans(kernels_, frames, weight_room);
        if (verdict.ideal) return true;
        if (verdict.complete) break;
      }
      if (frames > 1 || cores_ > 1 || fixed_.sliced == false) continue;
      if (auto sliced =
              with_sliced_branches(*kernels_, workload_.graph, tensor_room(chip_, weight_room)))
        try_plans(std::make_shared<KernelGraph>(std::move(*sliced)), frames, weight_room);
    }
    return false;
  }

  Verdict try_plans(const std::shared_ptr<const KernelGraph>& kernels, int64_t frames,
                    Bytes weight_room) {
    Verdict verdict;
    for (const bool ddr_hides : {false, true}) {
      if (fixed_.ddr_hides == !ddr_hides) continue;
      std::vector<Plan> plans;
      try {
        plans = make_plans({kernels,
                            {chip_, *kernels, packs_, frames, weight_room, {}, ddr_hides},
                            {cores_, weight_room, kernels != kernels_, separate_}});
      } catch (const CannotRun& refusal) {
        if (search_.forced.empty()) throw;
        if (!search_.refusal) search_.refusal = refusal.diagnostic();
        return {false, false};
      }
      verdict = {verdict.ideal && is_ideal(plans[0]),
                 verdict.complete && plans[0].placement.complete};
      for (Plan& plan : plans) keep(std::move(plan));
      if (verdict.ideal && weight_room == weights_) break;
    }
    return verdict;
  }

  void keep(Plan plan) {
    if (cores_ > 1) {
      if (plan.is_split()) split_.push_back(std::move(plan));
      split_ = best_for_reference_links(std::move(split_));
      return;
    }
    const double cost = plan.cost;
    by_cost_.try_emplace(cost, std::move(plan));
    if (by_cost_.size() > thresholds::kFinalists) by_cost_.erase(std::prev(by_cost_.end()));
  }

  std::vector<Plan> make_plans(Plan blank) const {
    guess_conditions(blank);
    const Conditions& conditions = blank.conditions;
    const Graph& source = workload_.graph;
    const ForcedRegions forced(search_.forced, conditions.graph, source);
    std::vector<std::vector<FusedGroup>> choices;
    if (cores_ > 1) {
      choices = fuse_and_split(conditions, cores_, source, forced, memory_);
    } else {
      choices.push_back(fuse(conditions, source, forced, on_one_core(conditions, memory_)));
      ShareCutter cutter(conditions);
      for (FusedGroup& fused : choices[0]) {
        if (const ForcedRegion* region = forced.region_at(fused.group.first))
          fused.mapping = forced_choices(conditions, cutter, fused.group, 1, *region, memory_)[0]
                              .choice.mapping;
      }
    }
    std::vector<Plan> plans;
    for (std::vector<FusedGroup>& groups : choices) {
      plans.emplace_back(blank).groups = std::move(groups);
      place_and_price(plans.back(), forced);
    }
    return plans;
  }

  void place_and_price(Plan& plan, const ForcedRegions& forced) const {
    Conditions& conditions = plan.conditions;
    place_tensors_of(plan);
    plan.placed_as = mapped(plan.groups, [](const FusedGroup& fused) { return fused.mapping; });

    // Choose the mappings again, now that the places are known and the weights have all that is
    // left.
    for (size_t piece = 0; piece < conditions.in_ddr.size(); ++piece)
      conditions.in_ddr[piece] = !plan.placement.spans[piece];
    conditions.weight_room = chip_.working_ocm() - ring_budget(chip_) - plan.placement.high_water;

    ShareCutter cutter(conditions);
    InOrderMapper mapper(conditions, workload_.copies / conditions.frames, memory_);
    for (FusedGroup& fused : plan.groups) {
      const Share share = cutter.cut(fused.group, fused.split);
      if (const auto choice = mapper.choose_next(share)) fused.mapping = choice->mapping;
      const ForcedRegion* region = forced.region_at(fused.group.first);
      if (region != nullptr && !region->mapping.agrees_with(values_of(fused.mapping)))
        fused.mapping = forced_choice(share, region->mapping, region->place, memory_).mapping;
    }
    build_regions(plan);
    estimate_costs(plan, workload_.copies / conditions.frames);
  }

  PlanSearch& search_;
  const Workload& workload_;
  const Parameters& chip_;
  const ForcedPlan& fixed_;
  int64_t cores_;
  MappingCache& memory_;
  const std::set<NodeId>& separate_;
  std::shared_ptr<const KernelGraph> kernels_;
  bool packs_;
  Bytes weights_;
  std::map<double, Plan> by_cost_;
  std::vector<Plan> split_;
};

/// The cheapest plan, and those that it does not beat by the share `sure_gain`.
std::vector<Plan> finalists_among(std::vector<Plan> plans, double sure_gain) {
  if (plans.empty()) return plans;
  std::vector<size_t> order = sequence<size_t>(0, plans.size());
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return plans[a].cost < plans[b].cost; });
  const double least = plans[order[0]].cost;
  std::vector<Plan> finalists;
  for (const size_t index : order) {
    if (plans[index].cost * (1 - sure_gain) <= least) finalists.push_back(std::move(plans[index]));
  }
  return finalists;
}

/// The numbers of cores to plan for.
std::vector<int64_t> teams_to_plan(const PlanSearch& search) {
  if (search.fixed.cores) return {*search.fixed.cores};
  std::vector<int64_t> teams{1};
  append(teams, team_sizes(search.chip.cores_of_a_batch()));
  return teams;
}

}  // namespace

std::vector<Plan> best_plans(const Workload& workload, const Parameters& chip,
                             const std::vector<Lowering>& lowerings, const ForcedMapping& forced,
                             MappingCache& memory) {
  check_forced_plan(forced, workload, chip);
  PlanSearch search{workload, chip, forced, memory};
  std::vector<Plan> finalists;
  for (const int64_t team : teams_to_plan(search)) {
    if (team < fewest_cores_for(forced)) continue;
    std::vector<Plan> plans;
    for (const Lowering& lowering : lowerings) {
      if (search.fixed.packs != true) Planner(search, team, lowering, false).add_best(plans);
      if (search.fixed.packs != false && chip.packing)
        Planner(search, team, lowering, true).add_best(plans);
    }
    plans = team == 1 ? finalists_among(std::move(plans), thresholds::kSureGain)
                      : best_for_reference_links(std::move(plans));
    if (team > 1 && is_too_small_a_team(plans, finalists)) break;
    for (Plan& plan : plans) finalists.push_back(std::move(plan));
  }
  if (finalists.empty() && search.refusal) throw CannotRun(*search.refusal);
  if (finalists.empty())
    refuse_forced(search.fixed.place,
                  "this plan does not fit: it has 'sliced' where no branch needs slices, or "
                  "'cores' that its regions do not use",
                  "remove that key, and the search chooses");
  // Sort the plans but drop none, so that the set of finalists does not depend on the chip's link.
  return finalists_among(std::move(finalists), 1);
}

std::vector<Plan> best_plans(const Workload& workload, const Parameters& chip) {
  MappingCache memory;
  return best_plans(workload, chip, promising_lowerings(workload, chip, {}, memory), {}, memory);
}

bool is_placed_as_mapped(const Plan& plan) {
  Plan again = plan;
  guess_conditions(again);
  place_tensors_of(again);
  const auto& spans = plan.placement.spans;
  return std::equal(spans.begin(), spans.end(), again.placement.spans.begin(),
                    [](const std::optional<Span>& a, const std::optional<Span>& b) {
                      return a && b ? a->address == b->address : !a && !b;
                    });
}

}  // namespace npusim::gpnpu
