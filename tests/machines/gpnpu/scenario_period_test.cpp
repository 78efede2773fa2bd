// What a scenario says of the time beyond the jobs that it simulates in full.
#include "support/laws.hpp"
#include "support/random_cases.hpp"

namespace npusim::gpnpu {
namespace {

Result run_streams(const Config& config, const std::string& text, bool in_full = false) {
  Harness::Options options;
  options.simulates_in_full = in_full;
  Harness harness(options);
  return run(config, parse_scenario(text, "scenario.yaml"), harness);
}

Value figure_of(const Result& result, std::string_view key) {
  for (const Figure& figure : result.figures) {
    if (figure.field.key == key) return figure.value;
  }
  return {};
}

bool covers_the_period(const Result& result) {
  return std::get<bool>(figure_of(result, "whole_period"));
}

/// `fast` gains 1 us on `slow` in each period, and first runs into its job after 5 s.
constexpr const char* kDrifting = R"(
streams:
- {name: slow, workload: small_cnn, rate: 100}
- {name: fast, workload: jet_mlp, rate: 100.01, phase: 500us, deadline: 50us}
)";

Config chip_with_long_launches(std::vector<std::string> overrides = {}) {
  append(overrides, {"clock=1GHz", "cost.launch=10000"});
  return default_config("gpnpu", overrides);
}

TEST(ScenarioPeriods, ALongPeriodIsSeenWholeAndAsInFull) {
  for (const auto& [head, cores] : {std::pair("", "cores=1"), std::pair("", "cores=2"),
                                    std::pair("preempt: true\npolicy: deadline", "cores=1")}) {
    SCOPED_TRACE(fmt::format("{} {}", head, cores));
    const Config config = chip_with_long_launches({cores});
    const Result quick = run_streams(config, head + std::string(kDrifting));
    const Result full = run_streams(config, head + std::string(kDrifting), true);
    EXPECT_TRUE(covers_the_period(quick));
    EXPECT_NEAR(quick.number("horizon_ms"), 100'000, 1e-6);
    EXPECT_EQ(quick.number("jobs"), 20'001);
    EXPECT_GT(quick.statistics.number(kSkippedCycles), 0);
    EXPECT_EQ(full.statistics.number(kSkippedCycles), 0);
    EXPECT_EQ(quick.number("missed"), full.number("missed"));
    EXPECT_EQ(quick.ext_read, full.ext_read);
    for (const char* key : {"latency_ms", "load", "power.total_mw", "breakdown.mac"})
      EXPECT_NEAR(quick.number(key) / full.number(key), 1, 0.001) << key;
  }
  EXPECT_GT(run_streams(chip_with_long_launches(), kDrifting).number("missed"), 0);
}

TEST(ScenarioPeriods, AShortJobThatMeetsARefreshIsSeenToBeLate) {
  const Config config = load_config("camera_lpddr4x");
  const double alone_ms = run(config, load_workload("small_cnn")).number("latency_ms");
  const Result result = run_streams(
      config,
      fmt::format("streams:\n- {{name: a, workload: small_cnn, rate: 0.97, deadline: {}ms}}\n"
                  "- {{name: b, workload: jet_mlp, rate: 100, phase: 3.05ms}}",
                  1.02 * alone_ms));
  EXPECT_TRUE(covers_the_period(result));
  EXPECT_GT(result.number("missed"), 0);
}

TEST(ScenarioPeriods, APartOfThePeriodIsNoAnswer) {
  const std::string too_many =
      std::string(kDrifting) + "- {name: rare, workload: jet_mlp, rate: 0.001}";
  for (const std::string& text :
       {"horizon: 1s" + std::string(kDrifting), replaced(too_many, "100.01", "100.001")}) {
    const Result part =
        run_streams(chip_with_long_launches(), replaced(text, "rate: 100}", "rate: 200}"));
    EXPECT_FALSE(covers_the_period(part));
    EXPECT_THAT(part.warnings, testing::Contains(Says("lower bounds")));
    EXPECT_THAT(to_text(part, {}), Not(HasSubstr("Missed deadlines  0")));
  }
}

TEST(ScenarioPeriods, AHorizonCoversThePeriodOnceTheScheduleHasSettledInIt) {
  const auto covers = [](const char* horizon, const char* phase) {
    return covers_the_period(run_streams(
        chip_with_long_launches({"compiler.resident_weights=true"}),
        fmt::format("horizon: {}\nstreams: [{{workload: small_cnn, rate: 1000, phase: {}}}]",
                    horizon, phase)));
  };
  EXPECT_FALSE(covers("0.9ms", "0"));
  EXPECT_TRUE(covers("1ms", "0"));
  // This job crosses the end of its period.
  EXPECT_FALSE(covers("1ms", "0.99ms"));
  EXPECT_TRUE(covers("4.5ms", "0.99ms"));
}

TEST(ScenarioPeriods, NoLatencyExceedsAProvedBound) {
  for (int seed = 0; seed < 8; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const Config config =
        load_config("qc_u", {fmt::format("cores={}", dice.between(1, 3)),
                             fmt::format("ddr.read_bandwidth={}GB/s", dice.between(1, 8))});
    const std::string text = fmt::format(
        "streams:\n- {{name: a, workload: small_cnn, rate: 1009.37, count: {}}}\n"
        "- {{name: b, workload: jet_mlp, after: a, count: {}}}\n"
        "- {{name: c, workload: small_cnn, batch: {}, rate: 0.013}}",
        dice.between(1, 3), dice.between(1, 3), dice.between(1, 8));
    const Result result = run_streams(config, text);
    EXPECT_TRUE(covers_the_period(result));
    EXPECT_LE(result.number("latency_ms"), result.number("latency_bound_ms"));
    // Nothing is proved where a deadline lies below the bound.
    const std::string tight =
        fmt::format("0.013, deadline: {}ms", 0.99 * result.number("latency_bound_ms"));
    EXPECT_FALSE(covers_the_period(run_streams(config, replaced(text, "0.013", tight))));
  }
}

TEST(ScenarioPeriods, TheFpsAtFullLoadIsWhereTheOverloadBegins) {
  for (const char* chip : {"camera_lpddr4x", "camera_lpddr4"}) {
    SCOPED_TRACE(chip);
    const Config config = load_config(chip, {"cores=4"});
    const auto at = [&](double rate, const std::string& head = "") {
      return run_streams(
          config, fmt::format("{}\nstreams: [{{workload: resnet18, rate: {}}}]", head, rate));
    };
    const Result light = at(100);
    EXPECT_NEAR(light.number("load"), 100 / light.fps, 1e-9);
    EXPECT_GT(light.number("load"), light.number("core_load"));
    EXPECT_EQ(light.layers.number(0, "load"), light.number("load"));
    EXPECT_EQ(figure_of(at(0.97 * light.fps), "overloaded"), Value(false));
    // With more work than it can do, the chip ends jobs at its full rate.
    const Result flooded = at(2 * light.fps, fmt::format("horizon: {}s", 20 / light.fps));
    EXPECT_NEAR(flooded.number("jobs") / flooded.latency_seconds() / light.fps, 1, 0.03);
  }
}

}  // namespace
}  // namespace npusim::gpnpu
