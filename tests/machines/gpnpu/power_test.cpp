#include "support/laws.hpp"
#include "support/random_cases.hpp"

namespace npusim {
namespace {

constexpr const char* kPointwise = "input x i8[1,16,32,32]\ny = Conv(x, i8[8,16,1,1])";
constexpr double kPointwiseMacs = 16 * 8 * 1024;

double millijoules_of(const Result& result, const std::string& component) {
  const Table& energy = *result.table("energy");
  for (size_t row = 0; row < energy.rows.size(); ++row) {
    if (energy.text(row, "component") == component) return energy.number(row, "mj_per_frame");
  }
  return std::nan("");
}

Result yolo_with(const std::vector<std::string>& overrides) {
  return run_shipped("qc_u", "yolo26n", overrides);
}

TEST(Power, AStoredConfigKeepsItsAreasAndEnergies) {
  for (const char* node : {"technology.node=3nm", "technology.node=5nm"}) {
    const Result result = run(load_config(shipped("tests/compatibility/0.2.0/resolved_gpnpu.yaml"),
                                          {node, "array.rows=32", "array.cols=32", "ocm.size=16MiB",
                                           "tile_dma.width=4", "cores=1", "ddr.device=flat"}),
                              network(kPointwise));
    EXPECT_DOUBLE_EQ(result.number("area.total_mm2"), 1024 * (16 * 11 + 1500) / 1e6 +
                                                          36.0 * 36 / 256 * 0.375 + 16 * 0.25 +
                                                          (128 * 1300 + 128 * 2600) / 1e6);
    EXPECT_DOUBLE_EQ(millijoules_of(result, "macs"), kPointwiseMacs * 0.05e-9);
    EXPECT_DOUBLE_EQ(millijoules_of(result, "dram (apart)"),
                     (result.ext_read + result.ext_write).real() * 64e-9);
    EXPECT_DOUBLE_EQ(result.number("power.leakage_mw"), 20 * result.number("area.total_mm2"));
  }
}

TEST(Power, ACompleteListOfPricesIncludesTheFinerTerms) {
  const Result result =
      run(default_config("gpnpu", {"energy.int8_mac=0.05", "energy.alu=0", "energy.lrm=1",
                                   "energy.ocm=0", "energy.clock=0", "energy.edge=0",
                                   "energy.broadcast=0", "energy.leakage=0", "energy.dram=64"}),
          network(kPointwise));
  constexpr double tiles = (16 + 8) * 1024;
  EXPECT_DOUBLE_EQ(result.number("power.energy_mj_per_frame"),
                   (1.05 * kPointwiseMacs + tiles) * 1e-9);
  EXPECT_DOUBLE_EQ(result.number("power.dram_mj_per_frame"),
                   (result.ext_read + result.ext_write).real() * 64e-9);
}

TEST(Power, SettingOneKeyToWhatAutoGivesChangesNothing) {
  const Config config = load_config("qc_u", {"ddr.device=lpddr5_6400"});
  const Config derived = resolved(config);
  const Workload workload = load_workload("small_cnn");
  const Result before = run(config, workload);
  for (const Setting& setting : derived.settings()) {
    if (setting.origin != Origin::derived) continue;
    const std::string pinned =
        setting.parameter->key + "=" + setting.parameter->format(setting.value);
    const Result after = run(with_overrides(config, {pinned}), workload);
    for (const char* figure : {"power.average_mw", "area.with_ddr_interface_mm2"})
      EXPECT_NEAR(after.number(figure) / before.number(figure), 1, 1e-9) << pinned;
  }
}

TEST(Power, AConfigsOwnEnergyFollowsTheVoltageFromTheOneThatItStates) {
  const Result result = run(default_config("gpnpu", {"energy.int8_mac=1", "energy.voltage=0.35V"}),
                            network(kPointwise));
  EXPECT_NEAR(millijoules_of(result, "macs") / (kPointwiseMacs * 1e-9), 4, 1e-9);
}

TEST(Power, MacsAtSevenNanometresWorkedOutByHand) {
  const Result result = run(
      default_config("gpnpu", {"technology.node=7nm", "technology.voltage=0.75V", "clock=1GHz"}),
      network(kPointwise));
  EXPECT_DOUBLE_EQ(millijoules_of(result, "macs"), kPointwiseMacs * 0.1e-9);
  EXPECT_DOUBLE_EQ(result.number("area.macs_mm2"), 1024 * 16 * 57.6 * 2.9 / 1e6);
}

TEST(Power, AnOperandIsReadOnceForAllTheOutputsThatItFeeds) {
  const auto lrm_bytes = [](const char* lines, const char* reuse) {
    return 1e9 * millijoules_of(
                     run(default_config("gpnpu", {"energy.lrm=1", reuse}), network(lines)), "lrm");
  };
  constexpr double tiles = (16 + 8) * 1024;
  EXPECT_NEAR(lrm_bytes(kPointwise, "array.operand_reuse=16"), kPointwiseMacs / 8 + tiles, 1e-6);
  EXPECT_NEAR(lrm_bytes(kPointwise, "array.operand_reuse=2"), kPointwiseMacs / 2 + tiles, 1e-6);
  EXPECT_NEAR(lrm_bytes("input x i8[1,16,32,32]\ny = Conv(x, i8[16,1,1,1]) group=16",
                        "array.operand_reuse=16"),
              3 * 16 * 1024, 1e-6);
}

TEST(Power, ABusyArrayAtThreeNanometresIsInTheRangeOfRealCores) {
  const Result result =
      run(load_config("qc_u", {"clock=1GHz"}),
          network("input x i8[1,256,64,64]\ny = Conv(x, i8[256,256,3,3]) pads=1"));
  const double tops_a_watt =
      2e-9 * real(result.workload.macs) / result.number("power.energy_mj_per_frame");
  EXPECT_GT(tops_a_watt, 7);
  EXPECT_LT(tops_a_watt, 18);
}

TEST(Power, TheClockSetsTheVoltageBetweenAFloorAndACeiling) {
  const auto volts_at = [](const std::string& clock) {
    return run_shipped("qc_u", "jet_mlp", {"clock=" + clock}).number("power.voltage_v");
  };
  EXPECT_EQ(volts_at("100MHz"), 0.58);
  EXPECT_EQ(volts_at("1.7GHz"), 0.7);
  EXPECT_NEAR(volts_at("2.55GHz"), 0.47 + 1.5 * 0.23, 1e-6);
  EXPECT_EQ(volts_at("8GHz"), 0.85);
  EXPECT_THAT(yolo_with({"clock=2.8GHz"}).warnings, ElementsAre());
  EXPECT_THAT(yolo_with({"clock=2.9GHz"}).warnings, ElementsAre(Says("past the 2808 MHz")));
  EXPECT_THAT(yolo_with({"technology.voltage=0.6V"}).warnings,
              ElementsAre(Says("at the set 0.6 V")));
  EXPECT_THAT(yolo_with({"technology.voltage=1.2V"}).warnings,
              ElementsAre(Says("and not at 1.2 V")));
  EXPECT_NEAR(
      millijoules_of(yolo_with({"clock=2.55GHz"}), "macs") / millijoules_of(yolo_with({}), "macs"),
      std::pow(0.815 / 0.7, 2), 1e-6);
}

TEST(Power, ANewerNodeIsSmallerAndTakesLess) {
  double area = HUGE_VAL;
  double power = HUGE_VAL;
  for (const std::string node : {"28nm", "22nm", "16nm", "12nm", "7nm", "5nm", "3nm"}) {
    const Result result = yolo_with({"technology.node=" + node, "clock=500MHz"});
    EXPECT_THAT(result.warnings, ElementsAre());
    EXPECT_LT(result.number("area.total_mm2"), area) << node;
    area = result.number("area.total_mm2");
    EXPECT_LT(result.number("power.average_mw"), power) << node;
    power = result.number("power.average_mw");
  }
}

TEST(Power, AUsersNodeIsReadBesideItsConfig) {
  const ScratchFolder folder;
  folder.write("mine.yaml", "version: 1\nbase: 3nm\nlogic_area: 0.824\n");
  const Result result =
      run(load_config(
              folder.write("chip.yaml", "version: 1\nbase: qc_u\ntechnology.node: mine.yaml\n")),
          load_workload("yolo26n"));
  EXPECT_DOUBLE_EQ(result.number("area.macs_mm2"), 2 * yolo_with({}).number("area.macs_mm2"));
}

TEST(Power, AtALowerRateAndAFixedVoltageOnlyLeakageStays) {
  const Result full = yolo_with({});
  const Result camera = yolo_with({"power.fps=30", "technology.voltage=0.7V"});
  const double leakage = full.number("power.leakage_mw");
  EXPECT_NEAR(camera.number("power.average_mw"),
              leakage + (full.number("power.average_mw") - leakage) * 30 / full.fps, 1e-6);
  EXPECT_EQ(camera.fps, full.fps);
  EXPECT_THAT(refusal<CannotRun>([] { yolo_with({"power.fps=900"}); }), HasSubstr("not the 900"));
}

TEST(Power, AtASetRateTheChipSlowsDownOrRacesAsIsBetter) {
  const Result slowed = yolo_with({"power.fps=600"});
  EXPECT_LT(slowed.number("power.total_mw"), slowed.number("power.racing_total_mw"));
  EXPECT_NEAR(slowed.number("power.latency_ms"), 1e3 / 600, 0.03);
  // It is the power of a chip that is built for that clock.
  const Result built =
      yolo_with({"power.fps=600", fmt::format("clock={}", slowed.number("power.clock_hz"))});
  EXPECT_NEAR(built.number("power.total_mw") / slowed.number("power.total_mw"), 1, 0.005);
  // A DRAM that draws much while it is awake.
  const Result raced =
      yolo_with({"power.fps=30", "energy.dram_standby=5000", "power.idle=retention"});
  EXPECT_EQ(raced.number("power.clock_hz"), 1.7e9);
  EXPECT_LT(raced.number("power.total_mw"), raced.number("power.slowed_total_mw"));
}

TEST(Power, SlowingAChipNeverRaisesItsPower) {
  double before = HUGE_VAL;
  for (const int megahertz : {2800, 2000, 1700, 1200, 800, 400, 100}) {
    const double power =
        yolo_with({fmt::format("clock={}MHz", megahertz)}).number("power.total_mw");
    EXPECT_LT(power, before) << megahertz;
    before = power;
  }
}

TEST(Power, NorDoesItAtASetRate) {
  double before = HUGE_VAL;
  for (const int megahertz : {2800, 1700, 850, 400, 100}) {
    const double power =
        yolo_with({fmt::format("clock={}MHz", megahertz), "power.fps=30"}).number("power.total_mw");
    EXPECT_LE(power, 1.001 * before) << megahertz;
    before = power;
  }
}

TEST(Power, ThePaceCanBeChosen) {
  EXPECT_EQ(yolo_with({"power.fps=600", "power.pace=race"}).number("power.clock_hz"), 1.7e9);
  EXPECT_EQ(yolo_with({"power.fps=30", "power.pace=slow", "energy.dram_standby=5000",
                       "power.idle=retention"})
                .number("power.voltage_v"),
            0.58);
}

TEST(Power, AFasterClockNeverShrinksASplitChip) {
  const auto area_at = [](const char* clock) {
    return run_shipped("qc_u", "jet_mlp", {"cores=4", "multicore.mode=split", clock})
        .number("area.total_mm2");
  };
  EXPECT_DOUBLE_EQ(area_at("clock=200MHz"), area_at("clock=2.8GHz"));
}

TEST(Power, StaggeredCoresDrawTheirMeanOverAPeriod) {
  for (const char* rate : {"power.fps=100", "power.fps=1500", "power.fps=2800"}) {
    const Result result = yolo_with({"cores=4", "power.idle=retention", "power.pace=race", rate});
    EXPECT_NEAR(result.millijoules.total().sum() / result.millijoules.seconds() /
                    result.number("power.total_mw"),
                1, 1e-9)
        << rate;
  }
}

TEST(Power, LeakageOfLogicAndSramRisesWithTheTemperature) {
  const Result cool = yolo_with({"technology.temperature=25C"});
  EXPECT_DOUBLE_EQ(cool.number("power.awake_sram_leakage_mw"), (16 + 36.0 * 36 / 256) * 0.233);
  EXPECT_NEAR(yolo_with({"technology.temperature=85C"}).number("power.awake_sram_leakage_mw") /
                  cool.number("power.awake_sram_leakage_mw"),
              4.9, 1e-9);
  EXPECT_NEAR(yolo_with({"technology.temperature=100C"}).number("power.awake_logic_leakage_mw") /
                  cool.number("power.awake_logic_leakage_mw"),
              9.7, 1e-9);
}

TEST(Power, EachIdleModeKeepsItsShareOfTheLeakageAndTakesItsTimeToWake) {
  const auto idling = [](const std::string& mode) {
    return run_shipped(
        "qc_u", "small_cnn",
        {"power.idle=" + mode, "power.fps=10", "technology.voltage=0.7V", "power.logic_off=0.1",
         "power.sram_retained=0.5", "power.sram_off=0.2", "compiler.resident_weights=true"});
  };
  const Result gated = idling("clock_gated");
  const Result retained = idling("retention");
  const Result off = idling("off");
  const double logic = gated.number("power.awake_logic_leakage_mw");
  const double sram = gated.number("power.awake_sram_leakage_mw");
  EXPECT_DOUBLE_EQ(gated.number("power.idle_mw"), logic + sram);
  EXPECT_DOUBLE_EQ(retained.number("power.idle_mw"), 0.1 * logic + 0.5 * sram);
  EXPECT_DOUBLE_EQ(off.number("power.idle_mw"), 0.1 * logic + 0.2 * sram);
  EXPECT_NEAR(off.number("power.average_mw") / off.number("power.idle_mw"), 1, 0.1);
  EXPECT_THAT(gated.notes, testing::Contains(HasSubstr("Leakage between jobs")));
  EXPECT_NEAR(retained.number("power.latency_ms") - gated.number("power.latency_ms"), 0.01, 1e-9);
  EXPECT_EQ(retained.ext_read, gated.ext_read);
  EXPECT_EQ(off.ext_read, run_shipped("qc_u", "small_cnn").ext_read);
  EXPECT_GT(off.ext_read, gated.ext_read);
}

TEST(Power, AChipWithNoTimeToBeOffKeepsItsWeights) {
  const auto idling = [](const std::string& mode, const std::string& fps) {
    return run_shipped("qc_u", "resnet50",
                       {"ocm.size=64MiB", "compiler.resident_weights=true",
                        "ddr.read_bandwidth=8GB/s", "power.idle=" + mode, "power.fps=" + fps});
  };
  const Result gated = idling("clock_gated", "1000");
  const Result off = idling("off", "1000");
  EXPECT_EQ(off.ext_read, gated.ext_read);
  EXPECT_EQ(off.number("power.total_mw"), gated.number("power.total_mw"));
  EXPECT_THAT(off.notes, testing::Contains(HasSubstr("so it stays on")));
  EXPECT_GT(idling("off", "10").ext_read, gated.ext_read * 10);
}

TEST(Power, ThePeakLiesBetweenTheMeanAndThatOfAShorterWindow) {
  for (int seed = 0; seed < 20; ++seed) {
    const auto over = [&](const std::string& window) {
      return run(load_config("qc_u", {"power.window=" + window, "power.fps=10", "power.idle=off"}),
                 random_network(seed));
    };
    const Result period = over(fmt::format("{}ms", 100 * random_network(seed).batch()));
    const double mean = period.number("power.total_mw");
    EXPECT_NEAR(period.millijoules.total().sum() / period.millijoules.seconds() / mean, 1, 1e-9)
        << seed;
    EXPECT_NEAR(period.number("power.peak_mw") / mean, 1, 1e-6) << seed;
    const double peak = over("1ms").number("power.peak_mw");
    EXPECT_GT(peak, mean) << seed;
    EXPECT_GE(over("1us").number("power.peak_mw") * (1 + 1e-6), peak) << seed;
  }
}

TEST(Power, WiresTakeLongerOnALargerChip) {
  const auto cycles_of = [](const char* key, const std::vector<std::string>& overrides) {
    return resolved(load_config("qc_u", overrides)).number(key);
  };
  EXPECT_EQ(cycles_of("tile_dma.latency", {}), 16);
  EXPECT_EQ(cycles_of("cost.loop", {}), 8);
  // 14 mm across the OCM and 3 mm along the edge and back, at 636 ps each, and a macro's 0.2 ns.
  EXPECT_EQ(cycles_of("tile_dma.latency", {"ocm.size=256MiB"}), 19);
  EXPECT_EQ(cycles_of("tile_dma.latency", {"ocm.size=256MiB", "tile_dma.latency=16"}), 16);
  EXPECT_GT(cycles_of("cost.loop", {"array.rows=4", "array.cols=256"}), 20);
  EXPECT_THAT(
      yolo_with({"array.rows=1", "array.cols=1024"}).warnings,
      ElementsAre(Says("no die is longer than 33 mm"), Says("far from any that was built")));
}

TEST(Power, LanesPayForTheirLrmsPorts) {
  EXPECT_GT(yolo_with({"array.macs_per_pe=32"}).number("area.lrm_mm2"),
            1.3 * yolo_with({}).number("area.lrm_mm2"));
}

TEST(Power, EachDramHasItsOwnEnergyAndEachChannelItsArea) {
  const auto on = [](const std::string& device, int channels) {
    return run_shipped("qc_u", "resnet18",
                       {"ddr.device=" + device, fmt::format("ddr.channels={}", channels)});
  };
  const Result one = on("lpddr5_6400", 1);
  EXPECT_DOUBLE_EQ(one.number("area.ddr_interface_mm2"), 0.725 + 0.496 * 0.412);
  EXPECT_DOUBLE_EQ(on("lpddr5_6400", 4).number("area.ddr_interface_mm2"),
                   4 * one.number("area.ddr_interface_mm2"));
  EXPECT_GT(millijoules_of(on("lpddr4_3200", 1), "dram (apart)"),
            2 * millijoules_of(one, "dram (apart)"));
  // One channel is busy nearly throughout, and powers down where a slow core leaves it idle.
  EXPECT_NEAR(millijoules_of(one, "dram_standby (apart)") * one.fps, 37.1, 3);
  const Result slow = run_shipped("qc_u", "resnet18", {"ddr.device=lpddr5_6400", "clock=10MHz"});
  EXPECT_LT(millijoules_of(slow, "dram_standby (apart)") * slow.fps, 8);
}

TEST(Power, CoresMultiplyAreaAndKeepTheEnergyOfAFrame) {
  const Result one = run_shipped("qc_u", "resnet18", {"ddr.read_bandwidth=10TB/s"});
  const Result four = run_shipped("qc_u", "resnet18", {"ddr.read_bandwidth=10TB/s", "cores=4"});
  EXPECT_DOUBLE_EQ(four.number("area.total_mm2"), 4 * one.number("area.total_mm2"));
  EXPECT_NEAR(four.number("power.energy_mj_per_frame") / one.number("power.energy_mj_per_frame"), 1,
              0.01);
}

}  // namespace
}  // namespace npusim
