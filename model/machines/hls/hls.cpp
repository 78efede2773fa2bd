#include "machines/hls/hls.hpp"

#include "machines/hls/compiler/check.hpp"
#include "machines/hls/compiler/compile.hpp"
#include "machines/hls/hardware/simulate.hpp"
#include "machines/hls/report.hpp"

namespace npusim::hls {
namespace {

int64_t batch_of(const Job& job, const Design& design) {
  return checked_mul(job.workload.copies, design.inferences);
}

Result run(const Config& config, const Workload& workload, Harness& harness) {
  const Settings settings = read_settings(config);
  const auto compile_job = [&](const Job& job) {
    Design design = compile(job.workload, settings);
    harness.budget().spend(count_events(settings.model, design, batch_of(job, design)),
                           "use a smaller batch or input");
    return design;
  };
  const auto simulate_job = [&](const Job& job, const Design& design) {
    return simulate(harness, settings.model, design, batch_of(job, design));
  };
  return report(workload, settings, run_jobs(workload, harness, compile_job, simulate_job));
}

Machine hls_machine() {
  Machine hls("hls", declared_parameters());
  hls.categories = {kCategories.begin(), kCategories.end()};
  hls.resources = {"clock", "hls.parallelization_factor", "hls.reuse_factor"};
  hls.check_config = [](const Config& config) { read_settings(config); };
  hls.run = run;
  hls.check = check;
  hls.resolve = with_hls4ml_file;
  return hls;
}

}  // namespace

const Machine& machine() {
  static const Machine hls = hls_machine();
  return hls;
}

}  // namespace npusim::hls
