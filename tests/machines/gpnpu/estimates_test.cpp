// The compiler chooses by estimates, so they must be near what the simulation then takes.
#include "machines/gpnpu/compiler/compile.hpp"
#include "machines/gpnpu/compiler/cost/plan_estimate.hpp"
#include "machines/gpnpu/trials.hpp"
#include "support/laws.hpp"
#include "support/random_cases.hpp"

namespace npusim::gpnpu {
namespace {

/// For each region of a run, its estimate over its simulated cycles. Regions that run several times
/// are left out, as the report adds their runs up.
std::vector<double> estimate_ratios(const Config& config, const Workload& workload) {
  const Parameters chip = read_parameters(config);
  Harness harness;
  const Compiled chosen =
      compile(workload, jobs_of(workload).at(0), chip, {trials_on(harness), KeptFor::no_time});
  const std::vector<double> estimates = estimated_region_cycles(chosen.plan);
  const Result result = run(config, workload);
  std::vector<double> ratios;
  for (size_t i = 0; i < estimates.size(); ++i) {
    if (chosen.program.runs_of(chosen.program.regions[i]) == 1)
      ratios.push_back(estimates[i] / result.phases.at(i).cycles.real());
  }
  return ratios;
}

double share_within(const std::vector<double>& ratios, double error) {
  const auto is_near = [&](double ratio) { return std::abs(ratio - 1) <= error; };
  return ratio(std::count_if(ratios.begin(), ratios.end(), is_near), count_of(ratios));
}

TEST(Estimates, AreNearForEachRegionOfAShippedNetwork) {
  for (const char* name : {"yolo26n", "resnet50", "mobilenet_v2", "vit_tiny", "minilm_l6"}) {
    const std::vector<double> ratios = estimate_ratios(load_config("qc_u"), load_workload(name));
    EXPECT_GE(share_within(ratios, 0.02), 0.7) << name;
    EXPECT_EQ(share_within(ratios, 0.3), 1) << name;
  }
}

TEST(Estimates, AreNearForEachRegionOfARandomNetwork) {
  std::vector<double> ratios;
  for (int seed = 0; seed < 100; ++seed)
    append(ratios, estimate_ratios(load_config("qc_u"), random_network(seed)));
  EXPECT_GE(share_within(ratios, 0.02), 0.8);
  EXPECT_GE(share_within(ratios, 0.1), 0.97);
  EXPECT_EQ(share_within(ratios, 0.3), 1);
}

// On a slow DDR, the order of a few bursts decides which of two regions waits for them.
TEST(Estimates, AreNearForMostRegionsOnRandomChips) {
  std::vector<double> ratios;
  for (int seed = 0; seed < 100; ++seed) {
    const Config config = with_overrides(default_config("gpnpu", random_gpnpu(seed)),
                                         {"cores=1", "compiler.resident_weights=false"});
    append(ratios, estimate_ratios(config, random_network(seed)));
  }
  EXPECT_GE(share_within(ratios, 0.02), 0.8);
  EXPECT_GE(share_within(ratios, 0.1), 0.9);
  EXPECT_GE(share_within(ratios, 0.3), 0.95);
}

}  // namespace
}  // namespace npusim::gpnpu
