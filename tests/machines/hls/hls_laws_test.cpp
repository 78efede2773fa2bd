#include "support/laws.hpp"
#include "support/random_cases.hpp"

namespace npusim {
namespace {

constexpr int kSeeds = 60;

/// Writes a trace of the layers that hls4ml has, with branches that join again.
class TraceMaker {
 public:
  explicit TraceMaker(int seed) : dice_(seed) {}

  std::string make(int frames) {
    channels_ = dice_.between(1, 4);
    side_ = dice_.between(4, 10);
    lines_ = fmt::format("input x f32[{0},{1},{2},{2}]\n", frames, channels_, side_);
    std::string x = convolve("x", dice_.between(2, 6));
    for (int64_t blocks = dice_.between(1, 5); blocks > 0; --blocks) x = block(x);
    if (dice_.chance(60)) {
      x = add(
          fmt::format("Gemm({}, f32[{},5])", add("Flatten(" + x + ")"), channels_ * side_ * side_));
      x = add((dice_.chance(50) ? "Softmax(" : "LogSoftmax(") + x + ")");
    }
    return lines_ + "y = Tanh(" + x + ")";
  }

 private:
  std::string add(const std::string& call) {
    std::string name = fmt::format("n{}", ++count_);
    lines_ += name + " = " + call + "\n";
    return name;
  }

  std::string convolve(const std::string& x, int64_t filters) {
    const auto kernel = dice_.pick<int64_t>({1, 3});
    const std::string sums = add(fmt::format("Conv({0}, f32[{1},{2},{3},{3}]) pads={4}", x, filters,
                                             channels_, kernel, kernel / 2));
    channels_ = filters;
    return dice_.chance(60) ? add("Relu(" + sums + ")") : sums;
  }

  std::string block(const std::string& x) {
    const int64_t channels = channels_;
    switch (dice_.between(0, 5)) {
      case 0:
        return add(fmt::format("Add({}, {})", x, convolve(convolve(x, 3), channels)));
      case 1: {
        const std::string branch = convolve(x, 2);
        channels_ += channels;
        return add(fmt::format("Concat({}, {}) axis=1", branch, x));
      }
      case 2:
        side_ *= 2;
        return add("Resize(" + x + ") scales=[1,1,2,2]");
      case 3:
        side_ += 3;
        return add("Pad(" + x + ") pads=[0,0,1,2,0,0,2,1]");
      case 4:
        side_ = (side_ - 1) / 2 + 1;
        return add("MaxPool(" + x + ") kernel_shape=3 strides=2 pads=1");
      default:
        return add(fmt::format("Conv({0}, f32[{1},1,3,3]) group={1} pads=1", x, channels));
    }
  }

  Dice dice_;
  std::string lines_;
  int64_t count_ = 0;
  int64_t channels_ = 1;
  int64_t side_ = 1;
};

Result run_random(int seed, int frames = 1, const std::vector<std::string>& more = {}) {
  Dice dice(seed + 1'000'000);
  const Config config = default_config(
      "hls", {dice.chance(50) ? "hls.io_type=io_stream" : "hls.io_type=io_parallel",
              dice.chance(50) ? "hls.strategy=resource" : "hls.strategy=latency",
              fmt::format("hls.reuse_factor={}", dice.pick<int>({1, 1, 2, 5, 9, 40})),
              fmt::format("hls.parallelization_factor={}", dice.pick<int>({1, 2, 7, 1000}))});
  return run(with_overrides(config, more), network(TraceMaker(seed).make(frames)));
}

TEST(HlsLaws, TheSlowestLayerSetsTheInterval) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    const Result result = run_random(seed);
    expect_common_laws(result);
    EXPECT_GE(result.number("ii"), result.number("slowest_layer.ii"));
    EXPECT_LE(result.number("ii"), result.number("slowest_layer.ii") + 1);
    EXPECT_GE(result.cycles.real(), result.number("slowest_layer.ii"));
    EXPECT_LE(result.cycles.count(), layer_sum(result, "latency"));
  }
}

TEST(HlsLaws, InAFullPipelineAnotherInferenceTakesOneInterval) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    const Result one = run_random(seed);
    const Result many = run_random(seed, 12);
    expect_common_laws(many);
    EXPECT_EQ(many.workload.batch, 12);
    EXPECT_EQ(many.number("ii"), one.number("ii"));
    EXPECT_GE(many.cycles.real(), 12 * one.number("slowest_layer.ii"));
    EXPECT_EQ((run_random(seed, 13).cycles - many.cycles).real(), one.number("ii"));
  }
}

TEST(HlsLaws, MoreMultipliersAreNeverSlower) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    const Result base = run_random(seed);
    for (const char* more : {"hls.reuse_factor=1", "hls.parallelization_factor=1000000"}) {
      const Result larger = run_random(seed, 1, {more});
      EXPECT_GE(larger.number("multipliers"), base.number("multipliers"));
      EXPECT_LE(larger.number("ii"), base.number("ii"));
      EXPECT_LE(larger.cycles, base.cycles);
    }
  }
}

}  // namespace
}  // namespace npusim
