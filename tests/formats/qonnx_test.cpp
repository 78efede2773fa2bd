#include <algorithm>

#include "core/containers.hpp"
#include "formats/onnx_model.hpp"
#include "formats/trace/trace.hpp"

namespace npusim {
namespace {

class QonnxModel : public OnnxModel {
 public:
  QonnxModel() { floats("one", {1}); }

  void quant(const std::string& output, const std::string& input, float bits,
             const char* domain = "qonnx.custom_op.general") {
    floats(output + ".bits", {bits});
    node(output, "Quant", fmt::format("{} one one {}.bits", input, output)).set_domain(domain);
  }
  void last(const std::string& output, const std::string& type, const std::string& inputs,
            const Attributes& attributes = {}) {
    node(output, type, inputs, attributes).set_domain("qonnx.custom_op.channels_last");
  }
};

const Node& node_called(const Workload& workload, const std::string& name) {
  const std::vector<Node>& nodes = workload.graph.nodes();
  return nodes.at(std::find_if(nodes.begin(), nodes.end(),
                               [&](const Node& node) { return node.name == name; }) -
                  nodes.begin());
}

Shape widths_at(const Workload& workload, const std::string& name) {
  const BitWidths& bits = node_called(workload, name).bits;
  return {bits.input, bits.weight, bits.output};
}

/// As Brevitas writes a linear layer: the weights are transposed after their quantizer.
QonnxModel quantized_dense(float input_bits, float weight_bits) {
  QonnxModel model;
  model.input("x", "1,2,4");
  model.weights("w", {3, 8});
  model.quant("xq", "x", input_bits, "onnx.brevitas");
  model.quant("wq", "w", weight_bits, "finn.custom_op.general");
  model.node("flat", "Flatten", "xq");
  model.node("wt", "Transpose", "wq");
  model.node("fc", "MatMul", "flat wt");
  model.quant("y", "fc", 5);
  return model;
}

TEST(Qonnx, QuantizersSetWidthsThatATraceKeeps) {
  const Workload workload = quantized_dense(6, 3).read();
  EXPECT_EQ(workload.macs(), 24);
  EXPECT_THAT(widths_at(workload, "fc"), ElementsAre(6, 3, 5));
  const Workload again = parse_workload(write_trace(workload), WorkloadFormat::trace, "t");
  EXPECT_THAT(widths_at(again, "fc"), ElementsAre(6, 3, 5));
  EXPECT_EQ(again.hash, workload.hash);
}

TEST(Qonnx, WidthsRoundUpToAPrecision) {
  const auto precision = [](float input, float weights) {
    return node_called(quantized_dense(input, weights).read(), "fc").precision;
  };
  EXPECT_EQ(precision(8, 4), Precision::w4a8);
  EXPECT_EQ(precision(2, 5), Precision::int8);
  EXPECT_EQ(precision(9, 4), Precision::int16);
  EXPECT_EQ(precision(8, 12), Precision::int16);
}

TEST(Qonnx, RefusesAWidthThatNoTypeHas) {
  for (const float bits : {0.F, 2.5F, 65.F})
    EXPECT_THAT(quantized_dense(8, bits).problem(),
                HasSubstr("'wq' (Quant): its 'bitwidth' must be a whole number from 1 to 64"));
}

TEST(Qonnx, EachReaderOfATensorHasItsOwnQuantizer) {
  QonnxModel model;
  model.input("x", "1,8");
  model.weights("w", {8, 8});
  model.weights("steps", {8, 7});
  model.floats("two", {2});
  model.floats("nine", {9});
  const auto reader = [&](const std::string& type, const std::string& inputs) {
    model.node(type + ".q", type, inputs).set_domain("qonnx.custom_op.general");
    model.node(type + ".fc", "MatMul", type + ".q w");
  };
  reader("BipolarQuant", "x one");
  reader("Trunc", "x one one nine two");
  reader("FloatQuant", "x one two one one nine");
  reader("MultiThreshold", "x steps");
  model.node("plain", "MatMul", "x w");
  model.node("y", "Sum", "BipolarQuant.fc Trunc.fc FloatQuant.fc MultiThreshold.fc plain");
  const Workload workload = model.read();
  EXPECT_THAT(widths_at(workload, "BipolarQuant.fc"), ElementsAre(1, 0, 0));
  EXPECT_THAT(widths_at(workload, "Trunc.fc"), ElementsAre(2, 0, 0));
  EXPECT_THAT(widths_at(workload, "FloatQuant.fc"), ElementsAre(4, 0, 0));
  EXPECT_THAT(widths_at(workload, "MultiThreshold.fc"), ElementsAre(3, 0, 0));
  EXPECT_THAT(widths_at(workload, "plain"), ElementsAre(0, 0, 0));
}

TEST(Qonnx, ChannelsLastLayersAreTransposedOnlyAtTheirEnds) {
  QonnxModel model;
  model.input("x", "1,10,8,2");
  model.weights("w", {4, 3, 1, 2});
  model.weights("b", {4});
  model.quant("wq", "w", 4);
  model.last("conv", "Conv", "x wq");
  model.node("bias", "Add", "conv b");
  model.last("norm", "BatchNormalization", "bias b b b b");
  model.node("relu", "Relu", "norm");
  model.quant("q", "relu", 6);
  model.node("both", "Concat", "q q", {{"axis", -1}});
  model.last("y", "MaxPool", "both", {{"kernel_shape", Shape{2, 2}}, {"strides", Shape{2, 2}}});
  const Workload workload = model.read();
  EXPECT_EQ(output_shape(workload), (Shape{1, 4, 4, 8}));
  EXPECT_EQ(workload.macs(), 8 * 8 * 4 * 3 * 2);
  EXPECT_THAT(mapped(workload.graph.nodes(), [](const Node& node) { return node.op->name; }),
              ElementsAre("Transpose", "Conv", "Add", "BatchNormalization", "Relu", "Identity",
                          "Concat", "MaxPool", "Transpose"));
  EXPECT_THAT(widths_at(workload, "conv"), ElementsAre(0, 4, 0));
  EXPECT_THAT(widths_at(workload, "relu"), ElementsAre(0, 0, 6));
  EXPECT_THAT(widths_at(workload, "y"), ElementsAre(6, 0, 6));
}

}  // namespace
}  // namespace npusim
