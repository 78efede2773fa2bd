#include "machines/dataflow/compiler/compile.hpp"

#include "machines/dataflow/compiler/cuts.hpp"
#include "machines/dataflow/compiler/lower.hpp"
#include "machines/dataflow/compiler/splits.hpp"
#include "machines/dataflow/timing.hpp"
#include "planning/buffer_schedule.hpp"
#include "support/chips.hpp"
#include "support/helpers.hpp"
#include "support/random_cases.hpp"

namespace npusim::dataflow {
namespace {

Parameters chip_with(const std::vector<std::string>& overrides = {}) {
  return read_parameters(config_with(declared_parameters(), overrides));
}

Network lowered(const std::string& lines, const ReadOptions& options = {}) {
  return lower_graph(network("input x f32[1,16,32,32]\n" + lines, options), chip_with());
}

std::vector<std::string> kinds(const std::string& lines) {
  return mapped(lowered(lines).layers, [](const Layer& layer) { return layer.kind; });
}

const std::string kConv = "c = Conv(x, f32[16,16,3,3]) pads=1\n";

TEST(DataflowLowering, FusesActivationsHoweverTheyAreSpelt) {
  EXPECT_THAT(kinds(kConv + "s = Sigmoid(c)\ny = Mul(c, s)"), ElementsAre("conv"));
  EXPECT_THAT(kinds(kConv + "p = Softplus(c)\nt = Tanh(p)\ny = Mul(c, t)"), ElementsAre("conv"));
  EXPECT_THAT(kinds(kConv + "y = Relu(c)\noutput c"), ElementsAre("conv", "relu"));
}

TEST(DataflowLowering, FusesAnAddOnlyBeforeTheActivation) {
  EXPECT_THAT(kinds(kConv + "a = Add(c, x)\ny = Relu(a)"), ElementsAre("conv"));
  EXPECT_THAT(kinds(kConv + "r = Relu(c)\ny = Add(r, x)"), ElementsAre("conv", "add"));
}

TEST(DataflowLowering, RoutesTransposedConvolutionsByKernelAndStride) {
  EXPECT_THAT(kinds("y = ConvTranspose(x, f32[16,8,4,4]) strides=2 pads=1"), ElementsAre("DECONV"));
  EXPECT_THAT(kinds("y = ConvTranspose(x, f32[16,8,3,3]) strides=2 pads=1"),
              ElementsAre("SUPER_DECONV", "depth-to-space"));
}

TEST(DataflowLowering, LeavesARefusedOperatorAndWhatFollowsToTheHost) {
  const Network net = lowered(kConv + "t = TopK(c) k=3\ny = Relu(t@0)");
  EXPECT_THAT(net.on_host, ElementsAre(1, 2));
  EXPECT_EQ(net.streams.back().host_bytes, Bytes(16 * 32 * 32));
}

TEST(DataflowLowering, EachLayerHasItsOwnPrecision) {
  ReadOptions options;
  options.precisions = {{"c", Precision::w4a8}, {"y", Precision::int16}};
  const Network net = lowered(kConv + "y = Conv(c, f32[16,16,3,3]) pads=1", options);
  EXPECT_EQ(net.layers[0].weights, Bytes(16 * 16 * 9 / 2));
  EXPECT_EQ(net.layers[1].weights, Bytes(16 * 16 * 9 * 2));
  EXPECT_DOUBLE_EQ(compute_cycles(net.layers[0].work, chip_with()), 8 * (16 * 9 + 21));
  EXPECT_DOUBLE_EQ(compute_cycles(net.layers[1].work, chip_with()),
                   32 * 16 * 16 * 9 / 3.1 + 8 * 21);
}

TEST(DataflowLowering, RefusesARowOverTheLimit) {
  EXPECT_EQ(lowered("y = Conv(x, f32[4096,16,1,1])").layers.size(), 1);
  EXPECT_THAT(refusal<CannotRun>([] { lowered("y = Conv(x, f32[4097,16,1,1])"); }),
              HasSubstr("rows over 128 KiB"));
}

TEST(DataflowLowering, FoldsALongSequenceIntoRows) {
  const Network net =
      lower_graph(network("input s f32[1,80,1,1000]\nc = Conv(s, f32[384,80,1,3]) pads=[0,1,0,1]\n"
                          "r = Reshape(c) shape=[1,384,1000]\nt = Transpose(r) perm=[0,2,1]\ny = "
                          "MatMul(t, f32[384,1536])"),
                  chip_with());
  EXPECT_EQ(net.layers[0].rows, 3);
  EXPECT_EQ(net.layers[1].rows, 12);
  for (const Layer& layer : net.layers) EXPECT_GE(layer.rows * layer.work.width, 1000);
  for (const Stream& stream : net.streams) EXPECT_LE(stream.row_bytes(), Bytes(128 * kKiB));
}

TEST(DataflowCuts, PayForAContextThatFetchesMoreAhead) {
  // Cutting after two layers costs 5 more, and hides the 20 that the last layer's weights take.
  const Estimate last{30, 20, 0};
  const Estimates estimates{{{10, 0, 0}, {25, 0, 20}}, {{50, 0, 0}, {40, 20, 0}}, {last}};
  const Cuts cuts = cheapest_cuts(estimates, 2, true);
  EXPECT_THAT(cuts.ends, ElementsAre(2, 3));
  EXPECT_EQ(cuts.cycles, 35);
  EXPECT_THAT(cheapest_cuts(estimates, 3, false).ends, ElementsAre(1, 2, 3));
  EXPECT_TRUE(cheapest_cuts(estimates, 4, false).ends.empty());
}

TEST(DataflowBuffers, AWindowTakesItsKernelAndOneRowMore) {
  const BufferSchedule window({32, 3, 1, 1}, 32, 32);
  EXPECT_DOUBLE_EQ(window.lead(), 2.0 / 32);
  EXPECT_EQ(window.capacity(window.lead()), 4);
  // Beside two such layers, a skip waits four rows, and holds one for each end.
  EXPECT_EQ(BufferSchedule(RowWindow::in_step(32), 32, 32).capacity(5.0 / 32), 6);
}

TEST(DataflowSplits, EachAxisRelievesItsOwnLimit) {
  const auto fastest = [](const std::string& lines) {
    return options_for(lower_graph(network(lines), chip_with()).layers[0], chip_with());
  };
  EXPECT_GT(fastest("input x f32[1,64,8,8]\ny = Conv(x, f32[512,64,3,3]) pads=1")
                .back()
                .split.by_features,
            1);
  EXPECT_GT(
      fastest("input x f32[1,8,8,640]\ny = Conv(x, f32[8,8,3,3]) pads=1").back().split.by_width, 1);
  EXPECT_GT(fastest("input x f32[1,400000]\ny = MatMul(x, f32[400000,8])")
                .front()
                .split.by_input_features,
            1);
}

TEST(DataflowCompile, NoClusterIsOverdrawnAndContextsCoverTheLayers) {
  int cut = 0;
  for (int seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    const Parameters chip = chip_with(random_dataflow(seed));
    try {
      const Network net = lower_graph(random_network(seed), chip);
      if (net.layers.empty()) continue;
      const Program program = compile(net, chip);
      cut += program.contexts.size() > 1 ? 1 : 0;
      int64_t next = 0;
      for (const Context& context : program.contexts) {
        EXPECT_EQ(std::exchange(next, context.end), context.first);
        Resources sum;
        for (const Resources& cluster : context.clusters) {
          EXPECT_TRUE(cluster.within(cluster_of(chip)));
          sum += cluster;
        }
        EXPECT_TRUE(sum.within(context.used) && context.used.within(sum));
        for (const Split& split : context.splits)
          EXPECT_LE(split.each.subclusters, chip.piece_subclusters);
      }
      EXPECT_EQ(next, count_of(net.layers));
    } catch (const CannotRun&) {
      continue;
    }
  }
  EXPECT_GT(cut, 30);
}

}  // namespace
}  // namespace npusim::dataflow
