#include "machines/gpnpu/compiler/cost/plan_estimate.hpp"

#include "machines/gpnpu/compiler/multicore/link_traffic.hpp"

namespace npusim::gpnpu {
namespace {

/// DDR works beside the array, and fetches weights ahead in whatever time is left.
double total_of(const Plan& plan, const std::vector<Estimate>& estimates, int64_t repeats) {
  const Parameters& chip = plan.conditions.chip;
  const double most_ahead = ddr_cycles(plan.conditions.weight_room.real(), 0, chip);
  double first_run = 0;
  double later_run = 0;
  double ahead = 0;
  Bytes weights;
  for (size_t i = 0; i < estimates.size(); ++i) {
    const Region& region = plan.regions[i];
    const Estimate& guess = estimates[i];
    const double fetching = guess.ddr + guess.first_fetch;
    // The later tiles of the last pass still remain when the last weight has arrived.
    const Loops& loops = region.loops;
    const bool reuses = region.weight_source == WeightSource::fetched_once && fetching > ahead;
    const double tail =
        reuses ? guess.on_chip * ratio(loops.tiles - 1, loops.tiles * loops.passes) : 0;
    const double time =
        std::max({guess.on_chip, guess.ddr, guess.first_fetch - ahead + tail, fetching - ahead});
    ahead = std::min(ahead + time - fetching, most_ahead);
    const double with_weights_there = std::max(guess.on_chip, guess.ddr) + guess.hidden_traffic();
    const double fetches = real(region.weight_fetches());
    first_run += (time + guess.hidden_traffic()) * fetches +
                 with_weights_there * (real(region.branch.slices) - fetches);
    later_run += with_weights_there * real(region.branch.slices);
    weights += region.fetched_weights();
  }
  if (weights > plan.conditions.weight_room) return first_run * real(repeats);
  return (chip.resident_weights ? later_run : first_run) + later_run * real(repeats - 1);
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
  const bool is_split = plan.is_split();
  ShareCutter cutter(plan.conditions);
  std::vector<Estimate> estimates;
  std::vector<LinkUse> uses;
  for (size_t i = 0; i < plan.groups.size(); ++i) {
    const Share share = cutter.cut(plan.groups[i].group, plan.groups[i].split);
    estimates.push_back(estimate(share.conditions, plan.regions[i]));
    if (is_split) uses.emplace_back(cutter, share, plan.groups[i].split, plan.regions[i]);
  }
  if (!is_split) {
    plan.cost = plan.cost_of(total_of(plan, estimates, repeats));
    return;
  }
  const auto cost_with = [&](LinkSpeed link) {
    return plan.cost_of(total_of(plan, with_link(estimates, uses, plan, link), repeats));
  };
  plan.cost = cost_with(LinkSpeed::of(plan.conditions.chip));
  plan.reference_costs = mapped(kReferenceLinks, cost_with);
}

}  // namespace npusim::gpnpu
