// This header keeps SystemC out.
#pragma once

#include "fabric/harness.hpp"
#include "machines/npu/parameters.hpp"
#include "machines/npu/program/program.hpp"
#include "scheduling/schedule.hpp"

namespace npusim::npu {

enum class Category {
  mac,
  fill,
  weights,
  output_stage,
  pooling,
  memory,
  start,
  fallback,
  hand_off,
  idle
};
constexpr std::array<CategoryName, 10> kCategories{
    {{"mac", "The array works"},
     {"fill", "The array waits for its input to be fetched"},
     {"weights", "The array waits for weights"},
     {"output_stage", "The output stage works, and the array waits for it or has no work"},
     {"pooling", "The pooling unit works by itself"},
     {"memory", "The output stage or the pooling unit waits for memory"},
     {"start", "A hardware layer starts or ends"},
     {"fallback", "The DSP or the CPU works, or waits for memory"},
     {"hand_off", "Control or a layout passes between the NPU and the fallback"},
     {"idle", "The core has no job"}}};
/// Only a scenario has the last.
constexpr size_t kWorkingCategories = kCategories.size() - 1;

/// Every core runs the program `runs` times. Its statistics have a step for each layer.
Simulation simulation_of(const Parameters& chip, const Program& program, int64_t runs);
/// A scenario's jobs, whose parts number `programs`. The simulation fills `schedule`.
Simulation simulation_of(const Parameters& chip, const CompiledScenario& scenario,
                         const std::vector<Program>& programs, Schedule& schedule);
/// For one run on one core.
double count_events(const Parameters& chip, const Program& program);

}  // namespace npusim::npu
