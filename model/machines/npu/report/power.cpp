#include "machines/npu/report/power.hpp"

#include "machines/npu/hardware/simulation.hpp"
#include "machines/npu/report/totals.hpp"
#include "machines/npu/silicon/silicon.hpp"
#include "technology/power_report.hpp"

namespace npusim::npu {
namespace {

Batches batches_of(const Workload& workload, const std::vector<Run>& runs, const Parameters& chip) {
  Batches batches{chip.clock.real(), chip.cores, real(workload.batch()), {}, {}, {}};
  std::map<int64_t, Profile> courses;
  for (const Run& run : runs) {
    Spent spent = spent_in(run, chip);
    add_parts(batches.switching, spent.switching, real(run.job.block.times));
    batches.dram += dram_use_of(run.statistics, chip).times(1 / real(chip.cores));
    courses[run.job.block.number].add(std::move(spent.course), 1);
  }
  batches.course = course_along(
      route_of(workload, mapped(runs, [](const Run& run) { return run.job.block; })), courses);
  return batches;
}

}  // namespace

Spent spent_in(const Run& run, const Parameters& chip) {
  const Program& program = run.program;
  const int64_t copies = run.job.workload.copies;
  const double repetitions = real(run.job.block.times * copies);
  const std::vector<std::vector<const Task*>> tasks = tasks_by_layer(program);
  Parts of_a_copy;
  Profile course;
  for (size_t i = 0; i < tasks.size(); ++i) {
    Parts layer;
    for (const Task* task : tasks[i])
      add_parts(
          layer,
          switching_of(*task, real(program.layers[i].macs) / real(count_of(tasks[i]) * task->times),
                       program, chip),
          real(task->times));
    const double cycles = total_of(run.statistics.breakdown(i)).real() / repetitions;
    const double working =
        run.statistics.category(static_cast<size_t>(Category::mac), i) / repetitions;
    layer.emplace_back("clock",
                       chip.silicon->clock * (working + chip.silicon->gated * (cycles - working)));
    add_parts(of_a_copy, layer, 1);
    const Traffic traffic = traffic_of(tasks[i], program, 1);
    course.add(cycles / chip.clock.real(),
               {sum_of(layer), (traffic.read + traffic.written).real()});
  }
  Spent spent;
  add_parts(spent.switching, of_a_copy, real(copies));
  spent.course.add(std::move(course), copies);
  return spent;
}

void add_silicon(Result& result, const Config& config, const Parameters& chip) {
  add_note_on_given_prices(result, config);
  if (const auto warning = why_infeasible(chip)) result.warnings.push_back(*warning);
}

void add_power(Result& result, const Workload& workload, const Parameters& chip,
               const std::vector<Run>& runs, const std::function<void(const Parameters&)>& rerun) {
  const Die& die = chip.silicon->die;
  for (const Run& run : runs)
    result.blocks[run.job.block.number].millijoules =
        sum_of(spent_in(run, chip).switching) / 1e9 +
        shared_millijoules_of(die, run.statistics, chip, chip.clock) /
            real(chip.cores * run.job.block.times);
  add_power_and_area(result, die, batches_of(workload, runs, chip), [&](Hertz clock, bool alone) {
    Parameters slower = chip;
    slower.clock = clock;
    if (alone) slower.cores = 1;
    rerun(slower);
    return batches_of(workload, runs, slower);
  });
}

}  // namespace npusim::npu
