// Products of two tensors and recurrent layers, which no synthesis report has.
#include "support/laws.hpp"

namespace npusim {
namespace {

Result built_with(const std::string& lines, const std::vector<std::string>& overrides = {}) {
  Result result = run(default_config("hls", overrides), network(lines));
  expect_common_laws(result);
  return result;
}

int64_t cell_of(const Result& result, size_t layer, std::string_view column) {
  return std::get<int64_t>(result.layers.at(layer, column));
}

/// 12 steps of 3 inputs and 8 hidden units, as PyTorch exports them, and a dense layer on the last.
std::string classifier(const std::string& type, int gates, int batch = 1) {
  return fmt::format(R"(input x f32[{2},12,3]
    t = Transpose(x) perm=[1,0,2]
    r = {0}(t, f32[1,{1},3], f32[1,{1},8])
    s = Squeeze(r@0) axes=1
    b = Transpose(s) perm=[1,0,2]
    last = Gather(b, i64[]{{-1}}) axis=1
    y = MatMul(last, f32[8,2]))",
                     type, 8 * gates, batch);
}

TEST(HlsRecurrence, OneCellServesAllSteps) {
  for (const auto& [type, gates, name] :
       {std::tuple("LSTM", 4, "LSTM"), std::tuple("GRU", 3, "GRU"),
        std::tuple("RNN", 1, "SimpleRNN")}) {
    for (const char* io : {"hls.io_type=io_parallel", "hls.io_type=io_stream"}) {
      const Result result = built_with(classifier(type, gates), {io});
      ASSERT_EQ(result.hardware_layers, 2);
      EXPECT_EQ(result.layers.at(0, "type"), Value(std::string(name)));
      EXPECT_EQ(result.layers.at(0, "timing"), Value(std::string("assumed")));
      EXPECT_EQ(cell_of(result, 0, "macs"), 12 * (3 + 8) * 8 * gates);
      EXPECT_EQ(cell_of(result, 0, "multipliers"), (3 + 8) * 8 * gates);
      EXPECT_EQ(cell_of(result, 0, "ii"), 12 * (1 + 1 + 6) + 1);
      EXPECT_LE(cell_of(result, 1, "ii"), 3) << "the dense layer reads the last step alone";
    }
  }
}

TEST(HlsRecurrence, EachProductHasItsOwnValidReuseFactor) {
  const Result result =
      built_with(classifier("LSTM", 4), {"hls.layers=LSTM.Strategy=Resource LSTM.ReuseFactor=4"});
  EXPECT_EQ(cell_of(result, 0, "reuse_factor"), 3);
  EXPECT_EQ(cell_of(result, 0, "multipliers"), 3 * 32 / 3 + 8 * 32 / 4);
  EXPECT_EQ(cell_of(result, 0, "ii"), 12 * (4 + 1 + 6) + 1);
  EXPECT_THAT(result.warnings, ElementsAre(Says("ReuseFactor 4 is invalid")));
}

TEST(HlsRecurrence, TheStepsAreNoBatch) {
  const Result four = built_with(classifier("GRU", 3, 4));
  EXPECT_EQ(four.workload.batch, 4);
  EXPECT_EQ(four.number("ii"), 97);
  const Result steps_first = built_with("input x f32[12,1,3]\ny = RNN(x, f32[1,8,3], f32[1,8,8])");
  EXPECT_EQ(steps_first.workload.batch, 1);
  EXPECT_EQ(steps_first.number("ii"), 97);
  EXPECT_THAT(steps_first.warnings, testing::IsEmpty());
}

TEST(HlsRecurrence, StreamedLayersOverlapUnlessOneRunsBackwards) {
  const auto latency = [](const std::string& direction) {
    return built_with(fmt::format(R"(input x f32[12,1,8]
      a = RNN(x, f32[1,8,8], f32[1,8,8])
      s = Squeeze(a@0) axes=1
      y = RNN(s, f32[1,8,8], f32[1,8,8]) direction={})",
                                  direction),
                      {"hls.io_type=io_stream"})
        .number("inference_cycles");
  };
  EXPECT_EQ(latency("forward"), 97 + 1 + 8);
  EXPECT_EQ(latency("reverse"), 2 * 97);
}

TEST(HlsProduct, HasAMultiplierForEachValueOfAWord) {
  const std::string gate = "input x f32[1,6,4,4]\ninput g f32[1,6,4,4]\ny = Mul(x, g)";
  EXPECT_EQ(cell_of(built_with(gate), 0, "multipliers"), 6 * 16);
  const Result reused = built_with(gate, {"hls.reuse_factor=3"});
  EXPECT_EQ(cell_of(reused, 0, "multipliers"), 2 * 16);
  EXPECT_EQ(reused.number("ii"), 3);
  const Result streamed = built_with(gate, {"hls.io_type=io_stream"});
  EXPECT_EQ(cell_of(streamed, 0, "multipliers"), 6);
  EXPECT_EQ(cell_of(streamed, 0, "ii"), 16);
  EXPECT_THAT(streamed.notes, testing::Contains(AllOf(HasSubstr("assumed"), HasSubstr("Merge"))));
}

TEST(HlsProduct, FoldsIntoNoWeights) {
  EXPECT_EQ(built_with("input x f32[1,8]\nd = MatMul(x, f32[8,8])\ns = Mul(d, d)\n"
                       "y = Mul(s, f32[8])")
                .hardware_layers,
            3);
}

TEST(HlsProduct, OtherMerges) {
  const std::string pair = "input a f32[1,1,8]\ninput b f32[1,8,1]\n";
  const Result dot = built_with(pair + "y = MatMul(a, b)");
  EXPECT_EQ(dot.layers.at(0, "type"), Value(std::string("Dot")));
  EXPECT_EQ(cell_of(dot, 0, "multipliers"), 8);
  EXPECT_EQ(cell_of(built_with(pair + "y = MatMul(b, a)"), 0, "multipliers"), 64);
  EXPECT_EQ(built_with("input a f32[1,8]\ninput b f32[1,8]\ny = Mean(a, b)").number("ii"), 1);
  const Result gated = built_with("input x f32[1,2,4,4]\ng = GlobalAveragePool(x)\ny = Mul(x, g)",
                                  {"hls.io_type=io_stream"});
  EXPECT_GE(gated.number("inference_cycles"), 2 * 16) << "the product waits for the whole pool";
}

}  // namespace
}  // namespace npusim
