#include "machines/gpnpu/compiler/cost/plan_estimate.hpp"

#include "machines/gpnpu/compiler/cost/weight_prefetch.hpp"
#include "machines/gpnpu/compiler/multicore/link_traffic.hpp"

namespace npusim::gpnpu {
namespace {

/// Of each region, when it fetches its weights.
std::vector<double> first_runs(const Plan& plan, const std::vector<Estimate>& estimates) {
  WeightPrefetch prefetch(plan.conditions);
  return mapped(estimates, [&](const Estimate& guess) { return prefetch.pass(guess); });
}

double total_of(const Plan& plan, const std::vector<Estimate>& estimates, int64_t repeats) {
  const std::vector<double> firsts = first_runs(plan, estimates);
  double first_run = 0;
  double later_run = 0;
  Bytes weights;
  for (size_t i = 0; i < estimates.size(); ++i) {
    const Region& region = plan.regions[i];
    const Estimate& guess = estimates[i];
    const double slices =
        (guess.with_weights_there() + guess.hidden_traffic()) * real(region.branch.slices);
    first_run += slices + (firsts[i] - guess.with_weights_there()) * real(region.weight_fetches());
    later_run += slices;
    weights += region.fetched_weights();
  }
  if (weights > plan.conditions.weight_room) return first_run * real(repeats);
  return (plan.conditions.chip.resident_weights ? later_run : first_run) +
         later_run * real(repeats - 1);
}

/// Without the link.
std::vector<Estimate> estimates_of(const Plan& plan) {
  ShareCutter cutter(plan.conditions);
  std::vector<Estimate> estimates;
  estimates.reserve(plan.groups.size());
  for (size_t i = 0; i < plan.groups.size(); ++i) {
    const Share share = cutter.cut(plan.groups[i].group, plan.groups[i].split);
    estimates.push_back(estimate(share.conditions, plan.regions[i]));
  }
  return estimates;
}

std::vector<Estimate> with_link(std::vector<Estimate> estimates, const std::vector<LinkUse>& uses,
                                const Plan& plan, LinkSpeed link) {
  std::vector<const Split*> by_kernel;
  for (size_t i = 0; i < uses.size(); ++i) {
    estimates[i].on_chip = uses[i].cycles_with(estimates[i].on_chip, link,
                                               [&](int64_t kernel) { return *by_kernel[kernel]; });
    by_kernel.resize(plan.groups[i].group.last + 1, &plan.groups[i].split);
  }
  // A job ends with a barrier.
  estimates.back().on_chip += link.latency;
  return estimates;
}

}  // namespace

void estimate_costs(Plan& plan, int64_t repeats) {
  const std::vector<Estimate> estimates = estimates_of(plan);
  if (!plan.is_split()) {
    plan.cost = plan.cost_of(total_of(plan, estimates, repeats));
    return;
  }
  ShareCutter cutter(plan.conditions);
  std::vector<LinkUse> uses;
  for (size_t i = 0; i < plan.groups.size(); ++i) {
    const Split& split = plan.groups[i].split;
    uses.emplace_back(cutter, cutter.cut(plan.groups[i].group, split), split, plan.regions[i]);
  }
  const auto cost_with = [&](LinkSpeed link) {
    return plan.cost_of(total_of(plan, with_link(estimates, uses, plan, link), repeats));
  };
  plan.cost = cost_with(LinkSpeed::of(plan.conditions.chip));
  plan.reference_costs = mapped(kReferenceLinks, cost_with);
}

std::vector<double> estimated_region_cycles(const Plan& plan) {
  return first_runs(plan, estimates_of(plan));
}

bool needs_a_trial_of_its_weights(const Plan& plan) {
  Bytes all;
  for (const Region& region : plan.regions) all += region.weights;
  if (all > thresholds::kMostWeightsOfASmallGraph) return false;
  return any_of(plan.regions, [&](const Region& region) {
    const auto has_weights = [](const Stage& stage) { return !stage.weights.zero(); };
    return region.weights > plan.conditions.weight_room &&
           std::count_if(region.stages.begin(), region.stages.end(), has_weights) > 1;
  });
}

}  // namespace npusim::gpnpu
