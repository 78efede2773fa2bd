#include "machines/gpnpu/compiler/compile.hpp"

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

Program compile(const Workload& workload, const Parameters& chip) {
  return program_of(best_plans(workload, chip)[0], workload);
}

namespace {

/// A region's launch, and then its instructions or its edge's work, whichever is longer.
double least_cycles_of(const Region& region, const Parameters& chip) {
  if (region.is_idle()) return 0;
  const Loops& loops = region.loops;
  const bool has_leftovers = loops.leftover_tiles > 0;
  double issuing = 0;
  for (size_t i = 0; i < region.stages.size(); ++i) {
    const Stage& stage = region.stages[i];
    const Stage& other = has_leftovers ? region.leftover_stages[i] : stage;
    issuing += std::min(stage.issue_cycles(chip).total(), other.issue_cycles(chip).total()) *
               real(loops.occurrences(stage.cadence));
  }
  double crossing = 0;
  for (const auto* transfers : {&region.loads, &region.stores}) {
    for (const Transfer& transfer : *transfers)
      crossing += std::min(edge_cycles(transfer.edge, chip),
                           edge_cycles(transfer.edge_of(has_leftovers), chip)) *
                  real(loops.occurrences(transfer.cadence));
  }
  // Rounding carries a few cycles from one region into the next.
  constexpr double rounding = 4;
  return chip.launch_cycles + std::max(issuing, crossing) - rounding;
}

}  // namespace

double least_cycles(const Program& program, const Parameters& chip) {
  const LinkSpeed link = LinkSpeed::of(chip);
  double on_first_core = 0;
  Bytes shared_weights;
  for (const Region& region : program.regions) {
    on_first_core += (least_cycles_of(region, chip) + (region.signals ? link.latency : 0)) *
                     real(program.runs_of(region));
    if (region.weight_sharers > 1) shared_weights += program.weight_traffic(region);
  }
  return std::max(on_first_core, shared_weights.real() / chip.link_bytes_per_cycle());
}

}  // namespace npusim::gpnpu
