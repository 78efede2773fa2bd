#include "support/laws.hpp"

namespace npusim {
namespace {

TEST(Gpnpu, OneConvolutionWorkedOutByHand) {
  const Result result =
      run(default_config("gpnpu"),
          network("input x i8[1,16,32,32]\nc = Conv(x, i8[64,16,3,3]) pads=1\ny = Relu(c)"));
  // 144 taps on 16 lanes, and a drain. The ReLU is the requantization's clamp.
  EXPECT_EQ(result.category("mac"), Cycles(9 + 2) * 64);
  EXPECT_EQ(result.ext_read, Bytes(16 * 1024 + 64 * (144 + 8)));
  EXPECT_EQ(result.ext_write, Bytes(1024) * 64);
}

TEST(Gpnpu, MeetsThePublishedTableThatItWasFittedTo) {
  const Result result = run_shipped("qc_u", "yolo26n");
  const auto expect_within = [&](std::string_view key, double published, double tolerance) {
    EXPECT_NEAR(result.number(key), published, tolerance * published) << key;
  };
  expect_within("cycles", 2'064'775, 0.03);
  expect_within("breakdown.compute", 837'475, 0.1);
  expect_within("breakdown.data_array", 210'233, 0.1);
  expect_within("breakdown.mac", 450'031, 0.1);
  expect_within("breakdown.data_external", 63'516, 0.1);
  expect_within("breakdown.data_ocm", 501'209, 0.1);
  expect_within("traffic.ext_read_bytes", 7.15 * kMiB, 0.03);
  expect_within("traffic.ext_write_bytes", 7200, 0);
  expect_within("memory.spill_bytes", 0, 0);
  expect_within("memory.ocm_peak_bytes", 7.862 * kMiB, 0.25);
  EXPECT_LE(result.number("memory.lrm_peak_bytes"), 4096);
  EXPECT_THAT(result.notes,
              testing::Contains(
                  HasSubstr("hand-written kernel, as the vendor used, for: attention, decode")));
}

TEST(Gpnpu, ASmallOcmSpillsAndASlowDdrBounds) {
  const Result result =
      run_shipped("qc_u", "yolo26n", {"ocm.size=1MiB", "ddr.read_bandwidth=2GB/s"});
  EXPECT_GT(result.number("memory.spill_bytes"), kMiB);
  EXPECT_GT(result.category("data_external"), result.cycles / 2);
}

TEST(Gpnpu, NarrowWeightsSaveTrafficAndWideNumbersCostTime) {
  const auto in = [](const std::string& precision) {
    return run_shipped("qc_u", "resnet50", {"compiler.precision=" + precision});
  };
  const Result int8 = in("int8");
  EXPECT_NEAR(in("w4a8").ext_read.real() / int8.ext_read.real(), 0.51, 0.02);
  EXPECT_GT(in("fp16").cycles, int8.cycles);
  EXPECT_GT(in("int16").category("mac"), int8.category("mac") * 3);
  EXPECT_THAT(in("fp16").notes, testing::Contains(HasSubstr("fp16 rate is assumed")));
}

TEST(Gpnpu, ABatchReusesItsWeights) {
  const std::vector<std::string> slow{"ddr.read_bandwidth=8GB/s"};
  const Result one = run_shipped("qc_u", "resnet50", slow);
  const Result eight = run_shipped("qc_u", "resnet50", slow, batch_of(8));
  EXPECT_LT(eight.ext_read.real(), 1.25 * one.ext_read.real());
  EXPECT_GT(eight.fps, 3 * one.fps);
}

TEST(Gpnpu, CoresScaleUntilTheyShareASlowDdr) {
  const auto speedup = [](const std::string& bandwidth) {
    return run_shipped("qc_u", "resnet18", {"cores=4", bandwidth}).fps /
           run_shipped("qc_u", "resnet18", {bandwidth}).fps;
  };
  EXPECT_NEAR(speedup("ddr.read_bandwidth=2TB/s"), 4, 0.1);
  EXPECT_NEAR(speedup("ddr.read_bandwidth=2GB/s"), 1, 0.05);
}

TEST(Gpnpu, ResidentWeightsLeaveOnlyTheFrameToFetch) {
  EXPECT_EQ(run_shipped("camera_lpddr4", "yolo26n", {"ocm.size=8MiB"}).ext_read,
            Bytes(3) * 640 * 640);
  const Bytes partly = run_shipped("camera_lpddr4", "resnet18").ext_read;
  EXPECT_LT(partly + Bytes(kMiB),
            run_shipped("camera_lpddr4", "resnet18", {"compiler.resident_weights=false"}).ext_read);
}

TEST(Gpnpu, AKernelOfAListTakesAsLongAsItDoesAlone) {
  const Result list = run_shipped("qc_u", "sdxl_convs");
  ASSERT_EQ(list.layers.rows.size(), 47);
  ReadOptions one;
  one.end_nodes = {std::get<std::string>(list.layers.at(20, "name"))};
  EXPECT_EQ(run_shipped("qc_u", "sdxl_convs", {}, one).cycles.count(),
            std::get<int64_t>(list.layers.at(20, "cycles")));
  EXPECT_THAT(to_text(list), AllOf(HasSubstr("Sum of latencies"), Not(HasSubstr("FPS"))));
}

TEST(Gpnpu, RefusesARunThatWouldTakeHours) {
  EXPECT_THAT(refusal([] { run_shipped("qb1", "yolo26l", {"cores=64"}, batch_of(4096)); }),
              HasSubstr("events or more, past the limit"));
}

}  // namespace
}  // namespace npusim
