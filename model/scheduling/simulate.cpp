#include "scheduling/simulate.hpp"

#include "core/log.hpp"
#include "scheduling/horizon.hpp"

namespace npusim {

ScenarioRun simulate_schedule(CompiledScenario& compiled, Scenario& source, Harness& harness,
                              const std::function<Simulation(Schedule&)>& build) {
  choose_horizon(compiled, source, harness);
  log_phase("simulating the schedule");
  ScenarioRun run{compiled};
  run.statistics.accumulate(harness.simulate(build(run.schedule)));
  check_recording_size(harness.recording(), "use a shorter horizon or smaller workloads");
  const auto add_traffic_of = [&](const CompiledScenario::Part& part) {
    if (const int64_t times = run.schedule.skipped[&part]; times > 0)
      run.statistics.accumulate(part.shared_traffic.repeated(times));
  };
  for (const CompiledScenario::Network& network : compiled.networks) {
    for (const auto& [number, part] : network.parts) add_traffic_of(part);
    if (network.swap) add_traffic_of(*network.swap);
  }
  return run;
}

}  // namespace npusim
