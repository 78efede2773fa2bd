#include "machines/gpnpu/compiler/search/plan.hpp"

#include <map>
#include <set>

#include "machines/gpnpu/compiler/cost/plan_estimate.hpp"
#include "machines/gpnpu/compiler/multicore/split_search.hpp"
#include "machines/gpnpu/compiler/search/branch_slicing.hpp"
#include "machines/gpnpu/compiler/search/lowerings.hpp"

namespace npusim::gpnpu {
namespace {

/// Estimates err by a few percent, so a plan must gain more than that to be sure to win.
constexpr double kSureGain = 0.1;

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
      held[result.piece] = split.stretch_of(0).length();
    for (const Need& need : cutter.needs_of(cutter.cut(group, split), split)) {
      if (holder_of(graph.pieces[need.piece]) < group.first) continue;
      for (int64_t rank = 0; rank < split.ways; ++rank)
        held[need.piece] = std::max(held[need.piece], need.of(split, rank).length());
    }
  }
  return held;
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
    int left = link == 0 ? 3 : 1;
    for (const auto& [cost, index] : by_cost) {
      if (left-- > 0 && cost * (1 - kSureGain) <= by_cost.begin()->first) chosen.insert(index);
    }
  }
  std::vector<Plan> best;
  best.reserve(chosen.size());
  for (const size_t index : chosen) best.push_back(std::move(plans[index]));
  return best;
}

/// Tries divisions of the batch and of the OCM until one keeps everything on the chip.
class Planner {
 public:
  Planner(const Workload& workload, const Parameters& chip, int64_t cores,
          std::shared_ptr<const KernelGraph> kernels, bool packs, MappingCache& memory)
      : workload_(workload),
        chip_(chip),
        cores_(cores),
        memory_(memory),
        kernels_(std::move(kernels)),
        packs_(packs) {
    for (const Kernel& kernel : kernels_->kernels) weights_ += kernel.weights + Bytes(2);
  }

  /// Adds the cheapest plan. Traffic that the OCM forces is the hardest to estimate, so where there
  /// is some, and a trial run is quick, the next cheapest follow. On several cores, it adds the
  /// best split plans.
  void add_best(std::vector<Plan>& plans) {
    for (const int64_t frames : frame_choices(workload_)) {
      if (divide_ocm(frames)) break;
    }
    for (Plan& plan : split_) plans.push_back(std::move(plan));
    if (cores_ > 1) return;
    constexpr int64_t most_steps_of_a_trial = 5000;
    const Plan& best = by_cost_.begin()->second;
    double steps = 0;
    for (const Region& region : best.regions)
      steps += real(region.loops.steps()) * real(region.branch.slices);
    const bool alone = is_ideal(best) || steps * real(workload_.copies / best.conditions.frames) >
                                             most_steps_of_a_trial;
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

  Bytes tensor_room(Bytes weight_room) const {
    return chip_.working_ocm() - ring_budget(chip_) - weight_room;
  }

  /// Gives tensors more and more of the OCM. True once a plan is ideal.
  bool divide_ocm(int64_t frames) {
    Bytes tried;
    for (const int64_t divisor : {2, 4, 8}) {
      const Bytes weight_room = std::min(weights_, chip_.working_ocm() / divisor);
      if (weight_room == std::exchange(tried, weight_room) && divisor > 2) continue;
      const Verdict verdict = try_plans(kernels_, frames, weight_room);
      if (verdict.ideal) return true;
      if (verdict.complete) break;
      if (frames > 1 || cores_ > 1) continue;
      if (auto sliced = with_sliced_branches(*kernels_, workload_.graph, tensor_room(weight_room)))
        try_plans(std::make_shared<KernelGraph>(std::move(*sliced)), frames, weight_room);
    }
    return false;
  }

  Verdict try_plans(const std::shared_ptr<const KernelGraph>& kernels, int64_t frames,
                    Bytes weight_room) {
    Verdict verdict;
    for (const bool ddr_hides : {false, true}) {
      std::vector<Plan> plans =
          make_plans({kernels, {chip_, *kernels, packs_, frames, weight_room, {}, ddr_hides}});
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
    constexpr size_t most_kept = 4;
    const double cost = plan.cost;
    by_cost_.try_emplace(cost, std::move(plan));
    if (by_cost_.size() > most_kept) by_cost_.erase(std::prev(by_cost_.end()));
  }

  std::vector<Plan> make_plans(Plan blank) const {
    Conditions& conditions = blank.conditions;
    conditions.guess_places(tensor_room(conditions.weight_room) * cores_);
    const Graph& source = workload_.graph;
    std::vector<std::vector<FusedGroup>> choices;
    if (cores_ > 1) {
      choices = fuse_and_split(conditions, cores_, source, memory_);
    } else {
      choices.push_back(fuse(conditions, source, on_one_core(conditions, memory_)));
    }
    std::vector<Plan> plans;
    for (std::vector<FusedGroup>& groups : choices) {
      plans.emplace_back(blank).groups = std::move(groups);
      place_and_price(plans.back());
    }
    return plans;
  }

  void place_and_price(Plan& plan) const {
    Conditions& conditions = plan.conditions;
    build_regions(plan);
    plan.placement = place_tensors(conditions, plan.regions, held_shares(plan),
                                   tensor_room(conditions.weight_room));

    // Choose the mappings again, now that the places are known and the weights have all that is
    // left.
    for (size_t piece = 0; piece < conditions.in_ddr.size(); ++piece)
      conditions.in_ddr[piece] = !plan.placement.spans[piece];
    conditions.weight_room = chip_.working_ocm() - ring_budget(chip_) - plan.placement.high_water;

    ShareCutter cutter(conditions);
    for (FusedGroup& fused : plan.groups) {
      const Share share = cutter.cut(fused.group, fused.split);
      if (const auto choice = memory_.choose(share.conditions, share.group))
        fused.mapping = choice->mapping;
    }
    build_regions(plan);
    estimate_costs(plan, workload_.copies / conditions.frames);
  }

  const Workload& workload_;
  const Parameters& chip_;
  int64_t cores_;
  MappingCache& memory_;
  std::shared_ptr<const KernelGraph> kernels_;
  bool packs_;
  Bytes weights_;
  std::map<double, Plan> by_cost_;
  std::vector<Plan> split_;
};

/// The cheapest plan, and those that it does not beat by the share `sure_gain`.
std::vector<Plan> finalists_among(std::vector<Plan> plans, double sure_gain) {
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

}  // namespace

std::vector<Plan> best_plans(const Workload& workload, const Parameters& chip, int64_t cores) {
  MappingCache memory;
  std::vector<std::shared_ptr<const KernelGraph>> forms;
  for (KernelGraph& form : promising_lowerings(workload, chip, memory))
    forms.push_back(std::make_shared<const KernelGraph>(std::move(form)));
  const auto plans_on = [&](int64_t team) {
    std::vector<Plan> plans;
    for (const auto& kernels : forms) {
      Planner(workload, chip, team, kernels, false, memory).add_best(plans);
      if (chip.packing) Planner(workload, chip, team, kernels, true, memory).add_best(plans);
    }
    return plans;
  };
  std::vector<Plan> finalists = finalists_among(plans_on(1), kSureGain);
  if (cores == 1) return finalists;
  std::vector<int64_t> teams{cores};
  // Maps and channels often divide better by a power of two.
  if (const int64_t fewer = power_of_two_below(cores); 2 * fewer != cores) teams.push_back(fewer);
  for (const int64_t team : teams) {
    for (Plan& plan : best_for_reference_links(plans_on(team)))
      finalists.push_back(std::move(plan));
  }
  // Sort the plans but drop none, so that the set of finalists does not depend on the chip's link.
  return finalists_among(std::move(finalists), 1);
}

}  // namespace npusim::gpnpu
