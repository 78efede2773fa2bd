// What sweeps and advice make of area, power and chips that cannot be built.
#include "cli/program.hpp"
#include "driver/simulator.hpp"
#include "explore/sweep/plan.hpp"
#include "io/text.hpp"
#include "machines/common_parameters.hpp"

namespace npusim {
namespace {

class Prices : public Program {
 protected:
  nlohmann::json sweep(const std::string& arguments) {
    return call("sweep qc_u yolo26n --json - " + arguments).json();
  }
};

TEST_F(Prices, AClockPastTheCeilingKeepsItsFiguresAndIsNeverPicked) {
  const std::string csv = folder.path("clocks.csv");
  const nlohmann::json found = sweep(
      "--vary clock=1.7GHz,8GHz --vary array.rows+array.cols=8,32 --require 'fps>=500' --csv " +
      csv);
  EXPECT_EQ(found["best"][0]["values"]["clock"], "1.7GHz");
  EXPECT_EQ(found["pareto"].size(), 1);
  EXPECT_EQ(found["failed"], 2);
  EXPECT_THAT(folder.read("clocks.csv"), HasSubstr(",infeasible,"));
  EXPECT_EQ(call("merge --json - --require 'fps>=500' " + csv).json()["best"], found["best"]);
  const nlohmann::json missed = sweep("--vary clock=1.7GHz,8GHz --require 'fps>=2000'");
  EXPECT_TRUE(missed["best"].empty());
  EXPECT_EQ(missed["nearest_miss"][0]["values"]["clock"], "1.7GHz");
}

TEST_F(Prices, AnArrayThatIsLongerThanADieIsNeverTheFastest) {
  const nlohmann::json found = sweep("--vary array.rows+array.cols=1+1024,32+32");
  EXPECT_EQ(found["best"][0]["values"]["array"]["rows"], "32");
}

TEST_F(Prices, TheSmallestCountsTheDdrInterface) {
  const nlohmann::json found = sweep(
      "--vary ddr.read_bandwidth+ddr.write_bandwidth=128GB/s,16GB/s --vary ocm.size=8MiB,16MiB "
      "--require 'fps>=600'");
  EXPECT_EQ(found["best"][0]["values"]["ddr"]["read_bandwidth"], "16GB/s");
  EXPECT_GT(found["best"][0]["total_area_mm2"], found["best"][0]["area_mm2"]);
}

TEST_F(Prices, APowerBudgetHoldsThePeakAndNotTheMean) {
  const std::string arrays =
      "--vary array.rows+array.cols=16,64 --set technology.voltage=0.7V --fps 30 --maximize fps "
      "--require ";
  EXPECT_EQ(sweep(arrays + "'total_power<4W'")["best"][0]["values"]["array"]["rows"], "64");
  EXPECT_EQ(sweep(arrays + "'peak_power<4W'")["best"][0]["values"]["array"]["rows"], "16");
}

TEST_F(Prices, ALatencyAndAPowerAreJudgedAtOnePace) {
  const std::string clocks = "--vary clock=1.7GHz,2.8GHz --fps 30 --require 'peak_power<3W' ";
  const std::string csv = folder.path("slowed.csv");
  EXPECT_FALSE(sweep(clocks + "--csv " + csv)["best"].empty());
  EXPECT_TRUE(sweep(clocks + "--require 'latency<1ms'")["best"].empty());
  const nlohmann::json merged = call("merge --json - --require 'latency<1ms' " + csv).json();
  EXPECT_TRUE(merged["best"].empty());
  EXPECT_EQ(merged["not_compared"].size(), 1);
  EXPECT_TRUE(sweep("--vary power.idle=retention,off --set power.wake_time=5ms --fps 30 --require "
                    "'latency<2ms'")["best"]
                  .empty());
}

TEST_F(Prices, TheBestDesignsWarningIsShown) {
  EXPECT_THAT(call("sweep qc_u yolo26n --vary array.rows+array.cols=4+256,32+32").out,
              HasSubstr("Beware of the best design: an array with 4x256 PEs"));
}

TEST_F(Prices, ThePageOfAnInfeasibleChipSaysSoInPlaceOfAdvice) {
  EXPECT_THAT(call("qc_u jet_mlp --set clock=8GHz --html -").out,
              AllOf(HasSubstr("This chip cannot be built"), Not(HasSubstr("would buy most"))));
}

TEST_F(Prices, NodesAndVoltagesCanBeSwept) {
  const nlohmann::json found = sweep(
      "--vary technology.node=28nm,7nm,3nm --vary technology.voltage=auto,0.8V --set clock=1GHz "
      "--minimize total_power");
  EXPECT_EQ(found["best"][0]["values"]["technology"],
            nlohmann::json({{"node", "3nm"}, {"voltage", "auto"}}));
  EXPECT_EQ(found["failed"], 2);
}

TEST_F(Prices, AdviceStopsAtTheCeiling) {
  const auto clock_advised = [&](const std::string& clock) -> std::string {
    const nlohmann::json run =
        call("qc_u jet_mlp --sensitivity --json - --set clock=" + clock).json();
    EXPECT_GT(run["sensitivity"].size(), 5);
    for (const auto& row : run["sensitivity"]) {
      if (row["resource"] == "clock") return row["value"];
    }
    return "";
  };
  EXPECT_EQ(clock_advised("1GHz"), "2 GHz");
  EXPECT_EQ(clock_advised("1.7GHz"), "2.55 GHz");
  EXPECT_EQ(clock_advised("2.8GHz"), "");
  EXPECT_EQ(clock_advised("8GHz"), "");
}

TEST_F(Prices, AGainIsPricedAtTheSpeedThatGivesIt) {
  const auto first_row = [&](const std::string& rate) {
    return call("qc_u resnet18 --sensitivity --json -" + rate).json()["sensitivity"][0];
  };
  const nlohmann::json row = first_row("");
  EXPECT_DOUBLE_EQ(row["gain_for_cost"],
                   row["fps_change"].get<double>() / (row["area_change"].get<double>() +
                                                      row["total_power_change"].get<double>()));
  EXPECT_EQ(first_row(" --fps 30")["gain_for_cost"], row["gain_for_cost"]);
}

/// The machine's resources hold every config key that a shipped sweep varies, or advice names.
TEST_F(Prices, NoAxisIsFree) {
  const Workload workload = load_workload("yolo26n");
  std::vector<std::string> tried;
  for (const auto& overrides : std::vector<std::vector<std::string>>{
           {"clock=1GHz"},
           {"clock=1GHz", "ddr.shared_bandwidth=20GB/s", "cores=2", "multicore.mode=split"},
           {"clock=1GHz", "ddr.device=lpddr5_6400"}}) {
    const Config config = load_config("qc_u", overrides);
    const Result before = run(config, workload);
    for (const std::string_view resource : machine_of(config).resources) {
      const std::vector<std::string_view> sides = split(resource, '=');
      for (const std::string_view key : split(sides[0], '+')) {
        const Setting& setting = config.setting(key);
        const bool is_capped =
            config.number("ddr.shared_bandwidth") > 0 && ends_with(sides[0], "write_bandwidth");
        if (!is_in_use(config, key) || setting.value == 0 || is_capped) continue;
        const std::string more =
            sides.size() > 1 ? std::string(sides[1]) : setting.parameter->format(2 * setting.value);
        const Result after =
            run(with_overrides(config, {fmt::format("{}={}", key, more)}), workload);
        const auto rise = [&](const char* figure) {
          return after.number(figure) / before.number(figure) - 1;
        };
        EXPECT_GT(
            rise(key == "clock" ? "power.energy_mj_per_frame" : "area.with_ddr_interface_mm2"),
            1e-4)
            << key;
        append_once(tried, std::string(key));
      }
    }
  }
  EXPECT_EQ(tried.size(), machine_of(load_config("qc_u")).resources.size() + 1);
  for (const std::string& name : shipped_names(kSweeps)) {
    for (const std::string& key :
         SweepPlan(read_sweep_file(shipped("configs/sweeps/" + name + ".yaml"))).keys()) {
      // A stream's key only says how the hardware is used.
      if (!VariedKey(key).stream.empty()) continue;
      EXPECT_THAT(tried, testing::Contains(key)) << name;
    }
  }
}

}  // namespace
}  // namespace npusim
