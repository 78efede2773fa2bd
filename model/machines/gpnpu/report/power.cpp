#include "machines/gpnpu/report/power.hpp"

#include "technology/power_report.hpp"

namespace npusim::gpnpu {
namespace {

/// One repetition of a job on the cores that work on one batch, with their share of what the chip
/// draws meanwhile.
double millijoules_of(const JobRun<Program>& run, const Switching& switching,
                      const Parameters& chip) {
  const double shared = shared_millijoules_of(chip.silicon->die, run.statistics, chip, chip.clock);
  return (sum_of(switching_energy_of(switching, chip)) / 1e9 +
          shared / real(chip.batches_at_once())) /
         real(run.job.block.times);
}

Batches batches_of(const Workload& workload, const std::vector<JobRun<Program>>& runs,
                   std::vector<JobSwitching> jobs, const Parameters& chip) {
  Switching switching;
  DramUse dram;
  std::map<int64_t, Profile> courses;
  for (size_t i = 0; i < runs.size(); ++i) {
    switching += jobs[i].all;
    dram += dram_use_of(runs[i].statistics, chip);
    courses[runs[i].job.block.number] = std::move(jobs[i].course);
  }
  const auto block_of = [](const JobRun<Program>& run) { return run.job.block; };
  return {chip.clock.real(),
          chip.batches_at_once(),
          real(workload.batch()),
          switching_energy_of(switching, chip),
          dram.times(1 / real(chip.batches_at_once())),
          course_along(route_of(workload, mapped(runs, block_of)), courses)};
}

}  // namespace

void add_power(Result& result, const Workload& workload, const std::vector<JobRun<Program>>& runs,
               const std::vector<std::vector<Activity>>& activities, const Parameters& chip,
               const Rerun& rerun) {
  std::vector<JobSwitching> jobs;
  for (const JobRun<Program>& run : runs) {
    jobs.push_back(switching_of(run, activities[jobs.size()], chip));
    result.blocks[run.job.block.number].millijoules = millijoules_of(run, jobs.back().all, chip);
  }
  const auto at_another_clock = [&](Hertz clock, bool alone) {
    Parameters slower = chip;
    slower.clock = clock;
    if (alone && !chip.splits_frames()) slower.cores = 1;
    rerun(slower);
    const auto switching_in = [&](const JobRun<Program>& run) { return switching_of(run, slower); };
    return batches_of(workload, runs, mapped(runs, switching_in), slower);
  };
  add_power_and_area(result, chip.silicon->die, batches_of(workload, runs, std::move(jobs), chip),
                     at_another_clock);
}

void add_silicon(Result& result, const Config& config, const Parameters& chip) {
  const Silicon& silicon = *chip.silicon;
  const Technology& technology = silicon.die.technology();
  const Energies& byte = silicon.energies;
  // Each to a PE, as a multiple of a read from its registers.
  const double in_a_register = technology.process.register_energy();
  const double from_ocm = byte.ocm + byte.edge + byte.lrm;
  const double from_ddr = technology.dram.in_the_device({1}) +
                          technology.dram.in_the_interface({1}) + byte.ocm + from_ocm;
  append(result.figures, {datum("power.transfer_cost.lrm", byte.lrm / in_a_register),
                          datum("power.transfer_cost.ocm", from_ocm / in_a_register),
                          datum("power.transfer_cost.ddr", from_ddr / in_a_register)});
  add_note_on_given_prices(result, config);
  if (silicon.has_complete_prices)
    result.notes.emplace_back(
        "As the config prices every main component, those prices are taken to include the finer "
        "ones that it leaves auto: operands, mesh, instructions and the DRAM's standby. "
        "An auto array.operand_reuse is then 1.");
  for (const auto& warning : {silicon.infeasible, warning_on_the_shape(chip)}) {
    if (warning) result.warnings.push_back(*warning);
  }
}

}  // namespace npusim::gpnpu
