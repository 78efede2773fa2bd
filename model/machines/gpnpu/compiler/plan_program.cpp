#include "machines/gpnpu/compiler/plan_program.hpp"

#include "machines/gpnpu/compiler/memory/addresses.hpp"
#include "machines/gpnpu/compiler/multicore/link_traffic.hpp"
#include "machines/gpnpu/compiler/multicore/team_program.hpp"
#include "machines/gpnpu/compiler/regions/labels.hpp"

namespace npusim::gpnpu {

Program program_of(const Plan& plan, const Workload& workload) {
  const Conditions& conditions = plan.conditions;
  Program program;
  program.regions = plan.regions;
  program.repeats = workload.copies / conditions.frames;
  program.absorbed_nodes = conditions.graph.absorbed;
  ShareCutter cutter(conditions);
  for (size_t i = 0; i < program.regions.size(); ++i) {
    const auto& [group, mapping, split] = plan.groups[i];
    Region& region = program.regions[i];
    region.lrm_in_use = allocate_lrm(region, conditions.chip);
    program.labels.push_back(label_of(cutter.cut(group, split), mapping, region));
    if (conditions.chip.splits_frames())
      program.labels.back().split = describe(split, conditions.graph.kernels[group.first]);
  }
  if (plan.is_split()) add_partners(plan, program);
  assign_memory(conditions, plan.placement, program);
  return program;
}

}  // namespace npusim::gpnpu
