#include "machines/dataflow/compiler/compile.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/log.hpp"
#include "io/text.hpp"
#include "machines/dataflow/compiler/allocator.hpp"

namespace npusim::dataflow {
namespace {

using Costs = std::vector<std::vector<double>>;

Resources capped(const Resources& all, double control, double compute, double memory) {
  const auto part = [](int64_t amount, double cap) {
    return std::max<int64_t>(saturate(real(amount) * cap + 1e-9), 1);
  };
  return {part(all.controllers, control), part(all.subclusters, compute), part(all.memory, memory)};
}

/// The ends of the contexts with the least total cost, or none where there is no such cut. There
/// are `count` of them, or with `or_more` at least so many.
std::vector<int64_t> cheapest_cuts(const Costs& costs, int64_t count, bool or_more) {
  struct Best {
    double cost = HUGE_VAL;
    int64_t start = 0;
    int64_t contexts_before = 0;
  };
  const int64_t layers = count_of(costs);
  std::vector<std::vector<Best>> best(layers + 1, std::vector<Best>(count + 1));
  best[0][0].cost = 0;
  for (int64_t start = 0; start < layers; ++start) {
    for (int64_t before = 0; before < count + (or_more ? 1 : 0); ++before) {
      for (int64_t size = 1; size <= count_of(costs[start]); ++size) {
        Best& reached = best[start + size][std::min(before + 1, count)];
        const double cost = best[start][before].cost + costs[start][size - 1];
        if (cost < reached.cost) reached = {cost, start, before};
      }
    }
  }
  std::vector<int64_t> ends;
  if (std::isinf(best[layers][count].cost)) return ends;
  for (Best step{0, layers, count}; step.start > 0; step = best[step.start][step.contexts_before])
    ends.insert(ends.begin(), step.start);
  return ends;
}

std::optional<Alternative> alternative_of(const Costs& costs, const std::vector<int64_t>& ends) {
  if (ends.empty()) return std::nullopt;
  double cost = 0;
  int64_t first = 0;
  for (const int64_t end : ends) {
    cost += costs[first][end - first - 1];
    first = end;
  }
  return {{fmt::format("{}, ending after layers {}", counted(count_of(ends), "context"),
                       fmt::join(ends, ",")),
           cost}};
}

/// The runner-up is the cheapest cut into one context more, or one fewer.
void log_cuts(const Costs& costs, const std::vector<int64_t>& ends) {
  if (!is_logged(Verbosity::decisions)) return;
  std::optional<Alternative> runner_up;
  for (const int64_t count : {count_of(ends) - 1, count_of(ends) + 1}) {
    const auto other =
        count < 2 ? std::nullopt : alternative_of(costs, cheapest_cuts(costs, count, false));
    if (other && (!runner_up || other->estimate < runner_up->estimate)) runner_up = other;
  }
  if (const auto chosen = alternative_of(costs, ends)) log_decision("cuts", *chosen, runner_up);
}

/// Empty where the layers cannot keep to the budget.
std::vector<Context> cut(Allocator& allocator, int64_t layers, const Resources& budget,
                         int64_t count, bool or_more) {
  Costs costs = mapped(sequence<int64_t>(0, layers),
                       [&](int64_t first) { return allocator.costs_from(first, budget); });
  for (;;) {
    const std::vector<int64_t> ends = cheapest_cuts(costs, count, or_more);
    std::vector<Context> contexts;
    int64_t first = 0;
    for (const int64_t end : ends) {
      if (auto context = allocator.allocate(first, end, budget)) {
        contexts.push_back(std::move(*context));
      } else {
        costs[first].resize(end - first - 1);  // The sums fit, but the pieces do not pack.
      }
      first = end;
    }
    if (contexts.size() != ends.size()) continue;
    log_cuts(costs, ends);
    return contexts;
  }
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
  Program program{{}, allocator.least(0, layers)};
  // The caps hold where the network can keep to them at all.
  if (chip.contexts <= 1 && fewest_contexts == 1) {
    for (const Resources& budget : {capped(all, 1, chip.compute_cap, 1), all}) {
      if (auto context = allocator.allocate(0, layers, budget))
        return {{std::move(*context)}, program.least};
    }
  }
  if (chip.contexts != 1) {
    for (const Resources& budget :
         {capped(all, chip.control_cap, chip.compute_cap, chip.memory_cap),
          capped(all, chip.control_cap, chip.compute_cap, 1), all}) {
      program.contexts =
          cut(allocator, layers, budget, std::max<int64_t>(chip.contexts, 2), chip.contexts == 0);
      if (!program.contexts.empty()) return program;
    }
  }
  refuse(allocator, network, chip, program.least);
}

}  // namespace npusim::dataflow
