// Operators that no source shows to compile or to be refused.
#include "support/laws.hpp"

namespace npusim {
namespace {

Result at_full_ports(const std::string& lines) {
  Result result = run(default_config("dataflow", {"stream.efficiency=1"}), network(lines));
  EXPECT_EQ(result.scope, "") << lines;
  expect_common_laws(result);
  return result;
}

TEST(DataflowUntested, ReshapesInARowAreOneLayerAtThePortsPace) {
  const Result result = at_full_ports(R"(input x f32[1,8,16,16]
    c = Conv(x, f32[8,8,1,1])
    cut = Reshape(c) shape=[1,8,4,4,4,4]
    turned = Transpose(cut) perm=[0,2,4,3,5,1]
    windows = Reshape(turned) shape=[16,16,8]
    y = Softmax(windows))");
  ASSERT_EQ(result.hardware_layers, 3);
  EXPECT_EQ(result.layers.at(1, "mapping"), Value(std::string("reshape")));
  EXPECT_EQ(result.layers.at(1, "cycles"), Value(int64_t{8 * 16 * 16 / 8}));
  EXPECT_THAT(result.notes, testing::Contains(HasSubstr("2 Reshape")));
}

TEST(DataflowUntested, AFlatInputCostsAsTheMapThatItBecomes) {
  const std::string convolution = "\ny = Conv(m, f32[8,1,5,5]) pads=2";
  EXPECT_EQ(
      at_full_ports("input x f32[1,1280]\nm = Reshape(x) shape=[1,1,32,40]" + convolution).cycles,
      at_full_ports("input m f32[1,1,32,40]" + convolution).cycles);
}

TEST(DataflowUntested, TokensBecomeAMapAtOneCostInAnySpelling) {
  const auto cycles = [](const std::string& to_map) {
    return at_full_ports("input x f32[1,256,64]\nt = LayerNormalization(x, f32[64])\n" + to_map +
                         "\ny = Conv(m, f32[64,64,1,1])")
        .cycles;
  };
  EXPECT_EQ(cycles("r = Reshape(t) shape=[1,16,16,64]\nm = Transpose(r) perm=[0,3,1,2]"),
            cycles("r = Transpose(t) perm=[0,2,1]\nm = Reshape(r) shape=[1,64,16,16]"));
}

TEST(DataflowUntested, AShiftedWindowBlockIsTimedToItsEnd) {
  const Result result = at_full_ports(R"(input x f32[1,16,8,8]
    c = Conv(x, f32[16,16,1,1])
    flat = Reshape(c) shape=[1,16,64]
    tokens = Transpose(flat) perm=[0,2,1]
    n = LayerNormalization(tokens, f32[16])
    m = Reshape(n) shape=[1,8,8,16]
    low = Slice(m) axes=1 starts=2 ends=8
    high = Slice(m) axes=1 starts=0 ends=2
    rolled = Concat(low, high) axis=1
    cut = Reshape(rolled) shape=[1,2,4,2,4,16]
    turned = Transpose(cut) perm=[0,1,3,2,4,5]
    w = Reshape(turned) shape=[4,16,16]
    k = Transpose(w) perm=[0,2,1]
    s = MatMul(w, k)
    masked = Add(s, f32[4,16,16])
    p = Softmax(masked)
    o = MatMul(p, w)
    back = Reshape(o) shape=[1,64,16]
    y = Add(back, tokens))");
  EXPECT_EQ(result.executed_macs(), 64 * 16 * 16 + 2 * 4 * 16 * 16 * 16);
}

TEST(DataflowUntested, RecurrencesAndTransformsAreProducts) {
  const auto cycles = [](const std::string& lines) {
    const Config config = default_config(
        "dataflow",
        {"cluster.subclusters=2", "clusters=1", "rate.tile_start=0", "compiler.compute_cap=1"});
    return run(config, network(lines)).layers.at(0, "cycles");
  };
  // One of the two subclusters combines the gates. A step is 4 tiles of gates, each 24 + 8 deep.
  EXPECT_EQ(cycles("input x f32[10,1,24]\ny = LSTM(x, f32[1,32,24], f32[1,32,8])"),
            Value(int64_t{10 * 4 * 32}));
  // 8 lines of 32 real numbers give 32 complex ones: 8 tiles, 32 deep, on both subclusters.
  EXPECT_EQ(cycles("input x f32[1,8,32,1]\ny = DFT(x)"), Value(int64_t{8 * 32 / 2}));
}

}  // namespace
}  // namespace npusim
