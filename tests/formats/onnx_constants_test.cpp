#include "formats/onnx_model.hpp"

namespace npusim {
namespace {

TEST(Constants, TheirProductsAreFolded) {
  OnnxModel model;
  model.input("x", "1,4,6,6");
  model.weights("map", {1, 3, 6, 6});
  model.weights("filters", {4, 3, 1, 1});
  model.weights("turn", {6, 6});
  model.node("c", "Conv", "map filters");
  model.node("m", "MatMul", "c turn");
  model.node("sum", "Add", "x m");
  // The outer product of (1, 3) and (2, 4), and then its product with (1, 0), is (2, 6).
  model.integers("left", {1, 3});
  model.integers("right", {2, 4});
  model.integers("first", {1, 0});
  model.integers("rest", {-1});
  model.node("outer", "Einsum", "left right", {{"equation", std::string("i,j->ij")}});
  model.node("sizes", "MatMul", "outer first");
  model.node("shape", "Concat", "sizes rest", {{"axis", 0}});
  model.node("y", "Reshape", "sum shape");
  const Workload workload = model.read();
  EXPECT_EQ(workload.graph.nodes().size(), 2);
  EXPECT_EQ(workload.macs(), 0);
  EXPECT_EQ(output_shape(workload), (Shape{2, 6, 12}));
}

TEST(Constants, AnUnknownOperatorOfThemNeedsOnlyItsRecordedShape) {
  OnnxModel model;
  model.input("x", "1,4");
  model.weights("matrices", {4, 3, 3});
  model.node("determinants", "Det", "matrices");
  model.node("y", "Add", "x determinants");
  EXPECT_THAT(model.problem(), HasSubstr("not supported"));
  onnx::ValueInfoProto& record = *model.proto.mutable_graph()->add_value_info();
  record.set_name("determinants");
  record.mutable_type()->mutable_tensor_type()->set_elem_type(OnnxModel::Proto::FLOAT);
  record.mutable_type()->mutable_tensor_type()->mutable_shape()->add_dim()->set_dim_value(4);
  EXPECT_EQ(model.read().graph.nodes().size(), 1);
}

}  // namespace
}  // namespace npusim
