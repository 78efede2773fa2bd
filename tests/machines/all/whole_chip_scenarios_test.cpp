// Scenarios on the machines whose every job takes the whole chip.
#include "formats/scenario/scenario_file.hpp"
#include "support/decoders.hpp"
#include "support/laws.hpp"

namespace npusim {
namespace {

Result run_streams(const std::string& config, const std::string& streams,
                   const std::vector<std::string>& overrides = {}, const std::string& head = "") {
  Harness harness;
  Result result = run(load_config(config, overrides),
                      parse_scenario(head + "streams:\n" + streams, "s.yaml"), harness);
  EXPECT_EQ(total_of(result.breakdown), result.cycles);
  for (const auto& [name, cycles] : result.breakdown) EXPECT_GE(cycles, Cycles()) << name;
  return result;
}

constexpr const char* kTwoClassifiers =
    "- {workload: resnet18, rate: 10}\n- {workload: mobilenet_v2, rate: 10}\n";

TEST(WholeChipScenarios, AJobOnAnIdleChipIsItsSingleRun) {
  for (const char* config : {"hailo8", "ascend310p"}) {
    const Result single = run_shipped(config, "resnet18");
    const Result scenario = run_streams(config, "- {workload: resnet18, rate: 10}");
    EXPECT_NEAR(scenario.number("latency_ms"), single.number("latency_ms"), 1e-9) << config;
    EXPECT_EQ(scenario.ext_read, single.ext_read) << config;
    EXPECT_NEAR(scenario.fps / single.fps, 1, 1e-4) << config;
    EXPECT_THAT(to_text(scenario), AllOf(HasSubstr("No schedule was"), Not(HasSubstr("mW"))));
  }
}

TEST(WholeChipScenarios, APipelineTakesFramesFasterThanItsLatency) {
  const Result single = run_shipped("hailo8", "resnet18");
  const auto at = [&](double share) {
    return run_streams("hailo8", fmt::format("- {{workload: resnet18, rate: {}, deadline: 5ms}}",
                                             saturate(share * single.fps)));
  };
  ASSERT_GT(0.9 * single.fps * single.latency_seconds(), 1);
  const Result busy = at(0.9);
  EXPECT_NEAR(busy.number("load"), 0.9, 0.001);
  EXPECT_NEAR(busy.number("latency_ms"), single.number("latency_ms"), 1e-9);
  EXPECT_EQ(busy.number("missed"), 0);
  EXPECT_GT(at(1.1).number("missed"), 0);
}

TEST(WholeChipScenarios, ASwapIsWorkedOutByHand) {
  const Result both = run_streams("hailo8_pi5", kTwoClassifiers,
                                  {"context.switch_time=1ms", "context.controller_time=0us",
                                   "context.configuration=0B", "context.compression=1"});
  const double weights = run_shipped("hailo8_pi5", "resnet18").tables[0].number(0, "weight_bytes");
  const double bytes_a_ms = 8e6 * 128 / 130 / 8 * 256 / 280;
  EXPECT_NEAR(both.layers.number(0, "busy_ms") - both.layers.number(0, "alone_ms"),
              1 + weights / bytes_a_ms, 0.002);
  EXPECT_GT(both.number("lost_weight_bytes"), weights);
  EXPECT_THAT(to_text(both), HasSubstr("Hailo-10H"));
}

TEST(WholeChipScenarios, ABatchSpreadsTheSwapAndOneNetworkNeedsNone) {
  const double single = run_streams("hailo8", kTwoClassifiers).number("load");
  EXPECT_LT(run_streams("hailo8",
                        "- {workload: resnet18, rate: 1.25, batch: 8}\n- {workload: mobilenet_v2, "
                        "rate: 1.25, batch: 8}")
                .number("load"),
            single / 3);
  const Result twice = run_streams(
      "hailo8",
      "- {name: a, workload: resnet18, rate: 10}\n- {name: b, workload: resnet18, rate: 10}");
  EXPECT_EQ(twice.category("weight_loading"), Cycles());
}

TEST(WholeChipScenarios, NetworksThatShareACubeKeepNoWeightsInItsL2) {
  EXPECT_NEAR(run_streams("ascend310p", kTwoClassifiers).layers.number(0, "busy_ms"),
              run_shipped("ascend310p", "resnet18", {"compiler.resident_weights=false"})
                  .number("latency_ms"),
              1e-9);
}

TEST(WholeChipScenarios, ARequestOnTheCubeIsPreemptedBetweenItsBlocks) {
  const auto worst = [](const std::string& head) {
    return run_streams("ascend310p",
                       "- {workload: resnet18, rate: 50, priority: 1}\n- {workload: gpt2, rate: 1}",
                       {}, head)
        .layers.number(0, "worst_latency_ms");
  };
  EXPECT_LT(worst("preempt: true\n"), 2);
  EXPECT_GT(worst(""), 100);
}

TEST(WholeChipScenarios, NameAHostsWorkAndRefuseCores) {
  EXPECT_EQ(run_streams("hailo8", "- {workload: yolo26n, rate: 10}").scope, "chip only");
  EXPECT_THAT(refusal<CannotRun>(
                  [] { run_streams("ascend310p", "- {workload: resnet18, rate: 1, cores: [0]}"); }),
              HasSubstr("each job takes all of ascend310p"));
}

}  // namespace
}  // namespace npusim
