#include "machines/npu/scenario_run.hpp"

#include "machines/npu/compiler/compile.hpp"
#include "machines/npu/hardware/simulation.hpp"
#include "machines/npu/report/power.hpp"
#include "machines/npu/silicon/silicon.hpp"
#include "machines/reporting.hpp"
#include "scheduling/simulate.hpp"
#include "technology/power_report.hpp"

namespace npusim::npu {
namespace {

/// The programs of all networks, with their layers' names.
struct Programs {
  std::vector<Program> all;
  std::vector<std::string> names;
};

CompiledScenario::Network network_of(const Workload& workload, const ChipFacts& facts,
                                     Parameters core, Programs& programs, Harness& harness) {
  core.cores = 1;
  CompiledScenario::Network network;
  Parts switching;
  std::map<int64_t, Profile> courses;
  std::vector<Block> blocks;
  for (Job& job : jobs_of(workload)) {
    const Block block = blocks.emplace_back(job.block);
    const int64_t copies = job.workload.copies;
    Run run{std::move(job)};
    run.program = compile(run.job.workload.graph, core);
    CompiledScenario::Part part{programs.all.size(),
                                programs.names.size(),
                                {copies, 0},
                                1,
                                real(copies * count_of(run.program.layers))};
    const double events = count_events(core, run.program) * real(copies);
    harness.budget().spend(events, "use a smaller batch or workload");
    part.events = events * real(block.times);
    const Statistics alone = harness.simulate_aside(simulation_of(core, run.program, copies));
    part.owned = mapped(alone.breakdown(), [](const auto& category) { return category.second; });
    part.owned.resize(kCategories.size());
    network.add(block, std::move(part), alone);
    run.statistics = alone.repeated(block.times);
    Spent spent = spent_in(run, core);
    add_parts(switching, spent.switching, real(block.times));
    courses[block.number] = std::move(spent.course);
    append(programs.names, layer_names(run.program, run.job.workload.graph));
    programs.all.push_back(std::move(run.program));
  }
  network.finish(workload, std::move(blocks), courses, facts);
  // The clock comes last, and runs gated for as long as others hold the job up.
  network.switching = [switching, alone = network.alone,
                       gated = core.silicon->clock * core.silicon->gated](double cycles) {
    Parts job = switching;
    job.back().second += gated * (cycles - alone.real());
    return job;
  };
  return network;
}

}  // namespace

Result run_scenario(const Config& config, const Scenario& scenario, Harness& harness) {
  const Parameters chip = read_parameters(config);
  Scenario own = scenario;
  CompiledScenario compiled(own, {chip.clock, chip.cores, chip, &chip.silicon->die});
  Programs programs;
  compiled.add_networks([&](const Workload& workload) {
    return network_of(workload, compiled.chip, chip, programs, harness);
  });
  harness.name_steps(programs.names);
  Result result;
  describe(result.machine, chip);
  report_scenario(result, config,
                  simulate_schedule(compiled, own, harness, [&](Schedule& schedule) {
                    return simulation_of(chip, compiled, programs.all, schedule);
                  }));
  // The array works through masked scores too.
  result.masked_macs = 0;
  add_silicon(result, config, chip);
  return result;
}

}  // namespace npusim::npu
