// An NHWC network against its NCHW twin. These run a machine, so they are among the system's tests.
#include "driver/simulator.hpp"
#include "formats/tflite_model.hpp"

namespace npusim {
namespace {

void expect_no_dearer(const TfliteModel& model, const std::string& twin,
                      const std::vector<std::string>& configs = {"qc_u", "hailo8", "ascend310"}) {
  const Workload ours = model.read();
  const Workload theirs = network(twin);
  EXPECT_EQ(ours.macs(), theirs.macs());
  for (const std::string& name : configs) {
    const Config config = load_config(name);
    EXPECT_LE(run(config, ours).cycles.count(), run(config, theirs).cycles.count()) << name;
  }
}

constexpr const char* kTwinOfTheMap = "input x f32[1,3,32,32]\nm = Conv(x, f32[32,3,1,1])\n";

TEST(TfliteLayout, AClassifierWithPaddingAndExcitation) {
  TfliteModel model = with_map(32, 32);
  model.integers("margins", {0, 0, 1, 1, 1, 1, 0, 0});
  model.integers("map", {1, 2});
  model.integers("cell", {1, 1, 1, 32});
  model.weights("depthwise", {1, 3, 3, 32});
  model.weights("square", {32, 32});
  model.weights("last", {10, 16 * 16 * 32});
  model.op("padded", "PAD", "m margins");
  model.op(
      "d", "DEPTHWISE_CONV_2D", "padded depthwise",
      "DepthwiseConv2D padding: VALID, stride_w: 2, stride_h: 2, fused_activation_function: RELU");
  model.op("mean", "MEAN", "d map");
  model.op("mixed", "FULLY_CONNECTED", "mean square");
  model.op("gate", "RESHAPE", "mixed cell");
  model.op("scaled", "MUL", "d gate");
  model.op("y", "FULLY_CONNECTED", "scaled last");
  EXPECT_EQ(operators_in(model.read()),
            "Conv Conv Relu GlobalAveragePool Reshape Gemm Reshape Mul Reshape Gemm");
  expect_no_dearer(model, kTwinOfTheMap + std::string(R"(
      c = Conv(m, f32[32,1,3,3]) group=32 pads=1 strides=2
      d = Relu(c)
      mean = GlobalAveragePool(d)
      row = Flatten(mean)
      mixed = Gemm(row, f32[32,32]) transB=1
      gate = Reshape(mixed) shape=[1,32,1,1]
      scaled = Mul(d, gate)
      flat = Flatten(scaled)
      y = Gemm(flat, f32[10,8192]) transB=1)"));
}

TEST(TfliteLayout, AMapAsTheOutput) {
  TfliteModel model = with_map(32, 32);
  model.integers("size", {64, 64});
  model.op("both", "CONCATENATION", "m m", "Concatenation axis: 3");
  model.op("large", "RESIZE_BILINEAR", "both size");
  model.op("y", "SOFTMAX", "large");
  EXPECT_EQ(output_shape(model.read()), (Shape{1, 64, 64, 64}));
  expect_no_dearer(model, kTwinOfTheMap + std::string(R"(
      both = Concat(m, m) axis=1
      large = Resize(both) mode=linear sizes=[1,64,64,64]
      y = Softmax(large) axis=1)"));
}

TEST(TfliteLayout, AChannelShuffleMovesOnlyChannels) {
  TfliteModel model = with_map(32, 32);
  model.integers("groups", {1, 32, 32, 2, 16});
  model.integers("swap", {0, 1, 2, 4, 3});
  model.integers("whole", {1, 32, 32, 32});
  model.weights("w", {1, 1, 1, 32});
  model.op("parted", "RESHAPE", "m groups");
  model.op("swapped", "TRANSPOSE", "parted swap");
  model.op("shuffled", "RESHAPE", "swapped whole");
  model.op("y", "CONV_2D", "shuffled w", kPlainConvolution);
  expect_no_dearer(model, kTwinOfTheMap + std::string(R"(
      parted = Reshape(m) shape=[1,2,16,32,32]
      swapped = Transpose(parted) perm=[0,2,1,3,4]
      shuffled = Reshape(swapped) shape=[1,32,32,32]
      y = Conv(shuffled, f32[1,32,1,1]))"));
}

TEST(TfliteLayout, TranspositionsAroundAConvolutionCancel) {
  TfliteModel model;
  model.input("x", {1, 3, 32, 32});
  model.integers("last", {0, 2, 3, 1});
  model.integers("first", {0, 3, 1, 2});
  model.weights("w", {32, 1, 1, 3});
  model.op("image", "TRANSPOSE", "x last");
  model.op("m", "CONV_2D", "image w", kPlainConvolution);
  model.op("y", "TRANSPOSE", "m first");
  EXPECT_EQ(operators_in(model.read()), "Conv");
  expect_no_dearer(model, "input x f32[1,3,32,32]\ny = Conv(x, f32[32,3,1,1])");
}

}  // namespace
}  // namespace npusim
