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

/// An attention whose scores `s` pass through `steps` and become `e`.
std::string attention_with(const std::string& steps, const std::string& query = "q = Relu(x)") {
  return "input x i8[1,4,512,32]\nv = Abs(x)\nk = Transpose(v) perm=[0,1,3,2]\n" + query +
         "\ns = MatMul(q, k)\n" + steps + "\np = Softmax(e)\ny = MatMul(p, v)";
}

TEST(GpnpuOperators, OperatorsOnAnAttentionsScoresCostTheirWork) {
  const auto compute = [](const std::string& steps) {
    return run_lines(attention_with(steps)).category("compute").count();
  };
  constexpr int64_t scores_per_pe = 4 * 512 * 512 / 1024;
  const int64_t plain = compute("e = Identity(s)");
  EXPECT_GE(compute("e = Tanh(s)") - plain, 12 * scores_per_pe);
  EXPECT_GE(compute("t = Erf(s)\ne = Tanh(t)") - plain, 2 * 12 * scores_per_pe);
  EXPECT_GE(compute("e = HardSwish(s)") - plain, 5 * scores_per_pe);
  EXPECT_GE(compute("e = Reciprocal(s)") - plain, 16 * scores_per_pe);
}

TEST(GpnpuOperators, ARotaryEmbeddingMakesNoEncoderFaster) {
  const std::string rotary = R"(r = Relu(x)
    halves = Split(r) axis=3 num_outputs=2
    negated = Neg(halves@1)
    turned = Concat(negated, halves) axis=3
    by_cosine = Mul(r, i8[512,32])
    by_sine = Mul(turned, i8[512,32])
    q = Add(by_cosine, by_sine))";
  EXPECT_LT(run_lines(attention_with("e = Identity(s)")).cycles,
            run_lines(attention_with("e = Identity(s)", rotary)).cycles);
}

TEST(GpnpuOperators, AChangeOfPrecisionPaysForEachElement) {
  const auto compute = [](const std::string& type, const std::string& first,
                          const std::string& second) {
    const std::string lines =
        fmt::format("input x {}[1,64,32,32]\na = Abs(x) precision={}\ny = Neg(a) precision={}",
                    type, first, second);
    return run_lines(lines, {"compiler.fusion=false"}).category("compute").real();
  };
  // Each PE has 64 elements. Widening one takes 2 cycles, and narrowing it 7. An output that does
  // not have its operator's precision takes 2 more.
  const double narrow = compute("i8", "int8", "int8");
  const double wide = compute("f16", "fp16", "fp16");
  EXPECT_NEAR(compute("i8", "fp16", "fp16") - wide, (2 + 2) * 64, 2);
  EXPECT_NEAR(compute("i8", "int8", "fp16") + compute("f16", "fp16", "int8") - narrow - wide,
              (2 + 2 + 7 + 2) * 64, 2);
  EXPECT_EQ(compute("i8", "w4a8", "int8"), narrow);
}

TEST(GpnpuOperators, ElementwiseWorkJoinsATransposedConvolution) {
  const std::string layer =
      "input x i8[1,32,62,54]\nd = ConvTranspose(x, i8[32,32,2,2]) strides=2\n";
  const Cycles alone = run_lines(layer + "y = Identity(d)").cycles;
  EXPECT_EQ(run_lines(layer + "y = Relu(d)").cycles, alone);
  EXPECT_EQ(
      run_lines(layer + "b = Add(d, i8[32,1,1])\nn = BatchNormalization(b)\ny = Relu(n)").cycles,
      alone);
  EXPECT_GT(run_lines(layer + "y = Add(d, i8[124,108])").cycles, alone);
}

TEST(GpnpuOperators, ANormLoadsParametersThatAreComputedAtRunTime) {
  const std::string inputs = "input x i8[1,512,8,8]\ninput scale i8[512]\n";
  EXPECT_EQ(run_lines(inputs + "y = BatchNormalization(x, scale)").ext_read,
            run_lines("input x i8[1,512,8,8]\ny = BatchNormalization(x)").ext_read + Bytes(512));
}

TEST(GpnpuOperators, TheNotesSayWhatIsSkipped) {
  EXPECT_THAT(run_lines(attention_with("e = Add(s, i8[512,512]) diagonals=[-511,0]")).notes,
              testing::Contains(HasSubstr("Skips up to 49.9% of an attention's scores")));
  EXPECT_THAT(run_lines(attention_with("e = Tanh(s)")).notes,
              Not(testing::Contains(HasSubstr("Skips"))));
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
