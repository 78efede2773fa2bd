#include "support/laws.hpp"

namespace npusim {
namespace {

TEST(Power, AreaAndEnergyWorkedOutByHand) {
  const Result result =
      run(default_config("gpnpu", {"energy.alu=0", "energy.lrm=0", "energy.ocm=0", "energy.clock=0",
                                   "energy.edge=0", "energy.broadcast=0", "energy.leakage=0"}),
          network("input x i8[1,16,32,32]\ny = Conv(x, i8[8,16,1,1])"));
  EXPECT_DOUBLE_EQ(result.number("power.energy_mj_per_frame"), 16 * 8 * 1024 * 0.05e-9);
  EXPECT_DOUBLE_EQ(result.number("power.dram_mj_per_frame"),
                   (result.ext_read + result.ext_write).real() * 64e-9);
  EXPECT_DOUBLE_EQ(result.number("area.total_mm2"), 1024 * (16 * 11 + 1500) / 1e6 +
                                                        36.0 * 36 / 256 * 0.375 + 16 * 0.25 +
                                                        (128 * 1300 + 128 * 2600) / 1e6);
}

TEST(Power, TheLrmsPayForTilesButNotForWeightsOrDdrTraffic) {
  const Result result =
      run(default_config("gpnpu", {"energy.int8_mac=0", "energy.alu=0", "energy.lrm=1",
                                   "energy.ocm=0", "energy.clock=0", "energy.edge=0",
                                   "energy.broadcast=0", "energy.leakage=0", "array.lrm=4KiB"}),
          network("input x i8[1,16,32,32]\ny = Conv(x, i8[8,16,1,1])"));
  constexpr double operands = 16 * 8 * 1024;
  constexpr double tiles = (16 + 8) * 1024;
  EXPECT_DOUBLE_EQ(result.number("power.energy_mj_per_frame"), (operands + tiles) * 1e-9);
}

TEST(Power, AtALowerRateOnlyLeakageStays) {
  const Result full = run_shipped("qc_u", "yolo26n");
  const Result camera = run_shipped("qc_u", "yolo26n", {"power.fps=30"});
  const double leakage = full.number("power.leakage_mw");
  EXPECT_NEAR(camera.number("power.average_mw"),
              leakage + (full.number("power.average_mw") - leakage) * 30 / full.fps, 1e-6);
  EXPECT_EQ(camera.fps, full.fps);
  EXPECT_THAT(refusal<CannotRun>([] { run_shipped("qc_u", "yolo26n", {"power.fps=900"}); }),
              HasSubstr("not the 900"));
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
