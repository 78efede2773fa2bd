#include "machines/dataflow/compiler/compile.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/log.hpp"
#include "io/text.hpp"
#include "machines/dataflow/compiler/allocator.hpp"
#include "machines/dataflow/timing.hpp"

namespace npusim::dataflow {
namespace {

Resources capped(const Resources& all, double control, double compute, double memory) {
  const auto part = [](int64_t amount, double cap) {
    return std::max<int64_t>(saturate(real(amount) * cap + 1e-9), 1);
  };
  return {part(all.controllers, control), part(all.subclusters, compute), part(all.memory, memory)};
}

Alternative alternative_of(const Cuts& cuts) {
  return {fmt::format("{}, ending after layers {}", counted(count_of(cuts.ends), "context"),
                      fmt::join(cuts.ends, ",")),
          cuts.cycles};
}

/// The runner-up is the cheapest cut into one context more, or one fewer.
void log_cuts(const Estimates& estimates, const Cuts& chosen) {
  if (!is_logged(Verbosity::decisions) || chosen.ends.empty()) return;
  Cuts runner_up;
  for (const int64_t count : {count_of(chosen.ends) - 1, count_of(chosen.ends) + 1}) {
    const Cuts other = count < 2 ? Cuts() : cheapest_cuts(estimates, count, false);
    if (other.cycles < runner_up.cycles) runner_up = other;
  }
  log_decision("cuts", alternative_of(chosen),
               runner_up.ends.empty() ? std::nullopt : std::optional(alternative_of(runner_up)));
}

struct Cut {
  std::vector<Context> contexts;  ///< None where the layers cannot keep to the budget.
  double cycles = HUGE_VAL;       ///< Estimated, at the planned batch.
};

/// The search favours contexts whose estimates happen to be too low. So the chosen contexts get
/// exact estimates and the search is repeated, until the total no longer rises.
Cuts settled_cuts(Allocator& allocator, Estimates& estimates, int64_t count, bool or_more) {
  constexpr int most_rounds = 6;
  constexpr double settled_within = 1.005;
  Cuts cuts = cheapest_cuts(estimates, count, or_more);
  for (int round = 0; round < most_rounds; ++round) {
    double added = 0;
    int64_t first = 0;
    for (const int64_t end : cuts.ends) {
      Estimate& estimate = estimates[first][end - first - 1];
      const Estimate exact =
          allocator.exact_estimate(std::exchange(first, end), end, estimate.period);
      added += exact.cycles - std::exchange(estimate, exact).cycles;
    }
    if (cuts.cycles + added <= settled_within * cuts.cycles) break;
    cuts = cheapest_cuts(estimates, count, or_more);
  }
  return cuts;
}

Cut cut(Allocator& allocator, int64_t layers, const Resources& budget, int64_t count,
        bool or_more) {
  Estimates estimates = mapped(sequence<int64_t>(0, layers), [&](int64_t first) {
    return allocator.estimates_from(first, budget);
  });
  for (;;) {
    const Cuts cuts = settled_cuts(allocator, estimates, count, or_more);
    std::vector<Context> contexts;
    int64_t first = 0;
    for (const int64_t end : cuts.ends) {
      if (auto context =
              allocator.allocate(first, end, budget, estimates[first][end - first - 1].period)) {
        contexts.push_back(std::move(*context));
      } else {
        estimates[first].resize(end - first - 1);  // The sums fit, but the pieces do not pack.
      }
      first = end;
    }
    if (contexts.size() != cuts.ends.size()) continue;
    log_cuts(estimates, cuts);
    return {std::move(contexts), cuts.cycles};
  }
}

/// Cuts within the caps on resources. If no cut fits, it lifts the cap on memory, and then all
/// caps.
Cut cut_under_the_caps(Allocator& allocator, int64_t layers, const Parameters& chip) {
  const Resources all = resources_of(chip);
  const double compute = chip.compute_cap * chip.cut_compute;
  for (const Resources& budget : {capped(all, chip.control_cap, compute, chip.memory_cap),
                                  capped(all, chip.control_cap, compute, 1), all}) {
    Cut found =
        cut(allocator, layers, budget, std::max<int64_t>(chip.contexts, 2), chip.contexts == 0);
    if (!found.contexts.empty()) return found;
  }
  return {};
}

/// A lower bound on a frame's cycles in a network that is cut: its share of two context switches,
/// plus all its work spread over all subclusters.
double least_cycles_when_cut(const Network& network, const Parameters& chip) {
  double work = 0;
  for (const Layer& layer : network.layers)
    work += compute_cycles(layer.work, chip) * real(layer.rows);
  return 2 * chip.switch_time * chip.clock.real() / real(chip.planned_batch) +
         work / real(resources_of(chip).subclusters);
}

[[noreturn]] void refuse(Allocator& allocator, const Network& network, const Parameters& chip,
                         const Resources& least) {
  const int64_t layers = count_of(network.layers);
  const auto shortage = [&](const Resources& need) {
    const Scarcest short_of = scarcest(need, resources_of(chip));
    return fmt::format("{} {}, and the chip has {}", with_commas(short_of.needed), short_of.name,
                       with_commas(short_of.available));
  };
  for (int64_t layer = 0; layer < layers; ++layer) {
    if (allocator.allocate(layer, layer + 1, resources_of(chip))) continue;
    const std::string& name = network.layers[layer].name;
    const Resources alone = allocator.least(layer, layer + 1);
    cannot_run(name,
               fmt::format("{} does not fit even in a context of its own: it needs {}{}",
                           quote(name), shortage(alone),
                           alone.within(resources_of(chip)) ? ", but not in one cluster" : ""),
               "use a smaller input or a larger chip");
  }
  if (chip.contexts > layers) {
    cannot_run("", fmt::format("compiler.contexts is {}, and the network has only {}",
                               chip.contexts, counted(layers, "layer")));
  }
  cannot_run("",
             fmt::format("the network does not fit in {}: as a whole it needs {}",
                         counted(chip.contexts, "context"), shortage(least)),
             "raise compiler.contexts, or set it to 0");
}

}  // namespace

Scarcest scarcest(const Resources& need, const Resources& available) {
  return std::max({Scarcest{"controllers", need.controllers, available.controllers},
                   Scarcest{"subclusters", need.subclusters, available.subclusters},
                   Scarcest{"memory units", need.memory, available.memory}},
                  [](const Scarcest& a, const Scarcest& b) { return a.share() < b.share(); });
}

Program compile(const Network& network, const Parameters& on_its_host, int64_t fewest_contexts) {
  Parameters chip = on_its_host;
  chip.generation = chip.planned_generation;
  chip.lanes = chip.planned_lanes;
  const int64_t layers = count_of(network.layers);
  const Resources all = resources_of(chip);
  Allocator allocator(network, chip);
  const bool must_be_one = chip.contexts == 1 || layers == 1;
  const Resources room = must_be_one ? all : capped(all, chip.single_cap, 1, 1);
  const int64_t spill_from = allocator.spill_to_fit(room.memory);
  Program program{{}, allocator.least(0, layers, spill_from), room};
  std::optional<Context> whole;
  if (chip.contexts <= 1 && fewest_contexts == 1 && program.least.within(room)) {
    // The cap on subclusters is lifted only if the network cannot keep to it.
    for (const Resources& budget : {capped(all, 1, chip.compute_cap, 1), all}) {
      if (!whole) whole = allocator.allocate(0, layers, budget, 0, spill_from);
    }
  }
  // A network that barely fits can be so short of controllers that cutting it is faster.
  if (!must_be_one && (!whole || whole->period > least_cycles_when_cut(network, chip))) {
    Cut best = cut_under_the_caps(allocator, layers, chip);
    if (!whole || best.cycles < whole->period * real(chip.planned_batch))
      program.contexts = std::move(best.contexts);
  }
  if (program.contexts.empty() && whole) program.contexts = {std::move(*whole)};
  if (program.contexts.empty()) refuse(allocator, network, chip, program.least);
  return program;
}

}  // namespace npusim::dataflow
