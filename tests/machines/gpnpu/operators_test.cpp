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

TEST(GpnpuOperators, ABatchedBranchIsSlicedToFitTheOcm) {
  // All crops together hold 76.6 MiB between the two convolutions.
  const Result result = run_lines(R"(input x u8[1,3,270,480]
    input boxes f32[25,4]
    crops = RoiAlign(x, boxes, i64[25]) output_height=224 output_width=224 sampling_ratio=1
    wide = Conv(crops, i8[64,3,3,3]) pads=1
    small = Conv(wide, i8[8,64,3,3]) pads=1 strides=2
    y = GlobalAveragePool(small))");
  EXPECT_EQ(result.number("memory.spill_bytes"), 0);
  EXPECT_THAT(to_text(result.layers.at(1, "mapping"), Style::text), HasSubstr("slices"));
}

TEST(GpnpuOperators, ADecodeThatLosesItsKernelSaysSo) {
  const std::string detector = R"(input x i8[1,16,20,20]
    classes = Conv(x, i8[1,16,1,1])
    sides = Conv(x, i8[4,16,1,1])
    flat_classes = Reshape(classes) shape=[1,1,400]
    boxes = Reshape(sides) shape=[1,4,400]
    scores = Sigmoid(flat_classes)
    best = TopK(scores) k=10
    picks = Expand(best@1) shape=[1,4,10]
    scaled = Mul(boxes, f32[1,1,400])
    y = GatherElements(scaled, picks) axis=2
  )";
  EXPECT_THAT(run_lines(detector).warnings, testing::IsEmpty());
  EXPECT_THAT(run_lines(detector + "all = Exp(scaled)\noutput all").warnings,
              ElementsAre(Says("looks like a detector's decode")));
}

TEST(GpnpuOperators, AClassifierOverTimeIsNoDetector) {
  EXPECT_THAT(run_lines(R"(input x i8[1,1,64,96]
    classes = Conv(x, i8[10,1,3,3]) pads=1
    flat = Reshape(classes) shape=[1,10,6144]
    scores = Sigmoid(flat)
    y = TopK(scores) k=5)")
                  .warnings,
              testing::IsEmpty());
}

TEST(GpnpuOperators, HeadsThatShareTheirKeysReadThemOnce) {
  const auto attention = [](const std::string& operands) {
    return run_lines("input k i8[1,2,1,4096,64]\ninput v i8[1,2,1,4096,64]\n" + operands + R"(
      t = Transpose(keys) perm=[0,1,3,2]
      s = MatMul(q, t)
      w = Softmax(s)
      y = MatMul(w, values))",
                     {"ocm.size=512KiB"});
  };
  const Result grouped = attention(R"(input q i8[1,2,4,64]
    keys = Reshape(k) shape=[1,2,4096,64]
    values = Reshape(v) shape=[1,2,4096,64])");
  const Result repeated = attention(R"(input q i8[1,8,1,64]
    k4 = Expand(k) shape=[1,2,4,4096,64]
    v4 = Expand(v) shape=[1,2,4,4096,64]
    keys = Reshape(k4) shape=[1,8,4096,64]
    values = Reshape(v4) shape=[1,8,4096,64])");
  EXPECT_LT(repeated.ext_read, Bytes(2 * 2 * 4096 * 64 + 1024));
  EXPECT_NEAR(repeated.cycles.real() / grouped.cycles.real(), 1, 0.05);
}

TEST(GpnpuOperators, SelectingFewIsCheaperThanSelectingMany) {
  for (const std::string machine : {"gpnpu", "cube"}) {
    const auto cycles = [&](const std::string& k) {
      return run(default_config(machine),
                 network("input x i8[1,80000]\nt = TopK(x) k=" + k + "\ny = Relu(t@0)"))
          .cycles;
    };
    EXPECT_LT(cycles("1").real() * (machine == "cube" ? 1.1 : 2), cycles("3000").real()) << machine;
  }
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
