#include "support/helpers.hpp"

namespace npusim {
namespace {

Workload applied(const std::string& input, const std::string& operation) {
  return network("input x f32[" + input + "]\ny = " + operation);
}

TEST(ShapeRules, GiveShapesAndMacsWorkedOutByHand) {
  struct Case {
    std::string input;
    std::string operation;
    Shape shape;
    int macs = 0;
  };
  const std::vector<Case> cases{
      {"1,3,224,224",
       "Conv(x, f32[64,3,7,7]) strides=2 pads=3",
       {1, 64, 112, 112},
       64 * 112 * 112 * 147},
      {"1,8,10", "Conv(x, f32[4,2,3]) group=4 dilations=2", {1, 4, 6}, 24 * 6},
      {"1,2,7,8", "Conv(x, f32[1,2,3,3]) strides=[2,3] auto_pad=SAME_LOWER", {1, 1, 4, 3}, 12 * 18},
      {"2,1,4,5,6", "Conv(x, f32[3,1,2,2,2]) pads=[0,1,0,0,0,1]", {2, 3, 3, 5, 6}, 540 * 8},
      {"1,4,5,5",
       "ConvTranspose(x, f32[4,3,3,3]) group=2 strides=2 pads=1 output_padding=1",
       {1, 6, 10, 10},
       100 * 27},
      {"1,1,3,3",
       "ConvTranspose(x, f32[1,2,3,3]) strides=[3,2] output_shape=[10,8]",
       {1, 2, 10, 8},
       9 * 18},
      {"1,1,6,6", "MaxPool(x) kernel_shape=3 strides=2 ceil_mode=1", {1, 1, 3, 3}},
      {"1,1,2,2", "AveragePool(x) kernel_shape=1 strides=2 ceil_mode=1", {1, 1, 1, 1}},
      {"96,20", "Gemm(x, f32[48,96], f32[48]) transA=1 transB=1", {20, 48}, 20 * 48 * 96},
      {"2,1,5,3", "MatMul(x, f32[6,3,7])", {2, 6, 5, 7}, 420 * 3},
      {"3", "MatMul(x, f32[2,3,4])", {2, 4}, 24},
      {"2,4,5,8", "Einsum(x, f32[2,4,6,8]) equation=\"...qd,...kd->...qk\"", {2, 4, 5, 6}, 240 * 8},
      {"3,4", "Einsum(x, f32[4,5]) equation=\"ij,jk\"", {3, 5}, 60},
      {"1,2,10,10", "Resize(x) scales=[1,1,0.7,2.5]", {1, 2, 7, 25}},
      {"1,1,2,4",
       "Resize(x) sizes=[8,8] axes=[2,3] keep_aspect_ratio_policy=not_larger",
       {1, 1, 4, 8}},
      {"4,6", "Pad(x) pads=[-1,2] axes=-1", {4, 7}},
      {"10,9", "Slice(x) starts=[-1,1] ends=[-9223372036854775808,99] steps=[-3,2]", {4, 4}},
      {"5,6,7", "Gather(x, i64[2,3]) axis=1", {5, 2, 3, 7}},
      {"2,5,6", "GatherND(x, i64[2,4,1]) batch_dims=1", {2, 4, 6}},
      {"5,6", "ScatterND(x, i64[3,1], f32[3,6])", {5, 6}},
      {"2,3,4", "ReduceMean(x) axes=[0,-1] keepdims=0", {3}},
      {"2,3,4", "ReduceSum(x) noop_with_empty_axes=1", {2, 3, 4}},
      {"2,3,4", "ArgMax(x)", {1, 3, 4}},
      {"2,3,4", "Reshape(x) shape=[0,-1]", {2, 12}},
      {"3,1", "Where(bool[2,1,1], x, f32[4])", {2, 3, 4}},
      {"1,8,2,3", "DepthToSpace(x) blocksize=2", {1, 2, 4, 6}},
      {"7", "Split(x) num_outputs=4", {2}},
      {"1,4,9,9", "GridSample(x, f32[1,5,6,2])", {1, 4, 5, 6}},
  };
  for (const Case& test : cases) {
    const Workload workload = applied(test.input, test.operation);
    EXPECT_EQ(output_shape(workload), test.shape) << test.operation;
    EXPECT_EQ(macs_of(workload.graph), test.macs) << test.operation;
  }
}

TEST(ShapeRules, RefuseWithTheCause) {
  const std::vector<std::array<std::string, 3>> cases{
      {"1,3,8,8", "Conv(x, f32[4,5,3,3])", "has 3 channels"},
      {"1,3,2,2", "Conv(x, f32[4,3,3,3])", "larger than the padded input"},
      {"1,3,8,8", "Conv(x, f32[4,3,3,3]) strides=0", "at least 1"},
      {"1,3,8,8", "Conv(x, f32[4,3,3,3]) stride=2", "did you mean 'strides'"},
      {"2,3", "MatMul(x, f32[1,5])", "sizes 3 and 1 differ"},
      {"2,3", "Add(x, f32[2])", "do not broadcast"},
      {"2,3", "Reshape(x) shape=[4,-1]", "cannot reshape 2x3"},
      {"2,3", "Transpose(x) perm=[0,0]", "twice"},
      {"2,3", "Relu(x, x)", "takes 1 input"},
      {"2,0", "Relu(x)", "size of zero"},
      {"2,-3", "Relu(x)", "negative size"},
      {"4294967296,4294967296", "Relu(x)", "overflows"},
      {"2097152,2097152", "Relu(x)", "past the limit"},
      {"1,1,1,1,1,1,1,1,1,1,1,1,1", "Relu(x)", "13 dimensions"},
  };
  for (const auto& test : cases)
    EXPECT_THAT(refusal([&] { applied(test[0], test[1]); }), HasSubstr(test[2]));
}

TEST(Jobs, AreTheConnectedPartsOfAKernelList) {
  const Workload list = traced(
      "independent\ninput x f32[4]\na = Relu(x)\nb = Tanh(x)\nc = Neg(a)\noutput b\noutput c");
  const std::vector<Job> jobs = jobs_of(list);
  ASSERT_EQ(jobs.size(), 2);
  EXPECT_THAT(jobs[0].source_nodes, ElementsAre(0, 2));
  EXPECT_EQ(jobs[1].workload.graph.outputs().at(0).name, "b");
}

}  // namespace
}  // namespace npusim
