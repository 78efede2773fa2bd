#include "machines/gpnpu/compiler/compile.hpp"

#include "machines/gpnpu/compiler/labels.hpp"

namespace npusim::gpnpu {

Program program_of(const Plan& plan, const Workload& workload) {
  const Conditions& conditions = plan.conditions;
  Program program;
  program.regions = plan.regions;
  program.repeats = workload.copies / conditions.frames;
  program.absorbed_nodes = conditions.graph.absorbed;
  for (size_t i = 0; i < program.regions.size(); ++i) {
    Region& region = program.regions[i];
    region.lrm_in_use = allocate_lrm(region, conditions.chip);
    program.labels.push_back(label_of(conditions, plan.groups[i], region));
  }
  assign_memory(conditions, plan.placement, program);
  return program;
}

Program compile(const Workload& workload, const Parameters& chip) {
  return program_of(best_plans(workload, chip)[0], workload);
}

double count_events(const Program& program, const Parameters& chip) {
  // A burst or a transfer is one event at the OCM, and another at its other end.
  const auto bursts = [&](const Stream& stream) {
    return 2 * stream.bytes.real() / std::max(burst_of(stream, chip).real(), 1.0);
  };
  double events = 0;
  for (const Region& region : program.regions) {
    double once =
        real(region.loops.steps()) *
        real(2 * (count_of(region.loads) + count_of(region.stores)) + count_of(region.stages));
    once += region.weights.real() * real(region.loops.tiles) / kMiB;
    for (const Stream& stream : region.streams) once += bursts(stream);
    for (const auto* transfers : {&region.loads, &region.broadcasts, &region.stores}) {
      for (const Transfer& transfer : *transfers) once += transfer.bytes.real() / kMiB;
    }
    events += once * real(region.branch.slices);
  }
  return (events * real(program.repeats) + bursts(program.weights)) * real(chip.cores);
}

}  // namespace npusim::gpnpu
