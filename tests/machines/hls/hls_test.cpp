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
  EXPECT_EQ(of_layer(parallel, 0, "reuse_factor"), 9);
  EXPECT_EQ(of_layer(parallel, 0, "multipliers"), 4 * 2);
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
  EXPECT_THAT(settings(3), ElementsAre(8, 1, 0)) << "PF comes from the most specific section alone";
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
  EXPECT_THAT(result.warnings, ElementsAre(Says("TargetCycles"), Says("'Dens'")));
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
  EXPECT_THAT(refusal<CannotRun>([] { run_shipped("hls4ml", "resnet18"); }),
              HasSubstr("(Add) is not modelled"));
}

TEST(HlsLaws, EveryKeyMovesSomeOutput) {
  const Workload workload = load_workload("small_cnn");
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
        return outputs;
      });
}

}  // namespace
}  // namespace npusim
