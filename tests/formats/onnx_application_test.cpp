// What a whole application holds beside its network: loops, selections, and shapes left open.
#include "formats/onnx_model.hpp"
#include "formats/trace/trace.hpp"
#include "graph/counts.hpp"

namespace npusim {
namespace {

using TensorKind = onnx::TensorProto;

/// Also holds that the model survives a trace.
Workload read_and_traced(const OnnxModel& model, const ReadOptions& options = {}) {
  Workload workload = model.read(options);
  EXPECT_EQ(parse_workload(write_trace(workload), WorkloadFormat::trace, "t").hash, workload.hash);
  return workload;
}

void attach_graph(onnx::NodeProto& node, const std::string& attribute, const std::string& inputs,
                  const std::string& outputs, const std::vector<onnx::NodeProto>& nodes) {
  onnx::AttributeProto& added = *node.add_attribute();
  added.set_name(attribute);
  added.set_type(onnx::AttributeProto::GRAPH);
  onnx::GraphProto& graph = *added.mutable_g();
  for (const std::string_view name : split(inputs, ' ')) {
    if (!name.empty()) graph.add_input()->set_name(std::string(name));
  }
  for (const std::string_view name : split(outputs, ' '))
    graph.add_output()->set_name(std::string(name));
  for (const onnx::NodeProto& inner : nodes) *graph.add_node() = inner;
}

TEST(OnnxLoops, ARecurrentLayerCountsItsGatesAndIsNoBatchOverTime) {
  for (const auto& [type, gates] :
       {std::pair("LSTM", 4), std::pair("GRU", 3), std::pair("RNN", 1)}) {
    OnnxModel model;
    model.input("x", "10,1,6");
    model.weights("w", {2, int64_t{8} * gates, 6});
    model.weights("r", {2, int64_t{8} * gates, 8});
    model.node("y", type, "x w r", {{"hidden_size", 8}, {"direction", "bidirectional"}});
    const Workload workload = read_and_traced(model);
    EXPECT_EQ(output_shape(workload), (Shape{10, 2, 1, 8}));
    EXPECT_EQ(workload.macs(), 10 * 2 * gates * 8 * (6 + 8));
    EXPECT_EQ(frames_of(workload.graph), 1);
  }
}

TEST(OnnxLoops, ARecurrentLayerHasTimeFirstAndItsBatchSecond) {
  OnnxModel model;
  model.input("x", "unk__1,unk__2,6");
  model.weights("w", {1, 8, 6});
  model.weights("r", {1, 8, 8});
  model.node("y", "RNN", "x w r", {{"hidden_size", 8}});
  EXPECT_THAT(model.problem(), AllOf(HasSubstr("--dim unk__1=N"), Not(HasSubstr("unk__2"))));
  ReadOptions options;
  options.dimensions["unk__1"] = 10;
  EXPECT_EQ(output_shape(model.read(options)), (Shape{10, 1, 1, 8}));
}

TEST(OnnxLoops, ALoopRunsItsCount) {
  OnnxModel model;
  model.input("x", "1,8");
  model.input("count", "", TensorKind::INT64);
  model.proto.mutable_graph()
      ->mutable_input(1)
      ->mutable_type()
      ->mutable_tensor_type()
      ->mutable_shape()
      ->clear_dim();
  model.weights("w", {8, 8});
  attach_graph(model.node("last y", "Loop", "count  x"), "body", "i go state", "go next next",
               {OnnxModel::make_node("next", "MatMul", "state w")});
  EXPECT_THAT(model.problem(), HasSubstr("--value count="));
  ReadOptions options;
  options.values["count"] = {5};
  const Workload workload = read_and_traced(model, options);
  EXPECT_EQ(output_shape(workload), (Shape{5, 1, 8}));
  EXPECT_EQ(workload.macs(), 5 * 8 * 8);
  options.values["count"] = {1e6};
  EXPECT_THAT(model.problem(options), HasSubstr("past the limit"));
}

TEST(OnnxLoops, AScanRunsOverItsInputWhichIsNoBatch) {
  OnnxModel model;
  model.input("x", "7,1,8");
  model.weights("start", {1, 8});
  model.weights("w", {8, 8});
  attach_graph(model.node("last y", "Scan", "start x", {{"num_scan_inputs", 1}}), "body",
               "state row", "next next",
               {OnnxModel::make_node("sum", "Add", "state row"),
                OnnxModel::make_node("next", "MatMul", "sum w")});
  const Workload workload = read_and_traced(model);
  EXPECT_EQ(output_shape(workload), (Shape{7, 1, 8}));
  EXPECT_EQ(workload.macs(), 7 * 8 * 8);
  EXPECT_EQ(frames_of(workload.graph), 1);
}

TEST(OnnxSelections, RunAtABoundThatTheUserCanChange) {
  OnnxModel boxes;
  boxes.input("b", "1,2000,4");
  boxes.input("s", "1,3,2000");
  boxes.integers("most", {500});
  boxes.node("y", "NonMaxSuppression", "b s most");
  OnnxModel hits;
  hits.input("x", "5,9");
  hits.node("y", "NonZero", "x");
  EXPECT_EQ(output_shape(read_and_traced(boxes)), (Shape{1000, 3}));
  EXPECT_EQ(output_shape(read_and_traced(hits)), (Shape{2, 45}));
  ReadOptions options;
  options.max_selected = 20;
  EXPECT_EQ(output_shape(read_and_traced(boxes, options)), (Shape{20, 3}));
  EXPECT_EQ(output_shape(read_and_traced(hits, options)), (Shape{2, 20}));
  options.max_selected = 5000;
  EXPECT_EQ(output_shape(read_and_traced(boxes, options)), (Shape{1500, 3}));
}

TEST(OnnxSignals, TransformsHaveTheirShapesAndNoMacs) {
  OnnxModel model;
  model.input("x", "1,1600,1");
  model.integers("step", {160}, true);
  model.weights("window", {400});
  model.node("frames", "STFT", "x step window");
  model.node("y", "DFT", "frames");
  const Workload workload = read_and_traced(model);
  EXPECT_EQ(output_shape(workload), (Shape{1, 8, 201, 2}));
  EXPECT_EQ(workload.macs(), 0);
}

TEST(OnnxVision, ADeformableConvolutionHasTheMacsOfAPlainOne) {
  OnnxModel model(19);
  model.input("x", "1,4,8,8");
  model.input("offsets", "1,18,6,6");
  model.weights("w", {5, 4, 3, 3});
  model.node("y", "DeformConv", "x w offsets");
  const Workload workload = read_and_traced(model);
  EXPECT_EQ(output_shape(workload), (Shape{1, 5, 6, 6}));
  EXPECT_EQ(workload.macs(), 5 * 6 * 6 * 4 * 9);
}

TEST(OnnxVision, GridsCropsAndColumnsHaveTheirShapes) {
  const auto shape_of = [](const std::string& type, const std::string& input, const Shape& first,
                           const Shape& second = {}) {
    OnnxModel model(20);
    model.input("x", input);
    model.integers("a", first);
    model.integers("b", second);
    model.node("y", type, second.empty() ? "x a" : "x a b");
    return output_shape(read_and_traced(model));
  };
  EXPECT_EQ(shape_of("AffineGrid", "2,2,3", {2, 3, 5, 7}), (Shape{2, 5, 7, 2}));
  EXPECT_EQ(shape_of("CenterCropPad", "20,8,3", {10, 10, 3}), (Shape{10, 10, 3}));
  EXPECT_EQ(shape_of("Col2Im", "1,12,16", {5, 5}, {2, 2}), (Shape{1, 3, 5, 5}));
}

OnnxModel decoder_step() {
  OnnxModel model;
  model.input("cache", "1,past,8");
  model.input("row", "1,1,8");
  model.input("mask", "1,past + 1,1");
  model.node("all", "Concat", "cache row", {{"axis", 1}});
  model.node("y", "Mul", "all mask");
  return model;
}

TEST(OnnxOpenShapes, ADimensionIsWorkedOutFromItsPartsAndMayBeZero) {
  ReadOptions options;
  for (const int64_t past : {0, 63}) {
    options.dimensions["past"] = past;
    EXPECT_EQ(output_shape(read_and_traced(decoder_step(), options)), (Shape{1, past + 1, 8}));
  }
  options.dimensions["past + 1"] = 60;
  EXPECT_THAT(decoder_step().problem(options),
              HasSubstr("given as 60, but comes to 64 with past=63"));
}

TEST(OnnxOpenShapes, AValueChoosesABranch) {
  OnnxModel model;
  model.input("x", "1,8");
  model.input("flag", "1", TensorKind::BOOL);
  model.weights("w", {8, 3});
  onnx::NodeProto& choice = model.node("y", "If", "flag");
  attach_graph(choice, "then_branch", "", "a", {OnnxModel::make_node("a", "MatMul", "x w")});
  attach_graph(choice, "else_branch", "", "b", {OnnxModel::make_node("b", "Relu", "x")});
  EXPECT_THAT(model.problem(), HasSubstr("--value flag="));
  ReadOptions options;
  options.values["flag"] = {1};
  EXPECT_EQ(read_and_traced(model, options).macs(), 24);
  options.values["flag"] = {0};
  EXPECT_EQ(read_and_traced(model, options).macs(), 0);
}

TEST(OnnxAdvice, AFrontEndIsSkippedAndNoCutKeepsNothing) {
  OnnxModel model;
  model.input("x", "1,100");
  model.weights("w", {8, 3});
  model.node("a", "Relu", "x");
  model.node("features", "Front", "a").set_domain("com.acme");
  model.node("y", "MatMul", "features w");
  EXPECT_THAT(model.problem(), AllOf(HasSubstr("--start-nodes y"), Not(HasSubstr("--end-nodes"))));
  ReadOptions options;
  options.start_nodes = {"y"};
  EXPECT_THAT(model.problem(options), HasSubstr("--input"));
  options.input_shapes["features"] = {5, 8};
  EXPECT_EQ(read_and_traced(model, options).macs(), 5 * 8 * 3);
}

TEST(OnnxAdvice, AnEndBeforeTheStartIsRefused) {
  OnnxModel model;
  model.input("x", "1,8");
  model.node("a", "Relu", "x");
  model.node("b", "Exp", "a");
  model.node("y", "Tanh", "b");
  const std::string trace = write_trace(model.read());
  ReadOptions options;
  options.start_nodes = {"b"};
  options.end_nodes = {"b"};
  EXPECT_EQ(model.read(options).graph.nodes().size(), 1);
  options.end_nodes = {"a"};
  EXPECT_THAT(model.problem(options), HasSubstr("'a' is not among"));
  EXPECT_THAT(refusal([&] { parse_workload(trace, WorkloadFormat::trace, "t", options); }),
              HasSubstr("'a' is not among"));
}

TEST(OnnxAdvice, ACutSaysWhatItKeeps) {
  OnnxModel model;
  model.input("x", "1,8");
  model.weights("first", {8, 6});
  model.weights("second", {8, 2});
  model.node("a", "MatMul", "x first");
  model.node("b", "Back", "a").set_domain("com.acme");
  model.node("y", "MatMul", "b second");
  EXPECT_THAT(model.problem(), HasSubstr("keep 75.0% of the network's weights, add --end-nodes a"));
}

TEST(OnnxFolding, ACastToANarrowIntegerWraps) {
  OnnxModel model;
  model.input("x", "20,2");
  model.integers("wide", {(int64_t{1} << 32) + 7});
  model.integers("zero", {0});
  model.node("end", "Cast", "wide", {{"to", int64_t{TensorKind::INT32}}});
  model.node("y", "Slice", "x zero end");
  EXPECT_EQ(output_shape(model.read()), (Shape{7, 2}));
}

TEST(OnnxFolding, ASplitMayHaveAnEmptyPart) {
  OnnxModel model;
  model.input("x", "6,2");
  model.integers("sizes", {2, 0, 4});
  model.node("a b c", "Split", "x sizes");
  model.node("y", "Concat", "b c", {{"axis", 0}});
  EXPECT_EQ(output_shape(read_and_traced(model)), (Shape{4, 2}));
}

TEST(OnnxFunctions, AreKnownByTheirOverloadToo) {
  constexpr int function_overload = 13;
  constexpr int node_overload = 8;
  OnnxModel model;
  model.input("x", "2,3");
  for (const std::string type : {"Transpose", "Relu"}) {
    onnx::FunctionProto& function = *model.proto.add_functions();
    function.set_domain("local");
    function.set_name("F");
    function.add_input("in");
    function.add_output("out");
    *function.add_node() = OnnxModel::make_node("out", type, "in");
    function.mutable_unknown_fields()->AddLengthDelimited(function_overload, type);
  }
  onnx::NodeProto& call = model.node("y", "F", "x");
  call.set_domain("local");
  call.mutable_unknown_fields()->AddLengthDelimited(node_overload, "Transpose");
  EXPECT_EQ(output_shape(model.read()), (Shape{3, 2}));
}

}  // namespace
}  // namespace npusim
