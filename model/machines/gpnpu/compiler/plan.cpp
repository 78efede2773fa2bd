#include "machines/gpnpu/compiler/plan.hpp"

#include <map>

#include "machines/gpnpu/compiler/branch_slicing.hpp"
#include "machines/gpnpu/compiler/lowerings.hpp"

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
  for (size_t i = 0; i < plan.groups.size(); ++i)
    build_region(plan.conditions, plan.groups[i].group, plan.groups[i].mapping, plan.regions[i]);
  hold_branch_weights(plan.regions, plan.conditions.weight_room);
}

/// DDR works beside the array, and fetches weights ahead in whatever time is left.
double estimate_plan(const Plan& plan, int64_t repeats) {
  const Parameters& chip = plan.conditions.chip;
  const double most_ahead = ddr_cycles(plan.conditions.weight_room.real(), 0, chip);
  double first_run = 0;
  double later_run = 0;
  double ahead = 0;
  Bytes weights;
  for (const Region& region : plan.regions) {
    const Estimate guess = estimate(plan.conditions, region);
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

/// Divisors of the batch, falling, each at most half the one before.
std::vector<int64_t> frame_choices(const Workload& workload) {
  std::vector<int64_t> choices{workload.copies};
  for (int64_t frames = workload.copies / 2; frames > 0; --frames) {
    if (workload.copies % frames == 0 && 2 * frames <= choices.back()) choices.push_back(frames);
  }
  return choices;
}

/// Tries divisions of the batch and of the OCM until one keeps everything on the chip.
class Planner {
 public:
  Planner(const Workload& workload, const Parameters& chip,
          std::shared_ptr<const KernelGraph> kernels, bool packs, MappingMemory& memory)
      : workload_(workload),
        chip_(chip),
        memory_(memory),
        kernels_(std::move(kernels)),
        packs_(packs) {
    for (const Kernel& kernel : kernels_->kernels) weights_ += kernel.weights + Bytes(2);
  }

  /// Adds the cheapest plan. Traffic that the OCM forces is the hardest to estimate, so where there
  /// is some, and a trial run is quick, the next cheapest follow.
  void add_best(std::vector<Plan>& plans) {
    for (const int64_t frames : frame_choices(workload_)) {
      if (divide_ocm(frames)) break;
    }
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
    return chip_.ocm - ring_budget(chip_) - weight_room;
  }

  /// Gives tensors more and more of the OCM. True once a plan is ideal.
  bool divide_ocm(int64_t frames) {
    Bytes tried;
    for (const int64_t divisor : {2, 4, 8}) {
      const Bytes weight_room = std::min(weights_, chip_.ocm / divisor);
      if (weight_room == std::exchange(tried, weight_room) && divisor > 2) continue;
      const Verdict verdict = try_plans(kernels_, frames, weight_room);
      if (verdict.ideal) return true;
      if (verdict.complete) break;
      if (frames > 1) continue;
      if (auto sliced = with_sliced_branches(*kernels_, workload_.graph, tensor_room(weight_room)))
        try_plans(std::make_shared<KernelGraph>(std::move(*sliced)), frames, weight_room);
    }
    return false;
  }

  Verdict try_plans(const std::shared_ptr<const KernelGraph>& kernels, int64_t frames,
                    Bytes weight_room) {
    Verdict verdict;
    for (const bool ddr_hides : {false, true}) {
      Plan plan =
          make_plan({kernels, {chip_, *kernels, packs_, frames, weight_room, {}, ddr_hides}});
      verdict = {verdict.ideal && is_ideal(plan), verdict.complete && plan.placement.complete};
      const double cost = plan.cost;
      by_cost_.try_emplace(cost, std::move(plan));
      if (by_cost_.size() > kMostKept) by_cost_.erase(std::prev(by_cost_.end()));
      if (verdict.ideal && weight_room == weights_) break;
    }
    return verdict;
  }

  Plan make_plan(Plan plan) const {
    Conditions& conditions = plan.conditions;
    const Bytes room = tensor_room(conditions.weight_room);
    conditions.guess_places(room);
    plan.groups = fuse(conditions, workload_.graph, memory_);
    build_regions(plan);
    plan.placement = place_tensors(conditions, plan.regions, room);

    // Choose the mappings again, now that the places are known and the weights have all that is
    // left.
    for (size_t piece = 0; piece < conditions.in_ddr.size(); ++piece)
      conditions.in_ddr[piece] = !plan.placement.spans[piece];
    conditions.weight_room = chip_.ocm - ring_budget(chip_) - plan.placement.high_water;

    for (FusedGroup& fused : plan.groups) {
      if (const auto choice = memory_.choose(conditions, fused.group))
        fused.mapping = choice->mapping;
    }
    build_regions(plan);
    plan.cost = plan.cost_of(estimate_plan(plan, workload_.copies / conditions.frames));
    return plan;
  }

  const Workload& workload_;
  const Parameters& chip_;
  MappingMemory& memory_;
  std::shared_ptr<const KernelGraph> kernels_;
  bool packs_;
  Bytes weights_;
  static constexpr size_t kMostKept = 4;
  std::map<double, Plan> by_cost_;
};

}  // namespace

std::vector<Plan> best_plans(const Workload& workload, const Parameters& chip) {
  std::vector<Plan> plans;
  MappingMemory memory;
  for (KernelGraph& form : promising_lowerings(workload, chip, memory)) {
    const auto kernels = std::make_shared<const KernelGraph>(std::move(form));
    Planner(workload, chip, kernels, false, memory).add_best(plans);
    if (chip.packing) Planner(workload, chip, kernels, true, memory).add_best(plans);
  }
  std::vector<size_t> order = sequence<size_t>(0, plans.size());
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return plans[a].cost < plans[b].cost; });
  // Estimates err by a few percent, so a plan must gain more than that to be sure to win.
  constexpr double sure_gain = 0.1;
  const double least = plans[order[0]].cost;
  std::vector<Plan> finalists;
  for (const size_t index : order) {
    if (plans[index].cost * (1 - sure_gain) <= least) finalists.push_back(std::move(plans[index]));
  }
  return finalists;
}

}  // namespace npusim::gpnpu
