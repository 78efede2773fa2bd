#include "machines/gpnpu/compiler/compile.hpp"

#include "machines/gpnpu/compiler/explain.hpp"
#include "machines/gpnpu/program/verify/verify.hpp"

namespace npusim::gpnpu {

Compiled compile(const Workload& workload, const Job& job, const Parameters& chip,
                 const CompileOptions& options) {
  const Workload& own = job.workload;
  MappingCache cache;

  // Set aside the part of the OCM that outlasts the job.
  auto found =
      std::make_unique<const Parameters>(with_kept_memory(chip, workload, job, options.kept_for));
  // Turn operators into kernels.
  const std::vector<Lowering> lowerings = promising_lowerings(own, *found, options.forced, cache);
  // Fuse kernels into regions, split and map those, and place their tensors.
  std::vector<Plan> plans = best_plans(own, *found, lowerings, options.forced, cache);
  // Give every buffer its address, and every core its program.
  std::vector<Finalist> finalists = finalists_of(std::move(plans), own, options.trials);
  // Let trial runs decide among close estimates.
  Finalist chosen = fastest_of(std::move(finalists), options.trials);
  // Hold the program against the graph, by code that shares nothing with the stages above.
  verify(own, *found, chosen.program);

  log_mappings(chosen.plan, own.graph);
  return {std::move(found), std::move(chosen.plan), std::move(chosen.program),
          std::move(chosen.trial)};
}

Program compile(const Workload& job, const Parameters& chip) {
  return compile(job, Job{job, {}}, chip, {std::nullopt, KeptFor::no_time}).program;
}

}  // namespace npusim::gpnpu
