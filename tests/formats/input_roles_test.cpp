// Inputs that are weights or state, and the frames that the others hold.
#include "formats/onnx_model.hpp"
#include "formats/tflite_model.hpp"

namespace npusim {
namespace {

std::vector<std::string> input_names(const Workload& workload) {
  const Graph& graph = workload.graph;
  return mapped(graph.inputs(), [&](TensorId id) { return graph.tensor(id).name; });
}

std::vector<std::string> kinds_of_notices(const Workload& workload) {
  return mapped(workload.notices, [](const Diagnostic& notice) { return notice.kind; });
}

ReadOptions with_weights(std::vector<std::string> globs) {
  ReadOptions options;
  options.weights = std::move(globs);
  return options;
}

/// A convolution, and a linear layer as PyTorch writes it without folding.
OnnxModel small_classifier(bool stores_weights) {
  OnnxModel model;
  model.input("image", "1,3,8,8");
  for (const auto& [name, sizes] : {std::pair("conv.w", "4,3,8,8"), std::pair("conv.b", "4"),
                                    std::pair("fc.w", "10,4"), std::pair("fc.b", "10")}) {
    if (stores_weights) {
      model.weights(name, parse_shape(sizes));
    } else {
      model.input(name, sizes);
    }
  }
  model.node("map", "Conv", "image conv.w conv.b");
  model.node("row", "Flatten", "map");
  model.node("turned", "Transpose", "fc.w");
  model.node("product", "MatMul", "row turned");
  model.node("y", "Add", "product fc.b");
  return model;
}

TEST(InputRoles, WeightsThatWereLeftAsInputsReadLikeStoredOnes) {
  const Workload found = small_classifier(false).read();
  EXPECT_EQ(found.hash, small_classifier(true).read().hash);
  EXPECT_THAT(found.notices, ElementsAre(AllOf(Says("'conv.b'"), Says("--weights"))));

  const Workload stated = small_classifier(false).read(with_weights({"conv.*", "fc.?"}));
  EXPECT_EQ(stated.hash, found.hash);
  // A glob adds to the weights that were found.
  EXPECT_EQ(small_classifier(false).read(with_weights({"fc.b"})).hash, found.hash);

  const Workload kept = small_classifier(false).read(with_weights({"none"}));
  EXPECT_EQ(input_names(kept).size(), 5);
  EXPECT_THAT(kept.notices, ElementsAre());
}

TEST(InputRoles, LayersWithoutBiasesAreToldFromAttention) {
  const auto inputs_left = [](const std::string& between) {
    OnnxModel model;
    model.input("a", "4,8");
    model.input("b", "8,6");
    model.input("c", "6,8");
    model.node("first", "MatMul", "a b");
    model.node("second", between, "first");
    model.node("y", "MatMul", "second c");
    return input_names(model.read());
  };
  EXPECT_THAT(inputs_left("Relu"), ElementsAre("a"));
  EXPECT_THAT(inputs_left("Softmax"), ElementsAre("a", "b", "c"));
}

TEST(InputRoles, ATrackersTemplateStaysAnInputWithAWarning) {
  OnnxModel model;
  model.input("search", "1,3,16,16");
  model.input("template", "1,8,4,4");
  model.weights("w", {8, 3, 1, 1});
  model.node("features", "Conv", "search w");
  model.node("y", "Conv", "features template");
  const Workload workload = model.read();
  EXPECT_THAT(input_names(workload), ElementsAre("search", "template"));
  ASSERT_THAT(workload.notices, ElementsAre(AllOf(Says("'template'"), Says("--weights"))));
  EXPECT_TRUE(workload.notices[0].is_warning);
}

TEST(InputRoles, AGlobMustMatchSomeInputsAndNotAll) {
  EXPECT_THAT(small_classifier(false).problem(with_weights({"cnov.*"})),
              AllOf(HasSubstr("no input's name matches 'cnov.*'"), HasSubstr("'conv.w'")));
  EXPECT_THAT(small_classifier(false).problem(with_weights({"*"})), HasSubstr("none is left"));
  EXPECT_THAT(input_names(network("input x f32[1,8]\ninput w f32[8,8]\ny = MatMul(x, w)",
                                  with_weights({"w"}))),
              ElementsAre("x"));
}

TEST(InputRoles, FramesCanBeStated) {
  const std::string points = "input x f32[600,16,9]\ny = MatMul(x, f32[9,32])";
  EXPECT_EQ(network(points).batch(), 600);
  EXPECT_THAT(network(points).notices, ElementsAre(AllOf(Says("600 frames"), Says("--frames"))));

  ReadOptions options;
  options.frames = 2;
  const Workload stated = network(points, options);
  EXPECT_EQ(stated.batch(), 2);
  EXPECT_THAT(kinds_of_notices(stated), ElementsAre());
  EXPECT_NE(stated.hash, network(points).hash);
  EXPECT_EQ(parse_workload(write_trace(stated), WorkloadFormat::trace, "again").batch(), 2);

  options.batch = 6;
  EXPECT_EQ(network(points, options).macs(), 3 * stated.macs());
  options.batch = 3;
  EXPECT_THAT(refusal([&] { network(points, options); }), HasSubstr("no multiple"));
  options.frames = 7;
  EXPECT_THAT(refusal([&] { network(points, options); }), HasSubstr("among 7 frames"));
}

TEST(InputRoles, AVariableIsStateIfItIsAssignedAndElseWeights) {
  TfliteModel model;
  model.input("x", {1, 8});
  for (const auto& [name, shape] : {std::pair("sum", Shape{1, 8}), std::pair("w", Shape{4, 8})}) {
    model.op(name + std::string("_handle"), "VAR_HANDLE", "",
             fmt::format("VarHandle shared_name: \"{}\"", name));
    model.tensor(name, shape);
    model.op(name, "READ_VARIABLE", name + std::string("_handle"));
  }
  model.op("more", "ADD", "sum x");
  model.op("", "ASSIGN_VARIABLE", "sum_handle more");
  model.op("y", "FULLY_CONNECTED", "more w");
  const Workload workload = model.read();
  const Graph& graph = workload.graph;
  ASSERT_THAT(input_names(workload), ElementsAre("x", "sum"));
  EXPECT_TRUE(graph.tensor(graph.inputs()[1]).is_state);
  EXPECT_TRUE(graph.tensor(graph.outputs().back().tensor).is_state);
  EXPECT_EQ(parameters_of(graph), 32);
}

TEST(InputRoles, ASignaturesNamesWork) {
  TfliteModel model;
  model.input("serving_default_image:0", {1, 8});
  model.op("y", "RELU", "serving_default_image:0");
  model.fields = R"(signature_defs: [{inputs: [{name: "image", tensor_index: 0}],
                                     outputs: [{name: "scores", tensor_index: 1}]}])";
  ReadOptions options;
  options.input_shapes["image"] = {1, 20};
  options.end_nodes = {"scores"};
  EXPECT_EQ(output_shape(model.read(options)), (Shape{1, 20}));
}

TEST(InputRoles, AnOpenFirstDimensionIsOneAndOneMessageListsTheOthers) {
  TfliteModel vector;
  vector.input("x", {1}, "shape_signature: [-1]");
  vector.op("y", "RELU", "x");
  EXPECT_THAT(kinds_of_notices(vector.read()), ElementsAre("batch-assumed"));

  TfliteModel open;
  open.input("left", {1, 1}, "shape_signature: [1,-1]");
  open.input("right", {1, 1}, "shape_signature: [1,-1]");
  open.op("y", "ADD", "left right");
  EXPECT_THAT(open.problem(), AllOf(HasSubstr("--input left="), HasSubstr("--input right=")));
}

}  // namespace
}  // namespace npusim
