#include "formats/tflite/tflite_reader.hpp"
#include "formats/tflite_model.hpp"

namespace npusim {
namespace {

std::string refusal_of_tflite(const std::string& bytes) {
  return refusal([&] { parse_workload(bytes, WorkloadFormat::tflite, "m.tflite"); });
}

std::vector<std::string> precisions_in(const Workload& workload) {
  return mapped(workload.graph.nodes(), [](const Node& node) {
    return std::string(node.precision ? name_of(*node.precision) : "-");
  });
}

TEST(Tflite, QuantizationLeavesOnlyPrecisions) {
  TfliteModel model;
  model.input("x", {1, 8});
  model.tensor("q", {}, TfliteModel::kInt8);
  model.tensor("a", {}, TfliteModel::kInt8);
  model.tensor("b", {}, TfliteModel::kInt8);
  model.tensor("wide", {}, "type: INT16, quantization: {scale: [0.5]}");
  model.tensor("c", {}, "type: INT16, quantization: {scale: [0.5]}");
  model.weights("w8", {8, 8}, TfliteModel::kInt8);
  model.weights("w4", {8, 8}, "type: INT4");
  model.op("q", "QUANTIZE", "x");
  model.op("a", "FULLY_CONNECTED", "q w8", "FullyConnected fused_activation_function: RELU");
  model.op("b", "FULLY_CONNECTED", "a w4");
  model.op("wide", "QUANTIZE", "b");
  model.op("c", "TANH", "wide");
  model.op("real", "DEQUANTIZE", "c");
  model.op("y", "EXP", "real");
  EXPECT_EQ(operators_in(model.read()), "Gemm Relu Gemm Tanh Exp");
  EXPECT_THAT(precisions_in(model.read()), ElementsAre("int8", "int8", "w4a8", "int16", "-"));
}

TEST(Tflite, HalfWeightsAreFloatAndHybridOnesQuantized) {
  TfliteModel model;
  model.input("x", {1, 8});
  model.weights("half", {8, 8}, "type: FLOAT16");
  model.weights("bytes", {8, 8}, TfliteModel::kInt8);
  model.constant("stored", {}, "FLOAT16", "data: [0, 194]");
  model.op("w", "DEQUANTIZE", "half");
  model.op("factor", "DEQUANTIZE", "stored");
  model.op("a", "FULLY_CONNECTED", "x w");
  model.op("b", "MUL", "factor a");
  model.op("y", "FULLY_CONNECTED", "b bytes");
  const Workload workload = model.read();
  EXPECT_THAT(precisions_in(workload), ElementsAre("-", "-", "int8"));
  EXPECT_EQ(workload.graph.scalar(workload.graph.node(1).inputs[0]), -3.0);
  EXPECT_THAT(workload.notices, ElementsAre(Says("dynamic quantization")));
}

TEST(Tflite, OpenSizesComeFromTheOptions) {
  TfliteModel model;
  model.input("x", {1, 1, 1, 3}, "shape_signature: [-1, -1, -1, 3]");
  model.weights("w", {4, 1, 1, 3});
  model.op("y", "CONV_2D", "x w", kPlainConvolution);
  EXPECT_THAT(model.problem(), HasSubstr("input 'x': dimension 1 has no size"));
  ReadOptions options;
  for (const Shape& given : {Shape{2, 5, 6, 3}, Shape{2, 3, 5, 6}}) {
    options.input_shapes["x"] = given;
    EXPECT_EQ(output_shape(model.read(options)), (Shape{2, 5, 6, 4}));
  }
  options.batch = 3;
  EXPECT_EQ(output_shape(model.read(options)), (Shape{3, 5, 6, 4}));
}

TEST(Tflite, AStaleRecordGetsANotice) {
  TfliteModel model = with_map(4, 8);
  model.tensor("y", {1, 4, 4, 9});
  model.op("y", "RELU", "m");
  EXPECT_THAT(model.read().notices,
              ElementsAre(Says("'y' gives 1x4x4x8, where the file records 1x4x4x9")));
}

TEST(Tflite, AnUnknownOperatorCanBeCutOffOrDescribed) {
  TfliteModel model = with_map(4, 8);
  model.tensor("odd", {1, 4, 4, 2});
  model.weights("w", {5, 1, 1, 2});
  model.op("odd", "Warp", "m");
  model.op("y", "CONV_2D", "odd w", kPlainConvolution);
  EXPECT_THAT(model.problem(),
              AllOf(HasSubstr("m.tflite: 'odd' (Warp): this custom operator is not supported"),
                    HasSubstr("tflite.Warp: {outputs: recorded"), HasSubstr("--end-nodes m")));
  ReadOptions before;
  before.end_nodes = {"m"};
  EXPECT_EQ(model.read(before).macs(), 16 * 8 * 3);
  ReadOptions after;
  after.start_nodes = {"y"};
  EXPECT_EQ(model.read(after).macs(), 16 * 5 * 2);
  ReadOptions described;
  described.kernels.add_text(
      "version: 1\nkernels:\n  tflite.Warp: {outputs: recorded, per_output: {macs: 7}}", "k");
  EXPECT_EQ(model.read(described).macs(), 16 * (8 * 3 + 2 * 7 + 5 * 2));
}

TEST(Tflite, AKernelSeesAMapWithItsChannelsFirst) {
  TfliteModel model;
  model.input("x", {1, 16, 12, 3});
  model.weights("w", {5, 1, 1, 3});
  model.op("converted", "ColourConvert", "x");
  model.op("y", "CONV_2D", "converted w", kPlainConvolution);
  ReadOptions options;
  options.kernels.add_file("image");
  const Workload workload = model.read(options);
  EXPECT_EQ(workload.macs(), 16 * 12 * (3 * 3 + 5 * 3));
  EXPECT_THAT(operators_in(workload), testing::StartsWith("ColourConvert Conv"));
}

/// A subgraph that multiplies its last input, of 1x4, by a matrix.
void add_product_to(TfliteModel& model, int64_t columns) {
  model.input("x", {1, 4});
  model.weights("half", {columns, 4}, "type: FLOAT16");
  model.op("w", "DEQUANTIZE", "half");
  model.op("y", "FULLY_CONNECTED", "x w");
}

TfliteModel counting_loop(int64_t step) {
  TfliteModel model;
  model.input("turns", {}, "type: INT32");
  model.input("x", {1, 4});
  model.op("left y", "WHILE", "turns x", "While cond_subgraph_index: 1, body_subgraph_index: 2");
  model.begin_subgraph();
  model.input("i", {}, "type: INT32");
  model.input("x", {1, 4});
  model.integer("zero", 0);
  model.tensor("y", {}, "type: BOOL");
  model.op("y", "GREATER", "i zero");
  model.begin_subgraph();
  model.input("i", {}, "type: INT32");
  model.integer("step", step);
  model.op("next", "SUB", "i step");
  add_product_to(model, 4);
  model.outputs("next y");
  return model;
}

TEST(Tflite, ALoopIsUnrolledAndSharesItsWeights) {
  EXPECT_THAT(counting_loop(1).problem(),
              AllOf(HasSubstr("count depends on the data"), HasSubstr("--value turns=V")));
  ReadOptions options;
  options.values["turns"] = {3};
  const Workload workload = counting_loop(1).read(options);
  EXPECT_EQ(workload.macs(), 3 * 16);
  EXPECT_EQ(parameters_of(workload.graph), 16);
  EXPECT_THAT(counting_loop(0).problem(options), HasSubstr("past the limit"));
}

TEST(Tflite, BranchesCompositesAndSignaturesChooseSubgraphs) {
  TfliteModel model;
  model.input("flag", {}, "type: BOOL");
  model.input("x", {1, 4});
  model.op("a", "STABLEHLO_COMPOSITE", "x", "",
           "builtin_options_2_type: StableHLOCompositeOptions, builtin_options_2: "
           "{decomposition_subgraph_index: 1}");
  model.op("y", "IF", "flag a", "If then_subgraph_index: 1, else_subgraph_index: 2");
  for (const int64_t columns : {4, 9}) {
    model.begin_subgraph();
    add_product_to(model, columns);
  }
  model.fields = "signature_defs: [{signature_key: \"decode\", subgraph_index: 2}]";
  EXPECT_THAT(model.problem(), HasSubstr("its branch depends on the data"));
  ReadOptions options;
  options.values["flag"] = {0};
  EXPECT_EQ(model.read(options).macs(), 16 + 36);
  EXPECT_THAT(model.read(options).notices, ElementsAre(Says("not 'decode'")));
  ReadOptions other;
  other.start_nodes = {"decode"};
  EXPECT_EQ(model.read(other).macs(), 36);
}

TEST(Tflite, ASubgraphThatCallsItselfIsRefused) {
  TfliteModel model;
  model.input("x", {1, 4});
  model.op("y", "STABLEHLO_COMPOSITE", "x", "",
           "builtin_options_2_type: StableHLOCompositeOptions, builtin_options_2: {}");
  EXPECT_THAT(model.problem(), HasSubstr("nested past the limit of 16"));
}

TEST(Tflite, AVariableIsAnInputAndAnOutput) {
  TfliteModel model;
  add_product_to(model, 2);
  model.tensor("old", {1, 4});
  model.op("", "CALL_ONCE", "");
  model.op("handle", "VAR_HANDLE", "", "VarHandle shared_name: \"sum\"");
  model.op("old", "READ_VARIABLE", "handle");
  model.op("new", "ADD", "old x");
  model.op("", "ASSIGN_VARIABLE", "handle new");
  const Workload workload = model.read();
  EXPECT_EQ(operators_in(workload), "Gemm Add");
  EXPECT_EQ(workload.graph.inputs().size(), 2U);
  EXPECT_EQ(workload.graph.outputs().back().name, "sum/next");
}

TEST(Tflite, DataMayLieAfterTheFlatBuffer) {
  TfliteModel model = with_map(2, 4);
  model.constant("shape", {1}, "INT32", "offset: 4001, size: 4");
  model.op("y", "RESHAPE", "m shape");
  std::string bytes = model.bytes();
  EXPECT_THAT(refusal_of_tflite(bytes), HasSubstr("buffer 1 ends past the end of the file"));
  bytes.resize(4005);
  bytes[4001] = 16;
  const ScratchFolder folder;
  EXPECT_EQ(output_shape(load_workload(folder.write("without_extension", bytes))), Shape{16});
}

TEST(Tflite, OldFilesKeepTheirOperatorCodesInAByte) {
  TfliteModel model = with_map(2, 4);
  model.outputs("m");
  const std::string old =
      replaced(model.json(), "builtin_code: CONV_2D", "deprecated_builtin_code: 3");
  EXPECT_EQ(parse_workload(tflite_from_json(old), WorkloadFormat::tflite, "m").macs(), 4 * 4 * 3);
}

TEST(Tflite, DamageIsNamed) {
  TfliteModel model = with_map(2, 4);
  model.integers("shape", {16});
  model.op("y", "RESHAPE", "m shape");
  const auto with = [&](const std::string& from, const std::string& to) {
    return refusal_of_tflite(tflite_from_json(replaced(model.json(), from, to)));
  };
  EXPECT_THAT(refusal_of_tflite("some text, and no model"),
              HasSubstr("m.tflite: this is not a TFLite model"));
  EXPECT_THAT(refusal_of_tflite(model.bytes().substr(0, 200)), HasSubstr("truncated or damaged"));
  EXPECT_THAT(with("version: 3", "version: 4"), HasSubstr("version is 4"));
  EXPECT_THAT(with("inputs: [2,3]", "inputs: [2,9]"),
              HasSubstr("subgraph 0: operator 1: an input is tensor 9, of 5"));
  EXPECT_THAT(with("inputs: [0,1]", "inputs: [4,1]"), HasSubstr("'y' is read before operator 1"));
  EXPECT_THAT(with("opcode_index: 1", "opcode_index: 2"), HasSubstr("operator code 2, of 2"));
  EXPECT_THAT(with("INT32, buffer: 1", "INT32, buffer: 7"), HasSubstr("names buffer 7, of 2"));
  EXPECT_THAT(with("[16,0,0,0]", "[16,0]"), HasSubstr("needs 4 bytes, but its buffer has 2"));
  EXPECT_THAT(with("stride_w: 1", "stride_w: 0"),
              HasSubstr("'m' (CONV_2D): 'strides' must be at least 1"));
  EXPECT_THAT(with("code: RESHAPE", "code: 999"),
              HasSubstr("(BUILTIN_999): this operator is not supported"));
}

TEST(Tflite, TheFuzzersSeedsAreModels) {
  const auto macs = [](const std::string& name) {
    const std::string json = read_text_file(shipped("tests/fuzz/seeds/tflite/" + name));
    return parse_workload(tflite_from_json(json), WorkloadFormat::tflite, name).macs();
  };
  EXPECT_EQ(macs("classifier.json"), 16 * 2 * 27 + 5 * 16);
  EXPECT_EQ(macs("loop.json"), 3 * 8);
}

TEST(Tflite, EachListedOperatorIsKnownAndRefusesToRunWithoutOperands) {
  for (const std::string& name : tflite_operator_names()) {
    TfliteModel model;
    model.op("y", name, "");
    EXPECT_THAT(model.problem(),
                AllOf(HasSubstr("m.tflite: "), Not(HasSubstr("operator is not supported"))))
        << name;
  }
}

}  // namespace
}  // namespace npusim
