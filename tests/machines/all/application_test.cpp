// The costs of what a whole application holds beside its network.
#include "support/laws.hpp"

namespace npusim {
namespace {

Result run_on(const std::string& config, const std::string& lines,
              const std::vector<std::string>& overrides = {}) {
  Result result = run(load_config(config, overrides), network(lines));
  expect_common_laws(result);
  return result;
}

std::string lstm_of(int steps, int hidden) {
  return fmt::format("input x i8[{0},1,32]\ny = LSTM(x, i8[1,{1},32], i8[1,{1},{2}])", steps,
                     4 * hidden, hidden);
}

std::string with_kernel(const std::string& description) {
  return fmt::format("kernel K {{outputs: same, {}}}\ninput x u8[1,4,128,128]\ny = K(x)",
                     description);
}

std::string suppression_of(int boxes) {
  return fmt::format(
      "input b f32[1,4000,4]\ninput s f32[1,2,4000]\ny = NonMaxSuppression(b, s) bound={}", boxes);
}

class Applications : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(On, Applications, testing::Values("qc_u", "ascend310"));

TEST_P(Applications, ARecurrentLayerTakesItsStepsInTurnAndFetchesItsWeightsOnce) {
  const auto after = [&](int steps) { return run_on(GetParam(), lstm_of(steps, 256)); };
  const double first = (after(200).cycles - after(100).cycles).real();
  EXPECT_GT(first, 100 * 100);
  EXPECT_NEAR((after(300).cycles - after(200).cycles).real(), first, 0.1 * first);
  constexpr double weights = 4 * 256 * (32 + 256);
  EXPECT_GE(after(200).ext_read.real(), weights);
  EXPECT_LT(after(200).ext_read.real(), 2.5 * weights);
}

TEST_P(Applications, ALoopFetchesItsWeightsOnce) {
  const Result result = run_on(GetParam(), R"(input x i8[1,512]
    const w i8[512,512]
    a = MatMul(x, w) turn=1
    b = MatMul(a, w) turn=2
    y = MatMul(b, w) turn=3)");
  EXPECT_LT(result.ext_read.real(), 1.2 * 512 * 512);
}

TEST_P(Applications, ASuppressionCostsEachBoxThatItKeepsAndSaysSo) {
  const auto cycles = [&](int boxes) { return run_on(GetParam(), suppression_of(boxes)).cycles; };
  const double more = (cycles(200) - cycles(100)).real();
  // Each round holds 4,000 boxes against one, in 15 operations, on at most 1,024 lanes.
  EXPECT_GT(more, 100.0 * 4000 * 15 / 1024);
  EXPECT_NEAR((cycles(300) - cycles(200)).real(), more, 0.05 * more);
  EXPECT_THAT(join(run_on(GetParam(), suppression_of(100)).notes, " "),
              AllOf(HasSubstr("keeps 100"), HasSubstr("--max-selected")));
}

TEST_P(Applications, ACacheUpdateWritesOnlyTheNewRow) {
  const Result result = run_on(GetParam(), R"(input cache i8[1,8,2048,64]
    input row i8[1,8,1,64]
    input at i64[1]
    y = TensorScatter(cache, row, at) axis=2)");
  EXPECT_LT(result.ext_read + result.ext_write, Bytes(4096));
}

TEST_P(Applications, OtherOperatorsReadAllTheirInput) {
  for (const char* last :
       {"y = NonZero(x)", "y = Col2Im(x) block_shape=[2,2] image_shape=[129,129]",
        "s = Reshape(x) shape=[1,-1,1]\ny = STFT(s) frame_step=128 frame_length=256",
        "s = Reshape(x) shape=[256,256,1]\ny = DFT(s)",
        "input n i64[1]\ny = ReverseSequence(x, n) batch_axis=0 time_axis=1",
        "input at i64[1,4,16384]\ny = MaxUnpool(x, at) kernel_shape=[2] strides=[2]"}) {
    EXPECT_GE(run_on(GetParam(), fmt::format("input x f32[1,4,16384]\n{}", last)).ext_read,
              Bytes(4) * 16384 * 2)
        << last;
  }
}

TEST_P(Applications, AKernelsCostIsMarkedAsTheUsers) {
  const Result result = run_on(GetParam(), with_kernel("per_output: {alu: 100}"));
  for (size_t row = 0; row < result.operators.rows.size(); ++row)
    EXPECT_EQ(std::get<bool>(result.operators.at(row, "user_kernel")),
              std::get<std::string>(result.operators.at(row, "name")) == "y");
  EXPECT_GT(result.number("user_kernels.cycles"), 65536.0 * 100 / 1024);
  EXPECT_THAT(to_text(result, {}), HasSubstr("user's own costs"));
}

double compute_of(const std::string& description, const std::vector<std::string>& overrides = {}) {
  const Result result = run_on("qc_u", with_kernel(description), overrides);
  return std::get<int64_t>(result.layers.at(0, "compute.other")) * 1.0;
}

TEST(GpnpuKernels, CountedAndMeasuredWorkIsSharedByThePes) {
  // 65,536 results on 1,024 PEs.
  EXPECT_NEAR(compute_of("per_output: {alu: 100}"), 64 * 100, 64);
  EXPECT_NEAR(compute_of("measured: {cycles: 8000, array: 16x16}"), 2000, 64);
  EXPECT_NEAR(
      compute_of("measured: {cycles: 8000, array: 16x16}", {"array.rows=16", "array.cols=16"}),
      8000, 256);
}

TEST(GpnpuKernels, AMeasurementHoldsForFewerOutputsThanPes) {
  for (const char* shape : {"3", "1,10", "100,4", "1,1500"}) {
    const Result result = run_on(
        "qc_u",
        fmt::format("kernel K {{outputs: same, measured: {{cycles: 100000, array: 32x32}}}}\n"
                    "input x u8[{}]\ny = K(x)",
                    shape));
    EXPECT_NEAR(result.cycles.real(), 100'000, 2000) << shape;
  }
}

TEST(GpnpuKernels, APointwiseOneIsFused) {
  const Result result = run_on("qc_u", R"(kernel K {outputs: same, per_output: {alu: 3}}
    input x i8[1,16,32,32]
    a = Conv(x, i8[16,16,1,1])
    b = K(a)
    y = Conv(b, i8[16,16,1,1]))");
  EXPECT_EQ(result.layers.rows.size(), 1);
}

TEST(GpnpuKernels, AWindowAddressesAndScratchCostWhatTheyNeed) {
  const auto with = [](const std::string& description) {
    return run_on("qc_u", with_kernel(description));
  };
  const Result plain = with("per_output: {alu: 1}");
  // Each PE makes 64 results, and fetches 24 neighbours for each.
  EXPECT_GE(std::get<int64_t>(
                with("window: 5, per_output: {alu: 1}").layers.at(0, "breakdown.data_array")),
            64 * 24);
  EXPECT_GT(with("per_output: {alu: 1, addresses: 1}").cycles, plain.cycles * 2);
  EXPECT_GE(with("scratch: 2 KiB, per_output: {alu: 1}").number("memory.lrm_peak_bytes"), 2048);
  EXPECT_THAT([&] { with("scratch: 8 KiB, per_output: {alu: 1}"); },
              testing::ThrowsMessage<CannotRun>(HasSubstr("'scratch' of the kernel 'K'")));
}

TEST(GpnpuRecurrence, ALargerArrayIsNeverSlower) {
  const std::string lstm = R"(input x f32[128,8,80]
    y = LSTM(x, f32[2,1024,80], f32[2,1024,256]) direction=bidirectional)";
  double least = HUGE_VAL;
  for (int side = 16; side <= 96; side += 4) {
    const double cycles =
        run_on("qc_u", lstm,
               {fmt::format("array.rows={}", side), fmt::format("array.cols={}", side)})
            .cycles.real();
    EXPECT_LE(cycles, 1.03 * least) << side;
    least = std::min(least, cycles);
  }
}

TEST(GpnpuRecurrence, TheLoopOverTimeBearsItsLayersName) {
  const std::vector<Phase> phases = run_on("qc_u", lstm_of(10, 64)).phases;
  EXPECT_GT(phases.size(), 1);
  for (const Phase& phase : phases) EXPECT_EQ(phase.name, "y");
}

TEST(GpnpuRecurrence, OnlyTheWeightsThatDoNotFitAreLoadedAgain) {
  // 1,024 units have 4 MiB of weights, which is all of the LRM. Twice the units have four times
  // that.
  const auto step = [](int hidden) {
    const auto cycles = [&](int steps) {
      return run_on("qc_u", lstm_of(steps, hidden), {"ocm.size=32MiB"}).cycles;
    };
    return (cycles(40) - cycles(20)).real();
  };
  EXPECT_GT(step(1024), step(960));
  EXPECT_LT(step(1024), step(2048) / 12);
}

TEST(DataflowHost, ANetworkWithoutMacsCountsItsOperators) {
  const Result result = run_on("hailo8", R"(kernel K {outputs: same, per_output: {alu: 3}}
    input x i8[1,16,32,32]
    a = MaxPool(x) kernel_shape=[2,2] strides=2
    y = K(a))");
  EXPECT_THAT(result.warnings, testing::Contains(Says("only 50.0% of the operators")));
}

TEST(DataflowHost, TheHeadlineGivesTheShareThatWasTimed) {
  const Result result = run_on("hailo8", R"(kernel K {outputs: same, per_output: {alu: 3}}
    input x i8[1,16,32,32]
    a = Conv(x, i8[16,16,1,1])
    b = K(a)
    y = Conv(b, i8[48,16,1,1]))");
  EXPECT_EQ(result.scope, "chip only: a part of the network, with 25.0% of the MACs");
  EXPECT_EQ(result.number("timed_mac_share"), 0.25);
  EXPECT_THAT(to_text(result, {}), HasSubstr("25.0% of the MACs"));
  EXPECT_THAT(result.warnings, testing::Contains(Says("75.0% are left to the host")));
}

}  // namespace
}  // namespace npusim
