// What a file says of its weights, frames and random numbers reaches each machine.
#include "support/laws.hpp"

namespace npusim {
namespace {

TEST(Reading, NarrowWeightsAreReadAtTheirStoredSize) {
  // 4 Mi weights, which no config here keeps on its chip.
  constexpr double weights = 2048 * 2048;
  for (const Config& config :
       {load_config("qc_u"), load_config("ascend310", {"compiler.resident_weights=false"})}) {
    for (const auto& [layer, bytes] :
         {std::pair("i16[1,2048]\ny = MatMul(x, i8[2048,2048]) precision=int16", weights),
          std::pair("i16[1,2048]\ny = MatMul(x, i4[2048,2048]) precision=int16", weights / 2),
          std::pair("i8[1,2048]\ny = MatMul(x, i2[2048,2048])", weights / 4),
          std::pair("i8[1,2048]\ny = MatMul(x, i4[2048,2048]) group_size=32", weights * 9 / 16),
          std::pair("f16[1,1,1536]\ny = LSTM(x, f16[1,2048,1536], f16[1,2048,512]) precision=w4a16",
                    weights * 33 / 64)}) {
      const Result result = run(config, network(std::string("input x ") + layer));
      EXPECT_NEAR(result.ext_read.real(), bytes, 0.03 * bytes) << config.name << ": " << layer;
    }
  }
}

TEST(Reading, TheDataflowChipHoldsTheSameSize) {
  const auto held = [](const std::string& type) {
    const Workload layer = network(
        fmt::format("input x i16[1,64,8,8]\ny = Conv(x, {}[64,64,1,1]) precision=int16", type));
    return number_in(run(load_config("hailo8"), layer).layers.at(0, "weight_bytes"));
  };
  EXPECT_EQ(held("i16"), 8192);
  EXPECT_EQ(held("i8"), 4096);
}

TEST(Reading, WithOneFrameTheFpsIsOneOverTheLatency) {
  const std::string points = "input x f32[400,16,9]\ny = MatMul(x, f32[9,32])";
  ReadOptions one;
  one.frames = 1;
  for (const char* name : {"qc_u", "ascend310"}) {
    const Result result = run(load_config(name), network(points, one));
    EXPECT_DOUBLE_EQ(result.fps, 1 / result.latency_seconds()) << name;
  }
  for (const char* name : {"qc_u", "ascend310", "hailo8", "hls4ml"}) {
    const Result result = run(load_config(name), network(points, one));
    EXPECT_EQ(result.workload.batch, 1) << name;
    EXPECT_LE(result.mac_utilization(), 1) << name;
    EXPECT_LT(result.fps, run(load_config(name), network(points)).fps / 20) << name;
  }
}

TEST(Reading, AnFpgaTakesAFramesImagesInTurn) {
  const std::string images = "input x f32[4,3,16,16]\ny = Conv(x, f32[4,3,3,3])";
  ReadOptions one;
  one.frames = 1;
  const Result whole = run(load_config("hls4ml"), network(images, one));
  const Result apart = run(load_config("hls4ml"), network(images));
  EXPECT_EQ(whole.cycles, apart.cycles);
  EXPECT_DOUBLE_EQ(whole.fps, apart.fps / 4);
}

TEST(Reading, RandomNumbersTakeTime) {
  const std::string layer = "input x f32[1,64,64,64]\nc = Conv(x, f32[64,64,1,1])\n";
  for (const char* name : {"qc_u", "ascend310"}) {
    const Result noisy =
        run(load_config(name),
            network(layer + "n = RandomNormal(f32[]{0}) shape=[1,64,64,64]\ny = Add(c, n)"));
    expect_common_laws(noisy);
    EXPECT_GT(noisy.cycles, run(load_config(name), network(layer + "y = Add(c, c)")).cycles);
  }
}

}  // namespace
}  // namespace npusim
