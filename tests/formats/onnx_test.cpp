#include "core/containers.hpp"
#include "formats/onnx/strip_weights.hpp"
#include "formats/onnx_model.hpp"
#include "formats/trace/trace.hpp"
#include "patterns/patterns.hpp"

namespace npusim {
namespace {

using Proto = onnx::TensorProto;

std::string types_of(const Workload& workload) {
  return join(
      mapped(workload.graph.nodes(), [](const Node& node) { return std::string(node.op->name); }),
      " ");
}

/// Conv, then a flatten that is spelled as shape arithmetic.
OnnxModel classifier(const std::string& input) {
  OnnxModel model;
  model.input("x", input);
  model.weights("w", {4, 3, 3, 3});
  model.integers("zero", {0});
  model.integers("rest", {-1});
  model.node("c", "Conv", "x w");
  model.node("s", "Shape", "c");
  model.node("n", "Gather", "s zero");
  model.node("t", "Concat", "n rest", {{"axis", 0}});
  model.node("y", "Reshape", "c t");
  return model;
}

TEST(Onnx, FoldsShapeArithmeticAndEqualsItsTrace) {
  const Workload workload = classifier("2,3,8,8").read();
  EXPECT_EQ(types_of(workload), "Conv Reshape");
  EXPECT_EQ(output_shape(workload), (Shape{2, 144}));
  EXPECT_EQ(parse_workload(write_trace(workload), WorkloadFormat::trace, "t").hash, workload.hash);
}

TEST(Onnx, BindsSymbolicDimensions) {
  EXPECT_THAT(classifier("N,3,8,8").read().notices, ElementsAre(Says("'N' is taken as 1")));
  const OnnxModel model = classifier("batch,3,height,width");
  EXPECT_THAT(model.problem(), AllOf(HasSubstr("--dim height=N"), HasSubstr("--dim width=N")));
  ReadOptions options;
  options.dimensions = {{"height", 4}, {"width", 5}};
  options.batch = 3;
  EXPECT_EQ(output_shape(model.read(options)), (Shape{3, 24}));
  options.dimensions = {{"hieght", 4}};
  EXPECT_THAT(model.problem(options), HasSubstr("no symbolic dimension is named 'hieght'"));
  options.dimensions = {};
  options.input_shapes["x"] = {1, 3, 3, 3};
  EXPECT_EQ(output_shape(model.read(options)), (Shape{3, 4}));
}

TEST(Onnx, NamesTheConstantThatFixesASize) {
  OnnxModel model;
  model.input("x", "1,4,4");
  model.weights("positions", {4, 4});
  model.integers("flat", {1, 16});
  model.node("a", "Add", "x positions");
  model.node("y", "Reshape", "a flat");
  ReadOptions options;
  options.input_shapes["x"] = {1, 5, 4};
  EXPECT_THAT(model.problem(options), HasSubstr("the constant 'positions' is 4x4"));
  options.input_shapes["x"] = {2, 4, 4};
  EXPECT_THAT(model.problem(options), HasSubstr("the constant 'flat'"));
}

TEST(Onnx, ListsAllThatItCannotReadWithAWayOut) {
  OnnxModel model;
  model.input("x", "1,8");
  model.weights("w", {8, 8});
  model.node("r", "MatMul", "x w");
  model.node("i", "Unique", "r");
  model.node("f", "Fancy", "i").set_domain("custom");
  model.node("k", "Cast", "r", {{"to", Proto::INT64}});
  model.node("v", "Reshape", "r k");
  model.node("y", "Add", "f v");
  model.node("unused", "Loop", "x");
  EXPECT_THAT(model.problem(), AllOf(HasSubstr("m.onnx: 3 operators"),
                                     HasSubstr("'i' (Unique): this operator is not supported"),
                                     HasSubstr("'f' (Fancy)"),
                                     HasSubstr("'v' (Reshape): its 'shape' depends on the data"),
                                     HasSubstr("--end-nodes r,k")));
  ReadOptions options;
  options.end_nodes = {"r", "k"};
  EXPECT_EQ(types_of(model.read(options)), "MatMul Cast");
}

TEST(Onnx, AHostTakesWhatHasNoStaticShapeButNothingUnknown) {
  ReadOptions options;
  options.has_host = true;
  OnnxModel model;
  model.input("x", "1,8");
  model.node("r", "Relu", "x");
  model.node("i", "Unique", "r");
  model.node("y", "Neg", "i");
  const Workload workload = model.read(options);
  EXPECT_EQ(types_of(workload), "Relu");
  EXPECT_THAT(mapped(workload.unread, [](const UnreadOperator& op) { return op.type; }),
              ElementsAre("Unique", "Neg"));
  OnnxModel unknown;
  unknown.input("x", "1,8");
  unknown.node("f", "Fancy", "x").set_domain("custom");
  unknown.node("y", "Unique", "f");
  EXPECT_THAT(unknown.problem(options), HasSubstr("'f' (Fancy)"));
}

TEST(Onnx, BothQuantizedFormsAreThePlainInt8Graph) {
  const auto start = [](int weight_type) {
    OnnxModel model(21);
    model.input("x", "1,3,8,8");
    model.weights("w", {4, 3, 3, 3}, weight_type);
    model.floats("s", {0.5});
    model.weights("z", {}, Proto::INT8);
    model.node("q", "QuantizeLinear", "x s z");
    model.node("y", "DequantizeLinear", "o s z");
    return model;
  };
  const auto qdq = [&](int weight_type) {
    OnnxModel model = start(weight_type);
    model.node("d", "DequantizeLinear", "q s z");
    model.node("v", "DequantizeLinear", "w s");
    model.node("c", "Conv", "d v");
    model.node("o", "QuantizeLinear", "c s z");
    return model.read();
  };
  OnnxModel qoperator = start(Proto::INT8);
  qoperator.node("o", "QLinearConv", "q s z w s z s z").set_name("c");
  EXPECT_EQ(types_of(qdq(Proto::INT8)), "Conv");
  EXPECT_EQ(qdq(Proto::INT8).graph.node(0).precision, Precision::int8);
  EXPECT_EQ(qdq(Proto::INT8).hash, qoperator.read().hash);
  constexpr int int4 = 22;
  EXPECT_EQ(qdq(int4).graph.node(0).precision, Precision::w4a8);
}

TEST(Onnx, OldAndNewOpsetsGiveOneForm) {
  OnnxModel old(9);
  old.input("x", "1,2,4,4");
  old.floats("scales", {1, 1, 2, 2});
  OnnxModel recent = old;
  recent.proto.mutable_opset_import(0)->set_version(18);
  old.node("u", "Upsample", "x scales");
  old.node("s", "Slice", "u", {{"starts", 1}, {"ends", 5}, {"axes", 3}});
  old.node("y", "ReduceMean", "s", {{"axes", 3}});
  recent.integers("one", {1});
  recent.integers("five", {5});
  recent.integers("three", {3});
  recent.node("u", "Resize", "x  scales");
  recent.node("s", "Slice", "u one five three");
  recent.node("y", "ReduceMean", "s three");
  EXPECT_EQ(output_shape(old.read()), (Shape{1, 2, 8, 1}));
  EXPECT_EQ(old.read().hash, recent.read().hash);

  old.proto.mutable_opset_import(0)->set_version(6);
  EXPECT_THAT(old.problem(), HasSubstr("opset 6 is older than 7"));
}

TEST(Onnx, InlinesFunctionsAndConstantBranches) {
  OnnxModel model;
  model.input("x", "2,3,4");
  onnx::FunctionProto& function = *model.proto.add_functions();
  function.set_name("Pool");
  function.add_input("a");
  function.add_output("b");
  onnx::NodeProto& body = *function.add_node() = OnnxModel::make_node("b", "ReduceMax", "a");
  body.add_attribute()->set_name("axes");
  body.mutable_attribute(0)->set_ref_attr_name("along");
  model.node("p", "Pool", "x", {{"along", 1}});
  model.integers("yes", {1}, true);
  onnx::AttributeProto& branch = *model.node("y", "If", "yes").add_attribute();
  branch.set_name("then_branch");
  *branch.mutable_g()->add_node() = OnnxModel::make_node("t", "Squeeze", "p");
  branch.mutable_g()->add_output()->set_name("t");
  EXPECT_EQ(output_shape(model.read()), (Shape{2, 4}));
  EXPECT_EQ(model.read().graph.node(0).name, "p/b");

  body.set_op_type("Pool");
  EXPECT_THAT(model.problem(), HasSubstr("nested past the limit"));
}

TEST(Onnx, SpellsOutAttentionEinsumAndSequences) {
  OnnxModel model(23);
  model.input("x", "1,10,32");
  model.input("c", "1,6,16");
  model.node("a", "Attention", "x c c",
             {{"q_num_heads", 4}, {"kv_num_heads", 2}, {"is_causal", 1}});
  model.weights("u", {32, 5});
  model.weights("v", {5, 7});
  model.node("e", "Einsum", "a u v", {{"equation", std::string("btc,cd,de->bte")}});
  model.integers("last", {-1}, true);
  model.node("s", "SplitToSequence", "e", {{"axis", 1}, {"keepdims", 0}});
  model.node("y", "SequenceAt", "s last");
  const Workload workload = model.read();
  EXPECT_EQ(output_shape(workload), (Shape{1, 7}));
  EXPECT_EQ(workload.macs(), 2 * 4 * 10 * 6 * 8 + 10 * 32 * 5 + 10 * 5 * 7);
  EXPECT_EQ(Patterns(workload.graph).all().at(0).attention.heads, 2);
}

TEST(Onnx, NeverHoldsALargeTensor) {
  OnnxModel model;
  model.input("x", "1,512");
  model.weights("w", {512, 512}).set_raw_data(std::string(kMiB, '\1'));
  model.integers("huge", {100'000, 100'000, 1});
  model.node("c", "ConstantOfShape", "huge");
  model.node("m", "MatMul", "x w");
  model.node("y", "Add", "m c");
  std::stringbuf whole(model.bytes());
  EXPECT_LT(strip_weights(whole, count_of(model.bytes())).size(), 400);
  model.integers("huge", {100'000, 10'000, 1});
  EXPECT_EQ(output_shape(model.read()), (Shape{100'000, 10'000, 512}));
}

TEST(Onnx, ReadsAShapeFromExternalData) {
  OnnxModel model;
  model.input("x", "1,6");
  auto& location = *model.weights("shape", {2}, Proto::INT64).add_external_data();
  location.set_key("location");
  location.set_value("m.data");
  model.node("y", "Reshape", "x shape");
  const ScratchFolder folder;
  const std::string path = folder.write("m.onnx", model.bytes());
  EXPECT_THAT(refusal([&] { load_workload(path); }), HasSubstr("'shape', whose values are absent"));
  folder.write("m.data", std::string("\2\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0", 16));
  EXPECT_EQ(output_shape(load_workload(path)), (Shape{2, 3}));
}

TEST(Onnx, IgnoresAnAttributeWithoutAName) {
  OnnxModel model;
  model.input("x", "1 3");
  onnx::AttributeProto& nameless = *model.node("y", "Relu", "x").add_attribute();
  nameless.set_type(onnx::AttributeProto::INT);
  nameless.set_i(1);
  const Workload workload = model.read();
  EXPECT_FALSE(workload.graph.node(0).attributes.has(""));
}

TEST(Onnx, RefusesDamage) {
  const std::string whole = classifier("1,3,8,8").bytes();
  for (size_t size = 1; size < whole.size(); ++size) {
    EXPECT_THAT(
        refusal([&] { parse_workload(whole.substr(0, size), WorkloadFormat::onnx, "m.onnx"); }),
        HasSubstr("truncated"))
        << size;
  }
  OnnxModel model;
  model.input("x", "4");
  model.node("a", "Add", "x y");
  model.node("y", "Relu", "a");
  EXPECT_THAT(model.problem(), HasSubstr("cycle: 'a' needs 'y' needs 'a'"));
  EXPECT_THAT(classifier("1,3,0,8").problem(), HasSubstr("larger than the padded input of 0"));
}

}  // namespace
}  // namespace npusim
