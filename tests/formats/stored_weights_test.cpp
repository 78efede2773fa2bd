// Quantization as ONNX and TFLite files store it. Each product has 64 x 128 = 8,192 weights.
#include "formats/onnx_model.hpp"
#include "formats/tflite_model.hpp"
#include "graph/storage.hpp"

namespace npusim {
namespace {

/// Also expects that the size survives a trace.
int64_t weight_bytes_of(const Workload& workload, Precision fallback = Precision::int8) {
  const Bytes size = storage_of(workload.graph, fallback).weights;
  const Workload again = parse_workload(write_trace(workload), WorkloadFormat::trace, "again");
  EXPECT_EQ(storage_of(again.graph, fallback).weights, size);
  return size.count();
}

TfliteModel quantized_layer(const std::string& activations, const std::string& weights) {
  TfliteModel model;
  model.input("x", {1, 4, 128}, activations);
  model.weights("w", {64, 128}, weights);
  model.op("y", "FULLY_CONNECTED", "x w", "FullyConnected keep_num_dims: true");
  return model;
}

std::string scaled(const std::string& type) {
  return fmt::format("type: {}, quantization: {{scale: [0.5]}}", type);
}

TEST(StoredWeights, TfliteKeepsTheirWidthApartFromTheActivations) {
  for (const auto& [type, bytes] :
       {std::pair("INT8", 8192), std::pair("INT4", 4096), std::pair("INT2", 2048)}) {
    for (const char* activations : {"INT8", "INT16"})
      EXPECT_EQ(weight_bytes_of(quantized_layer(scaled(activations), scaled(type)).read()), bytes)
          << type << " beside " << activations;
  }
}

TEST(StoredWeights, TflitesBlocksHaveAScaleEach) {
  for (const auto& [type, bytes] : {std::pair("INT8", 8192), std::pair("INT4", 4096)}) {
    const std::string blocks = fmt::format(
        "type: {}, quantization: {{details_type: BlockwiseQuantization, details: {{block_size: "
        "32}}}}",
        type);
    EXPECT_EQ(weight_bytes_of(quantized_layer("", blocks).read()), bytes + 8192 / 32 * 2);
  }
}

TEST(StoredWeights, TheUsersPrecisionGoesBeforeTheFiles) {
  ReadOptions options;
  options.precisions = {{"*", Precision::int16}};
  EXPECT_EQ(weight_bytes_of(quantized_layer(scaled("INT16"), scaled("INT4")).read(options)), 16384);
  options.precisions = {{"*", Precision::w4a8}};
  EXPECT_EQ(weight_bytes_of(quantized_layer(scaled("INT8"), scaled("INT2")).read(options)), 4096);
}

/// ONNX's numbers for the types that Debian 12's schema lacks.
constexpr int kOnnxInt4 = 22, kOnnxInt2 = 26;

OnnxModel dequantized_layer(int activations, int weights, int64_t block) {
  OnnxModel model(21);
  model.input("x", "1,4,128", activations);
  model.weights("w", {64, 128}, weights);
  model.weights("scales", block > 0 ? Shape{64, 128 / block} : Shape{64}, activations);
  model.node("real", "DequantizeLinear", "w scales");
  if (block > 0) {
    auto& attribute = *model.proto.mutable_graph()->mutable_node(0)->add_attribute();
    attribute.set_name("block_size");
    attribute.set_i(block);
  }
  model.node("turned", "Transpose", "real");
  model.node("y", "MatMul", "x turned");
  return model;
}

TEST(StoredWeights, ABlockSizeSurvivesTheWeightsTransposition) {
  constexpr int half = OnnxModel::Proto::FLOAT16;
  EXPECT_EQ(weight_bytes_of(dequantized_layer(half, kOnnxInt4, 32).read()), 4096 + 256 * 2);
  EXPECT_EQ(weight_bytes_of(dequantized_layer(half, kOnnxInt2, 16).read()), 2048 + 512 * 2);
  EXPECT_EQ(weight_bytes_of(dequantized_layer(half, kOnnxInt4, 0).read()), 4096 + 64 * 2);
}

TEST(StoredWeights, ADequantizerMayBeSpelledOut) {
  for (const bool has_operator : {true, false}) {
    OnnxModel model(21);
    model.input("x", "1,128");
    model.weights("w", {512, 16}, kOnnxInt4);
    model.weights("scales", has_operator ? Shape{512} : Shape{512, 1});
    model.integers("shape", {128, 64});
    model.node("first", has_operator ? "DequantizeLinear" : "Cast", has_operator ? "w scales" : "w",
               {{"to", OnnxModel::Proto::FLOAT}});
    model.node("real", has_operator ? "Cast" : "Mul", has_operator ? "first" : "first scales",
               {{"to", OnnxModel::Proto::FLOAT}});
    model.node("matrix", "Reshape", "real shape");
    model.node("y", "MatMul", "x matrix");
    EXPECT_EQ(weight_bytes_of(model.read()), 4096 + 512 * 2) << has_operator;
  }
}

TEST(StoredWeights, IntegersStayIntegersOnAMachineOfFloats) {
  const OnnxModel model = dequantized_layer(OnnxModel::Proto::FLOAT, OnnxModel::Proto::INT8, 0);
  EXPECT_EQ(weight_bytes_of(model.read(), Precision::fp16), 8192 + 64 * 2);
}

TEST(StoredWeights, MatMulNBitsHasAnyWidth) {
  for (const int64_t bits : {2, 3, 4, 8}) {
    OnnxModel model;
    model.input("x", "1,128", OnnxModel::Proto::FLOAT16);
    model.node("y", "MatMulNBits", "x", {{"K", 128}, {"N", 64}, {"bits", bits}, {"block_size", 64}})
        .set_domain("com.microsoft");
    EXPECT_EQ(weight_bytes_of(model.read()), 1024 * bits + 128 * 2);
  }
}

TEST(StoredWeights, EachOutputChannelHasItsOwnScales) {
  // 8 filters of 32 x 4 x 4 weights, and twice 64 gate rows of 256 and of 16 weights.
  EXPECT_EQ(
      weight_bytes_of(network("input x f32[1,32,8,8]\n"
                              "y = ConvTranspose(x, f32[32,8,4,4]) strides=2 precision=w8a16")),
      4096 + 8 * 4 * 2);
  EXPECT_EQ(weight_bytes_of(network("input x f32[5,1,256]\n"
                                    "y = LSTM(x, f32[1,64,256], f32[1,64,16]) precision=w8a16")),
            64 * (256 + 16) + 64 * (2 + 1) * 2);
}

}  // namespace
}  // namespace npusim
