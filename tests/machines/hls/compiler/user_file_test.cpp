#include "machines/hls/compiler/compile.hpp"
#include "machines/hls/compiler/layer_names.hpp"
#include "support/helpers.hpp"

namespace npusim::hls {
namespace {

using testing::IsEmpty;

/// The layers `wide`, `point` and `head`, with all warnings.
Design designed(const std::string& yaml) {
  const Workload workload = traced(
      "input x f32[1,2,6,6]\nwide = Conv(x, f32[4,2,3,3])\npoint = Conv(wide, f32[2,4,1,1])\n"
      "flat = Flatten(point)\nhead = Gemm(flat, f32[32,6])\noutput head");
  const Settings settings =
      settings_of(Config("hls", declared_parameters()), parse_user_file(yaml, "h.yml"));
  Design design = compile(workload, settings);
  append(design.warnings, settings.warnings);
  append(design.warnings, LayerNames(settings.names).warnings(workload.graph));
  return design;
}

std::vector<int64_t> each(const Design& design, int64_t Layer::*field) {
  return mapped(design.layers, [&](const Layer& layer) { return layer.*field; });
}

TEST(Hls4mlFile, OnlyANamesSectionInheritsPf) {
  const auto factors = [](const std::string& sections) {
    return each(designed("Model: {ParallelizationFactor: 8}\n" + sections), &Layer::parallel);
  };
  const std::string named = "LayerName: {wide: {Trace: true}}\n";
  EXPECT_THAT(factors(""), ElementsAre(8, 8, 1));
  EXPECT_THAT(factors(named), ElementsAre(1, 8, 1));
  EXPECT_THAT(factors("LayerType: {Conv2D: {ReuseFactor: 2}}"), ElementsAre(1, 1, 1));
  EXPECT_THAT(factors(named + "LayerType: {Conv2D: {ParallelizationFactor: 2}}"),
              ElementsAre(2, 2, 1));
  EXPECT_THAT(factors("LayerType: {PointwiseConv2D: {ParallelizationFactor: 2}}"),
              ElementsAre(8, 8, 1));
}

TEST(Hls4mlFile, OnlyVitisBuildsAParallelConvolutionWithRfAboveItsInputs) {
  const std::string settings =
      "\nHLSConfig: {LayerName: {wide: {Strategy: Resource, ReuseFactor: 36}}}";
  EXPECT_THAT(designed("Backend: Vitis" + settings).warnings, IsEmpty());
  const Design vivado = designed("Backend: Vivado" + settings);
  EXPECT_EQ(vivado.layers[0].reuse, 36);
  EXPECT_THAT(vivado.warnings, ElementsAre(Says("assertion")));
}

TEST(Hls4mlFile, IsReadAsPyYamlReadsIt) {
  const Design design = designed(R"(mine: &slow {ReuseFactor: 010, Precision: double}
HLSConfig:
  Model: {ReuseFactor: 3, Precision: float, Strategy: null, PipelineInterval: null}
  LayerName:
    wide: {<<: *slow, Precision: 'ap_fixed<12,4>'}
    point: {ReuseFactor: 5}
    point: {ReuseFactor: null}
    head: {<<: *slow, ReuseFactor: 1_6, Strategy: ResourceUnrolled}
)");
  EXPECT_THAT(each(design, &Layer::reuse), ElementsAre(8, 3, 16));
  EXPECT_THAT(each(design, &Layer::bits), ElementsAre(12, 32, 64));
  EXPECT_FALSE(design.layers[0].is_float);
  EXPECT_TRUE(design.layers[1].is_float);
  EXPECT_THAT(design.warnings,
              ElementsAre(Says("h.yml:7: 'point' is also at h.yml:6"),
                          Says("h.yml:8: Strategy 'ResourceUnrolled' is not modelled")));
}

TEST(Hls4mlFile, WhatHls4mlIgnoresDoesNothingAndIsNamed) {
  for (const auto& [lines, warning] : std::vector<std::pair<std::string, std::string>>{
           {"  ReuseFactor: 2", "'ReuseFactor' is misplaced"},
           {"  IOType: io_stream", "it belongs at the top"},
           {"Model: {ReuseFactor: 2}", "'Model' is misplaced"},
           {"  Model: {LayerName: {head: {ReuseFactor: 2}}}", "it belongs right under HLSConfig"},
           {"  LayerName: {ReuseFactor: 2}", "'ReuseFactor' is misplaced"},
           {"  Model: {Precision: {ReuseFactor: 2}}", "'ReuseFactor' is misplaced"},
           {"WriterConfig: {ClockPeriod: 2}", "'ClockPeriod' is misplaced"},
           {"  Model: {reuse_factor: 2}", "did you mean 'ReuseFactor'?"},
           {"  Model: {Stratgy: Resource}", "did you mean 'Strategy'?"},
           {"  Model: {Precision: {weights: float}}", "did you mean 'weight'?"},
           {"  Model: {Unroll: 2}", "unknown key 'Unroll'"},
           {"  Model: {PipelineInterval: 2}", "PipelineInterval '2' is not modelled"},
           {"  model: {ReuseFactor: 2}", "did you mean 'Model'?"},
           {"IoType: io_stream", "did you mean 'IOType'?"},
           {"  LayerName: {Head: {ReuseFactor: 2}}", "did you mean 'head'?"},
           {"  LayerType: {QDense: {ReuseFactor: 2}}", "hls4ml ignores the type 'QDense'"},
           {"  LayerType: {PointwiseConv2D: {ParallelizationFactor: 2}}", "put it under 'Conv2D'"},
           {"  LayerType: {head: {ReuseFactor: 2}}", "no layer has the type 'head'"}}) {
    SCOPED_TRACE(lines);
    const Design design = designed("HLSConfig:\n  Flows: null\n" + lines);
    EXPECT_THAT(each(design, &Layer::reuse), ElementsAre(1, 1, 1));
    EXPECT_THAT(design.warnings, ElementsAre(AllOf(Says("h.yml:3: "), Says(warning))));
  }
}

TEST(Hls4mlFile, WhatOnlyWeApplyIsNamed) {
  const Design design = designed("ClockPeriod: 4\nLayerType: {dense: {ReuseFactor: 2}}");
  EXPECT_EQ(design.layers[2].reuse, 2);
  EXPECT_THAT(design.warnings, ElementsAre(Says("h.yml:1: 'ClockPeriod' is applied here"),
                                           Says("h.yml:2: 'dense' is applied here")));
}

TEST(Hls4mlFile, TheOneThatHls4mlWritesHasItsWeightsAndNamesOfItsOwn) {
  std::string weights;
  while (count_of(weights) < 3 * kMiB) weights += "      " + std::string(76, 'A') + "\n";
  const std::string written = R"(HLSConfig:
  LayerName:
    Conv2D_wide: {ReuseFactor: 3}
    Dense_head: {ReuseFactor: 4}
    head: {ReuseFactor: 4, Precision: {accum: auto, result: auto}}
    head_linear: {ReuseFactor: 1, TableSize: 1024}
OnnxModel: !!python/object/apply:onnx.ModelProto
  state:
    serialized: !!binary |
)" + weights + "Stamp: 0a1b\n";
  const ScratchFolder folder;
  EXPECT_EQ(
      read_user_file(Config("hls", {}), folder.write("hls4ml_config.yml", written)).names.size(),
      4);
  EXPECT_THAT(each(designed(written), &Layer::reuse), ElementsAre(3, 1, 4));
  EXPECT_THAT(designed(written).warnings, IsEmpty());
  const Design edited =
      designed(replaced(written, "Dense_head: {ReuseFactor: 4", "Dense_head: {ReuseFactor: 8"));
  EXPECT_EQ(edited.layers[2].reuse, 4);
  EXPECT_THAT(edited.warnings,
              ElementsAre(Says("h.yml:4: 'Dense_head' means the same layer as 'head'")));
}

}  // namespace
}  // namespace npusim::hls
