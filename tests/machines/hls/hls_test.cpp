#include "support/laws.hpp"

namespace npusim {
namespace {

int64_t of_layer(const Result& result, size_t layer, std::string_view column) {
  return std::get<int64_t>(result.layers.at(layer, column));
}

Result synthesize(const std::string& lines, const std::vector<std::string>& overrides) {
  return run(default_config("hls", overrides), network(lines));
}

TEST(Hls, ThePullRequestsFormulaHoldsExactly) {
  for (const auto& [input, weights, pixels] :
       {std::tuple("1,2,8,8", "4,2,3,3", 36), std::tuple("1,6,14", "5,6,3", 12),
        std::tuple("1,18,4,6", "3,18,1,1", 24)}) {
    for (const int reuse : {1, 2, 3, 9, 18}) {
      for (const int parallel : {1, 2, 4, 12}) {
        for (const auto& [strategy, overhead] :
             {std::pair("Resource", 4), std::pair("Latency", 1)}) {
          const Result result = synthesize(
              fmt::format("input x f32[{}]\ny = Conv(x, f32[{}])", input, weights),
              {"hls.rules=pr600",
               fmt::format("hls.layers=y.Strategy={} y.ReuseFactor={} y.ParallelizationFactor={}",
                           strategy, reuse, parallel)});
          EXPECT_EQ(of_layer(result, 0, "ii"), (reuse + overhead) * pixels / parallel + 1);
          EXPECT_EQ(result.number("ii"), (reuse + overhead) * pixels / parallel + 1);
          expect_common_laws(result);
        }
      }
    }
  }
}

TEST(Hls, InvalidFactorsSnapToTheNearestAndATieToTheSmaller) {
  const Result dense = synthesize("input x f32[1,16]\ny = Gemm(x, f32[16,5])",
                                  {"hls.strategy=resource", "hls.reuse_factor=48"});
  EXPECT_EQ(of_layer(dense, 0, "reuse_factor"), 16);
  EXPECT_EQ(of_layer(dense, 0, "dsps"), 5);
  EXPECT_THAT(dense.warnings, ElementsAre(Says("valid values are 1,2,4,8,16,80")));

  const std::string conv = "input x f32[1,1,6,6]\ny = Conv(x, f32[4,1,3,3])";
  const std::vector<std::string> asked{"hls.strategy=resource", "hls.reuse_factor=18",
                                       "hls.parallelization_factor=3"};
  const Result parallel = synthesize(conv, asked);
  EXPECT_EQ(of_layer(parallel, 0, "reuse_factor"), 18);
  EXPECT_EQ(of_layer(parallel, 0, "multipliers"), 2 * 2);
  EXPECT_THAT(parallel.warnings, ElementsAre(Says("ParallelizationFactor 3"), Says("Vivado")));
  const Result stream =
      run(with_overrides(default_config("hls", asked), {"hls.io_type=io_stream"}), network(conv));
  EXPECT_EQ(of_layer(stream, 0, "ii"), 36 * (18 + 6) + 1);
  EXPECT_THAT(stream.warnings, ElementsAre(Says("does nothing under io_stream")));
}

TEST(Hls, TheTwoRuleSetsDiffer) {
  const std::string small = "input x f32[1,3,28,28]\ny = Conv(x, f32[32,3,4,4]) strides=4";
  EXPECT_EQ(synthesize(small, {"hls.rules=pr600"}).number("ii"), 246);
  EXPECT_THAT(synthesize(small, {"hls.rules=pr600"}).warnings,
              ElementsAre(Says("switched to Resource")));
  EXPECT_NEAR(synthesize(small, {}).number("ii"), 51, 2);
  const auto wide = [](int width) {
    return fmt::format("input x f32[1,1,{}]\ny = Conv(x, f32[1,1,1])", width);
  };
  EXPECT_THAT(synthesize(wide(4096), {}).warnings, testing::IsEmpty());
  EXPECT_THAT(synthesize(wide(4097), {}).warnings, ElementsAre(Says("4,096")));
  EXPECT_THAT(refusal<CannotRun>([&] { synthesize(wide(4097), {"hls.rules=pr600"}); }),
              HasSubstr("4,096"));
}

TEST(Hls, StreamingOverlapsLayersAndParallelOnlyInferences) {
  const Result stream = run_shipped("hls4ml", "svhn_cnn", {"hls.io_type=io_stream"}, batch_of(3));
  EXPECT_EQ(stream.number("ii"), 1028);
  EXPECT_EQ(stream.cycles.real(), stream.number("inference_cycles") + 2 * 1028);
  const Result parallel = run_shipped("hls4ml", "small_cnn");
  EXPECT_EQ(parallel.cycles.count(), layer_sum(parallel, "latency"));
  EXPECT_EQ(run_shipped("hls4ml", "jet_mlp").number("ii"), 1);
  EXPECT_EQ(synthesize("input x f32[1,2,8,8]\nr = Relu(x)\ny = Conv(r, f32[2,2,3,3]) pads=1",
                       {"hls.io_type=io_stream"})
                .number("ii"),
            100 + 3 + 1);
}

TEST(Hls, ReadsAUsersOwnConfig) {
  const ScratchFolder folder;
  const std::string file = "hls.config_file=" + folder.write("hls4ml_config.yml", R"(Backend: Vitis
KerasModel: !keras_model 'keras_model.h5'
ClockPeriod: 4
Part: null
HLSConfig:
  Model: {Precision: {default: 'fixed<16,6>'}, ReuseFactor: 2, Strategy: Resource, ParallelizationFactor: 4}
  LayerType:
    Conv2D: {ReuseFactor: 3, ParallelizationFactor: 2}
  LayerName:
    conv2: {ReuseFactor: 8, Precision: {weight: 'ap_fixed<8,1>', result: auto}, Trace: false}
    gone: {ReuseFactor: 1}
)");
  const Result result = run_shipped("hls4ml", "small_cnn", {file});
  const auto settings = [&](size_t layer) {
    return std::vector{of_layer(result, layer, "reuse_factor"),
                       of_layer(result, layer, "parallelization_factor"),
                       of_layer(result, layer, "dsps")};
  };
  EXPECT_EQ(result.machine.clock, Hertz(250'000'000));
  EXPECT_THAT(settings(0), ElementsAre(3, 2, 48));
  EXPECT_THAT(settings(3), ElementsAre(8, 2, 0)) << "A name without PF takes its type's";
  EXPECT_THAT(settings(5), ElementsAre(2, 1, 640));
  EXPECT_THAT(result.warnings, ElementsAre(Says("no layer is named 'gone'")));
  EXPECT_EQ(of_layer(run_shipped("hls4ml", "small_cnn", {file, "hls.reuse_factor=4"}), 5, "ii"), 4);
  EXPECT_THAT(refusal([&] {
                load_config("hls4ml", {"hls.config_file=" +
                                       folder.write("bad.yml", "Model:\n  ReuseFactor: 0")});
              }),
              HasSubstr("bad.yml:2: ReuseFactor: expected a positive whole number"));
}

TEST(Hls, TakesKerasNamesAndSaysWhatItLeavesOut) {
  const ScratchFolder folder;
  const std::string file = folder.write("h.yml", R"(ClockPeriod: 10
HLSConfig:
  Model: {TargetCycles: 200}
  LayerType: {PointwiseConv2D: {ReuseFactor: 2}, Dens: {ReuseFactor: 8}}
  LayerName: {dense: {ReuseFactor: 4}}
)");
  const Result result = synthesize(
      "input x f32[1,4,2,2]\nc = Conv(x, f32[4,4,1,1])\nf = Flatten(c)\nnet/dense/MatMul = "
      "MatMul(f, f32[16,4])\ny = Relu(net/dense/MatMul)",
      {"hls.config_file=" + file});
  EXPECT_EQ(of_layer(result, 0, "reuse_factor"), 2);
  EXPECT_EQ(of_layer(result, 1, "reuse_factor"), 4);
  EXPECT_THAT(result.warnings, ElementsAre(Says("TargetCycles"), Says("'Dens'"),
                                           Says("no operator is named exactly 'dense'")));
  EXPECT_EQ(result.config[0].value, Value(int64_t{100'000'000}));
}

TEST(Hls, ABatchNormAfterAnActivationHasMultipliers) {
  const Result result = synthesize(
      "input x f32[1,32]\nr = Relu(x)\ny = BatchNormalization(r, f32[32], f32[32], f32[32], "
      "f32[32])",
      {});
  EXPECT_EQ(of_layer(result, 1, "multipliers"), 32);
}

TEST(Hls, AbsorbsLayoutAndRefusesOtherOperators) {
  EXPECT_EQ(synthesize("input x f32[1,6,6,2]\nt = Transpose(x) perm=[0,3,1,2]\nc = Conv(t, "
                       "f32[2,1,3,3]) group=2\nf = Flatten(c)\n"
                       "m = MatMul(f, f32[32,4])\ny = Add(m, f32[4])",
                       {})
                .layers.rows.size(),
            2);
  for (const auto& test : std::vector<std::pair<std::string, std::string>>{
           {"g = GlobalAveragePool(x)\ny = Add(x, g)", "(Add) is not modelled: it broadcasts"},
           {"y = Concat(x, x) axis=0", "changes dimension 0"},
           {"y = Concat(x, f32[1,2,4,4]) axis=1", "a constant"},
           {"y = Pad(x) pads=[0,0,-1,0,0,0,0,0]", "it crops"},
           {"y = ConvTranspose(x, f32[2,2,2,2])", "(ConvTranspose) is not modelled"}})
    EXPECT_THAT(refusal<CannotRun>([&] { synthesize("input x f32[1,2,4,4]\n" + test.first, {}); }),
                HasSubstr(test.second));
}

TEST(Hls, ADepthwiseLayersFactorMayDivideChannelsTimesKernel) {
  const std::string depthwise = "input x f32[1,4,5,5]\ny = Conv(x, f32[4,1,3,3]) group=4";
  const Result stream = synthesize(
      depthwise, {"hls.strategy=resource", "hls.reuse_factor=12", "hls.io_type=io_stream"});
  EXPECT_EQ(of_layer(stream, 0, "reuse_factor"), 12);
  EXPECT_EQ(of_layer(stream, 0, "multipliers"), 4 * 9 / 12);
  EXPECT_THAT(stream.warnings, testing::IsEmpty());
  EXPECT_THAT(synthesize(depthwise, {"hls.strategy=resource"}).warnings,
              ElementsAre(Says("no io_parallel Resource form")));
}

TEST(Hls, DimensionZeroIsTheBatch) {
  const auto perceptron = [](int rows) {
    return synthesize(fmt::format("input x f32[{},8]\nh = Gemm(x, f32[8,4])\ny = Relu(h)", rows),
                      {"hls.reuse_factor=2"});
  };
  const Result many = perceptron(50);
  EXPECT_EQ(many.number("ii"), 2);
  EXPECT_EQ(many.workload.batch, 50);
  EXPECT_EQ(many.cycles, perceptron(1).cycles + Cycles(49 * 2));
  EXPECT_DOUBLE_EQ(many.mac_utilization(), 1);
  EXPECT_EQ(synthesize("input x f32[3,5,8]\ny = MatMul(x, f32[8,4])", {}).number("ii"), 5 + 2);
  const Result mixed =
      synthesize("input x f32[4,8]\nf = Reshape(x) shape=[1,32]\ny = Gemm(f, f32[32,4])", {});
  EXPECT_EQ(mixed.workload.batch, 1);
  EXPECT_THAT(mixed.warnings, ElementsAre(Says("mixes values")));
}

TEST(Hls, AResidualAddWaitsForItsLongerPath) {
  const std::string block =
      "input x f32[1,8]\na = Gemm(x, f32[8,8])\nb = Gemm(a, f32[8,8])\nr = Relu(b)\n"
      "c = Gemm(r, f32[8,8])\ns = Add(a, c)\ny = LogSoftmax(s)";
  const Result result = synthesize(block, {});
  EXPECT_EQ(result.cycles.count(), 2 + 2 + 1 + 2 + 1 + 4);
  EXPECT_EQ(run(default_config("hls"), network(block, batch_of(40))).cycles,
            result.cycles + Cycles(39))
      << "The short path holds nothing back";
  EXPECT_EQ(result.layers.at(3, "timing"), Value("derived"));
  EXPECT_EQ(result.layers.at(4, "timing"), Value("assumed"));
  EXPECT_THAT(result.notes,
              testing::Contains(AllOf(HasSubstr("assumed"), HasSubstr("Merge, LogSoftmax"))));
}

TEST(Hls, MovementsStreamAWordACycle) {
  for (const auto& [lines, words] : std::vector<std::pair<std::string, int>>{
           {"y = Resize(x) scales=[1,1,2,3]", 8 * 18},
           {"y = Pad(x) pads=[0,0,1,0,0,0,2,1]", 7 * 7},
           {"r = Relu(x)\ny = Concat(x, r) axis=1", 4 * 6},
           {"r = Relu(x)\ny = Concat(x, r) axis=2", 8 * 6},
           {"t = Transpose(x) perm=[0,2,3,1]\ny = Pad(t) pads=[0,1,1,0,0,1,1,0]", 6 * 8}}) {
    const std::string trace = "input x f32[1,3,4,6]\n" + lines;
    EXPECT_EQ(synthesize(trace, {"hls.io_type=io_stream"}).number("ii"), words) << lines;
    EXPECT_EQ(synthesize(trace, {}).number("ii"), 1) << lines;
  }
  const std::string map = "input x f32[1,2,8,8]\n";
  EXPECT_EQ(
      synthesize(map + "p = Pad(x) pads=[0,0,1,1,0,0,1,1]\ny = Conv(p, f32[2,2,3,3])",
                 {"hls.io_type=io_stream"})
          .number("ii"),
      synthesize(map + "y = Conv(x, f32[2,2,3,3]) pads=1", {"hls.io_type=io_stream"}).number("ii"));
}

TEST(HlsLaws, EveryKeyMovesSomeOutput) {
  const Workload workload = load_workload("small_cnn");
  const Workload recurrent = network("input x f32[5,1,4]\ny = RNN(x, f32[1,2,4], f32[1,2,2])");
  expect_every_key_matters(
      default_config(
          "hls", {"hls.reuse_factor=9", "hls.layers=conv2.Strategy=Resource conv2.ReuseFactor=1"}),
      [&](const Config& config) {
        std::string outputs;
        for (const auto& more : std::vector<std::vector<std::string>>{
                 {},
                 {"hls.rules=pr600"},
                 {"hls.io_type=io_stream"},
                 {"hls.io_type=io_stream", "hls.layers=Dense.Strategy=Resource"}}) {
          const Result result = run(with_overrides(config, more), workload);
          outputs += to_csv(result.layers) + std::to_string(result.fps);
        }
        return outputs + to_csv(run(config, recurrent).layers);
      });
}

}  // namespace
}  // namespace npusim
