// Operators from outside the standards' cores, and what is said of those that cannot be read.
#include "formats/onnx_model.hpp"
#include "formats/tflite_model.hpp"

namespace npusim {
namespace {

TEST(OrdinaryFiles, RandomNumbersAreDrawnAtEachRun) {
  OnnxModel model;
  model.input("x", "2,8");
  model.node("like", "RandomNormalLike", "x");
  model.node("fixed", "RandomUniform", "", {{"shape", Shape{2, 8}}}).clear_input();
  model.node("coins", "Bernoulli", "x");
  model.node("sum", "Sum", "like fixed coins");
  model.node("y", "Multinomial", "sum", {{"sample_size", 3}});
  const Workload workload = model.read();
  EXPECT_THAT(operators_in(workload), testing::StartsWith("RandomNormal RandomUniform Random"));
  EXPECT_EQ(output_shape(workload), (Shape{2, 3}));

  TfliteModel lite;
  lite.input("x", {2, 8});
  lite.integers("shape", {2, 8});
  lite.op("noise", "RANDOM_STANDARD_NORMAL", "shape");
  lite.op("y", "ADD", "x noise");
  EXPECT_EQ(operators_in(lite.read()), "RandomNormal Add");
}

/// Predicts a number of frames from its input, and gives four samples for each frame.
std::string speech_synthesizer() {
  OnnxModel model;
  model.input("x", "1,4,10");
  model.weights("timing", {1, 4, 1});
  model.weights("vocoder", {4, 1, 4});
  model.integers("first", {0});
  model.integers("channels", {1, 4});
  model.node("durations", "Conv", "x timing");
  model.node("total", "ReduceSum", "durations", {{"keepdims", Shape{0}}});
  model.node("count", "Cast", "total", {{"to", OnnxModel::Proto::INT64}});
  model.node("length", "Unsqueeze", "count first");
  model.node("shape", "Concat", "channels length", {{"axis", Shape{0}}});
  model.node("mean", "GlobalAveragePool", "x");
  model.node("frames", "Expand", "mean shape");
  model.node("y", "ConvTranspose", "frames vocoder", {{"strides", 4}});
  auto& output = *model.proto.mutable_graph()->add_output();
  output.set_name("y");
  for (const char* symbol : {"", "", "samples"})
    output.mutable_type()->mutable_tensor_type()->mutable_shape()->add_dim()->set_dim_param(symbol);
  return model.proto.SerializeAsString();
}

TEST(OrdinaryFiles, AnOutputsDimensionBoundsALengthThatTheDataDecide) {
  ReadOptions options;
  const auto read = [&] {
    return parse_workload(speech_synthesizer(), WorkloadFormat::onnx, "m.onnx", options);
  };
  EXPECT_THAT(refusal(read), HasSubstr("--dim samples=N"));
  options.dimensions["samples"] = 8000;
  EXPECT_EQ(output_shape(read()), (Shape{1, 1, 8000}));
  EXPECT_THAT(read().notices, ElementsAre(AllOf(Says("'total'"), Says("2,000"))));
  // The convolution that predicts the length counts too.
  EXPECT_EQ(read().macs(), 10 * 4 + 2000 * 4 * 4);
}

TEST(OrdinaryFiles, ARecurrentLayerEndsWithItsLongestSample) {
  OnnxModel model;
  model.input("x", "50,2,8");
  model.weights("w", {1, 12, 8});
  model.weights("r", {1, 12, 4});
  model.integers("lengths", {7, 10});
  model.node("y", "GRU", "x w r  lengths", {{"hidden_size", 4}});
  EXPECT_EQ(model.read().macs(), 10 * 2 * 12 * (8 + 4));
  EXPECT_EQ(output_shape(model.read()), (Shape{50, 1, 2, 4}));
}

TEST(OrdinaryFiles, OpenMMLabsOperatorsAreOnnxs) {
  const auto deformable = [](const std::string& type, const std::string& inputs,
                             const Attributes& attributes) {
    OnnxModel model(19);
    model.input("x", "1,8,10,10");
    model.input("offsets", "1,36,5,5");
    model.input("mask", "1,18,5,5");
    model.weights("w", {6, 4, 3, 3});
    model.node("y", type, inputs, attributes).set_domain(type == "DeformConv" ? "" : "mmdeploy");
    return model.read().hash;
  };
  const Attributes theirs{
      {"stride", Shape{2, 2}}, {"padding", Shape{1, 1}}, {"groups", 2}, {"deform_groups", 2}};
  const Attributes onnxs{{"strides", 2}, {"pads", 1}, {"group", 2}, {"offset_group", 2}};
  EXPECT_EQ(deformable("MMCVModulatedDeformConv2d", "x offsets mask w", theirs),
            deformable("DeformConv", "x w offsets  mask", onnxs));
  EXPECT_EQ(deformable("MMCVDeformConv2d", "x offsets w", theirs),
            deformable("DeformConv", "x w offsets", onnxs));

  OnnxModel model;
  model.input("x", "1,8,10,10");
  model.input("grid", "1,3,4,2");
  model.node("y", "grid_sampler", "x grid", {{"interpolation_mode", 1}}).set_domain("mmdeploy");
  EXPECT_EQ(model.read().graph.node(0).attributes.word("mode"), "nearest");
}

TEST(OrdinaryFiles, APoolWithItsChannelsLast) {
  OnnxModel model;
  model.input("x", "1,8,6,3", OnnxModel::Proto::UINT8);
  model.node("y", "NhwcMaxPool", "x", {{"kernel_shape", Shape{2, 2}}, {"strides", Shape{2, 2}}})
      .set_domain("com.microsoft");
  EXPECT_EQ(output_shape(model.read()), (Shape{1, 4, 3, 3}));
}

TEST(OrdinaryFiles, LiteRtsAttentionSharesItsKeys) {
  TfliteModel model;
  model.input("q", {1, 3, 8, 16});
  model.input("k", {1, 40, 2, 16});
  model.input("v", {1, 40, 2, 16});
  model.input("mask", {1, 1, 3, 40});
  model.op("y", "odml.scaled_dot_product_attention", "q k v mask");
  const Workload workload = model.read();
  EXPECT_EQ(output_shape(workload), (Shape{1, 3, 8, 16}));
  EXPECT_EQ(workload.macs(), 2 * 8 * 3 * 40 * 16);
  EXPECT_THAT(operators_in(workload), Not(HasSubstr("Expand")));
}

TEST(OrdinaryFiles, APrecompiledModelIsSentBackForItsOriginal) {
  for (const auto& [type, maker] :
       {std::pair("ethos-u", "Vela"), std::pair("edgetpu-custom-op", "Edge TPU")}) {
    TfliteModel model;
    model.input("x", {1, 8});
    model.op("y", type, "x");
    EXPECT_THAT(model.problem(),
                AllOf(HasSubstr(maker), HasSubstr("original"), Not(HasSubstr("--kernels"))));
  }
}

TEST(OrdinaryFiles, EveryBuiltinOperatorIsNamed) {
  TfliteModel model;
  model.input("x", {1, 8});
  model.op("y", "195", "x");
  EXPECT_THAT(model.problem(), HasSubstr("STABLEHLO_PAD"));
}

TEST(OrdinaryFiles, AnOfferedKernelThatWouldLoseMacsSaysSo) {
  OnnxModel model;
  model.input("x", "1,8");
  model.weights("w", {8, 8});
  model.weights("more", {8, 24});
  model.node("hidden", "Mystery", "x w").set_domain("example");
  model.node("y", "MatMul", "hidden more");
  EXPECT_THAT(model.problem(), HasSubstr("lose the MACs of 25.0% of the network's weights"));

  const ScratchFolder folder;
  ReadOptions options;
  options.kernels.add_file(folder.write(
      "k.yaml", "version: 1\nkernels:\n  example.Mystery: {outputs: same, per_output: {alu: 1}}"));
  EXPECT_THAT(model.read(options).notices, ElementsAre(Says("states no MACs")));
}

}  // namespace
}  // namespace npusim
