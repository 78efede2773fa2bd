#include "support/laws.hpp"

namespace npusim {
namespace {

Result run_lines(const std::string& lines, const std::vector<std::string>& overrides = {}) {
  return run(default_config("gpnpu", overrides), network(lines));
}

TEST(GpnpuOperators, ADownscalingResizeReadsEveryRowThatItsFilterTouches) {
  const Result result = run_lines(
      "input x u8[1,3,1080,1920]\ny = Resize(x) sizes=[1,3,540,960] mode=linear", {"io.bits=8"});
  EXPECT_GE(result.ext_read, Bytes(3) * 1080 * 1920);
}

TEST(GpnpuOperators, BoxesAreNoBatch) {
  const Result result = run_lines(R"(input x u8[1,3,270,480]
    input boxes f32[10,4]
    y = RoiAlign(x, boxes, i64[10]) output_height=32 output_width=32 sampling_ratio=1)");
  EXPECT_NEAR(result.fps * result.latency_seconds(), 1, 1e-9);
}

TEST(GpnpuOperators, SelectingFewIsCheaperThanSelectingMany) {
  const auto cycles = [](const std::string& k) {
    return run_lines("input x i8[1,80000]\nt = TopK(x) k=" + k + "\ny = Relu(t@0)").cycles;
  };
  EXPECT_LT(cycles("1") * 2, cycles("3000"));
}

TEST(GpnpuOperators, WaitingCoresDrawLessThanWorkingOnes) {
  const auto power = [](const std::string& gated) {
    return run_shipped("qc_u", "resnet50",
                       {"cores=8", "ddr.read_bandwidth=4GB/s", "energy.gated=" + gated})
        .number("power.average_mw");
  };
  EXPECT_LT(power("0.1"), power("1") / 2);
}

}  // namespace
}  // namespace npusim
