// Scenarios on a machine whose every job takes the whole chip. Nothing can run beside such a job,
// so each of its parts is simulated once, and takes that time whenever the scheduler starts it.
#pragma once

#include "fabric/harness.hpp"
#include "scheduling/scenario_report.hpp"

namespace npusim {

/// What a machine found for one workload.
struct TimedNetwork {
  /// One run of each block.
  std::vector<std::pair<Block, Statistics>> blocks;
  /// Its report as a run of its own, which describes the machine and any work of a host.
  Result alone;
  /// Bringing it onto the chip after another network, where that takes time.
  std::optional<Statistics> swap = std::nullopt;
  /// Set where a job can enter the chip before the last has left: the least time between them.
  std::optional<Cycles> interval = std::nullopt;
};

struct WholeChip {
  ChipFacts facts;
  /// Those of the machine's runs, in their order.
  std::vector<CategoryName> categories;
  std::function<TimedNetwork(const Workload&)> time;
};

constexpr CategoryName kNoJob{"idle", "No job has the chip"};

/// The categories of a run or a scenario.
std::vector<CategoryName> with_idling(std::vector<CategoryName> categories, bool is_scenario);

bool has_several_networks(const Scenario& scenario);

Result run_on_the_whole_chip(const Config& config, const Scenario& scenario, Harness& harness,
                             const WholeChip& chip);

}  // namespace npusim
