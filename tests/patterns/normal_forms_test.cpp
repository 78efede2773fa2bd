#include "formats/trace/trace.hpp"
#include "io/text.hpp"
#include "patterns/normal_forms/normalize.hpp"
#include "support/helpers.hpp"
#include "support/random_cases.hpp"
#include "support/reference.hpp"

namespace npusim {
namespace {

Graph as_written(const std::string& lines) {
  return read_trace("gpnpu-trace 1\n" + lines + "\noutput y", "t", {}).finish({}).graph;
}

std::string types_in(const Graph& graph) {
  return join(mapped(graph.nodes(), [](const Node& node) { return std::string(node.op->name); }),
              " ");
}

std::string normal_types(const std::string& lines) { return types_in(network(lines).graph); }

/// Runs both forms on random values of the input x.
void expect_the_same_values(const Graph& written, const Graph& normal, Dice& dice) {
  const std::map<std::string, Values> given{
      {"x", mapped(sequence<int64_t>(0, written.elements(written.inputs()[0])),
                   [&](int64_t) { return real(dice.between(-50, 50)); })}};
  ASSERT_EQ(normal.shape(normal.outputs()[0].tensor), written.shape(written.outputs()[0].tensor));
  EXPECT_EQ(run_reference(normal, given), run_reference(written, given));
}

/// TensorFlow's spelling of a 3x3 convolution with SAME padding, on a map with its channels last.
std::string space_to_batch(int64_t images, const Shape& size, const Shape& dilation) {
  const Shape rows{ceil_div(size[0], dilation[0]), ceil_div(size[1], dilation[1])};
  return fmt::format(
      R"(input x f32[{n},{h},{w},2]
      const w f32[3,2,3,3]{{{weights}}}
      padded = Pad(x) pads=[0,{dh},{dw},0,0,{ph},{pw},0]
      parted = Reshape(padded) shape=[{n},{ih},{dh},{iw},{dw},2]
      moved = Transpose(parted) perm=[2,4,0,1,3,5]
      images = Reshape(moved) shape=[-1,{ih},{iw},2]
      turned = Transpose(images) perm=[0,3,1,2]
      layer = Conv(turned, w)
      positive = Relu(layer)
      back = Transpose(positive) perm=[0,2,3,1]
      apart = Reshape(back) shape=[{dh},{dw},{n},{oh},{ow},3]
      mixed = Transpose(apart) perm=[2,3,0,4,1,5]
      whole = Reshape(mixed) shape=[{n},{wh},{ww},3]
      y = Slice(whole) axes=[1,2] starts=[0,0] ends=[{h},{w}])",
      fmt::arg("weights",
               join(mapped(sequence(-27, 27), [](int i) { return std::to_string(i); }), ",")),
      fmt::arg("n", images), fmt::arg("h", size[0]), fmt::arg("w", size[1]),
      fmt::arg("dh", dilation[0]), fmt::arg("dw", dilation[1]),
      fmt::arg("ph", (rows[0] + 1) * dilation[0] - size[0]),
      fmt::arg("pw", (rows[1] + 1) * dilation[1] - size[1]), fmt::arg("ih", rows[0] + 2),
      fmt::arg("iw", rows[1] + 2), fmt::arg("oh", rows[0]), fmt::arg("ow", rows[1]),
      fmt::arg("wh", rows[0] * dilation[0]), fmt::arg("ww", rows[1] * dilation[1]));
}

TEST(NormalForms, SpaceToBatchIsADilatedConvolutionWithTheSameValues) {
  for (int seed = 0; seed < 40; ++seed) {
    Dice dice(seed);
    const int64_t images = dice.between(1, 3);
    const Shape size{dice.between(2, 9), dice.between(2, 9)};
    const Shape dilation{dice.between(2, 4), dice.between(1, 4)};
    const std::string lines = space_to_batch(images, size, dilation);
    SCOPED_TRACE(lines);
    const Graph normal = network(lines).graph;
    ASSERT_EQ(types_in(normal), "Transpose Conv Relu Transpose");
    EXPECT_EQ(normal.node(1).name, "layer");
    EXPECT_EQ(normal.node(1).attributes.integers("dilations"), dilation);
    EXPECT_EQ(macs_of(normal), images * product(size) * 54);
    expect_the_same_values(as_written(lines), normal, dice);
  }
}

/// tf2onnx moves the channels to the front, so that ONNX's SpaceToDepth works on the batch.
std::string through_depth(const std::string& from, const std::string& to, int block) {
  return fmt::format(R"(
      {1}1 = Transpose({0}) perm=[1,0,2,3]
      {1}2 = SpaceToDepth({1}1) blocksize={2}
      {1}3 = Transpose({1}2) perm=[1,0,2,3]
      {1}4 = Conv({1}3, f32[4,4,3,3])
      {1}5 = Transpose({1}4) perm=[1,0,2,3]
      {1}6 = DepthToSpace({1}5) blocksize={2}
      {1} = Transpose({1}6) perm=[1,0,2,3])",
                     from, to, block);
}

TEST(NormalForms, DilatedConvolutionsInARowAreEachCountedOnce) {
  const Workload row =
      network("input x f32[1,4,28,28]" + through_depth("x", "a", 2) + through_depth("a", "y", 4));
  const Workload twin = network(
      "input x f32[1,4,28,28]\na = Conv(x, f32[4,4,3,3]) dilations=2\n"
      "y = Conv(a, f32[4,4,3,3]) dilations=4");
  EXPECT_EQ(row.macs(), twin.macs());
  EXPECT_THAT(types_in(row.graph), Not(HasSubstr("Depth")));
}

TEST(NormalForms, WindowsOfAMapAreNoDilation) {
  EXPECT_EQ(normal_types(R"(input x f32[1,4,8,8]
      parted = Reshape(x) shape=[4,2,4,2,4]
      moved = Transpose(parted) perm=[1,3,0,2,4]
      windows = Reshape(moved) shape=[4,4,4,4]
      layer = Conv(windows, f32[4,4,3,3])
      apart = Reshape(layer) shape=[2,2,4,2,2]
      mixed = Transpose(apart) perm=[2,0,3,1,4]
      y = Reshape(mixed) shape=[1,4,4,4])"),
            "Reshape Transpose Reshape Conv Reshape Transpose Reshape");
}

TEST(NormalForms, ATranspositionAmongReshapesKeepsItsValues) {
  int changed = 0;
  for (int seed = 0; seed < 300; ++seed) {
    Dice dice(seed);
    const auto merged = [&](const Shape& shape) {
      Shape result{shape[0]};
      for (size_t axis = 1; axis < shape.size(); ++axis) {
        if (dice.chance(50)) result.push_back(1);
        result.back() *= shape[axis];
      }
      return result;
    };
    Axes order = sequence<int64_t>(0, dice.between(3, 5));
    const Shape shape = mapped(order, [&](int64_t) { return dice.between(1, 4); });
    std::rotate(order.begin() + dice.between(0, 1), order.begin() + 2, order.end());
    const Shape source = merged(shape);
    const Shape result = merged(mapped(order, [&](int64_t axis) { return shape[axis]; }));
    const std::string lines = fmt::format(
        "input x f32[{}]\na = Reshape(x) shape=[{}]\nb = Transpose(a) perm=[{}]\n"
        "y = Reshape(b) shape=[{}]",
        fmt::join(source, ","), fmt::join(shape, ","), fmt::join(order, ","),
        fmt::join(result, ","));
    SCOPED_TRACE(lines);
    const Graph normal = network(lines).graph;
    expect_the_same_values(as_written(lines), normal, dice);
    changed += write_graph(normal) != write_graph(as_written(lines)) ? 1 : 0;
  }
  EXPECT_GT(changed, 50);
}

TEST(NormalForms, TokensBecomeAMapAndBackInOneWay) {
  const Graph to_map = network(
                           "input x f32[1,48,16]\na = Reshape(x) shape=[1,6,8,16]\n"
                           "y = Transpose(a) perm=[0,3,1,2]")
                           .graph;
  EXPECT_EQ(types_in(to_map), "Transpose Reshape");
  EXPECT_EQ(to_map.shape(to_map.node(0).outputs[0]), (Shape{1, 16, 48}));
  EXPECT_EQ(normal_types("input x f32[1,16,6,8]\na = Transpose(x) perm=[0,2,3,1]\n"
                         "y = Reshape(a) shape=[1,48,16]"),
            "Reshape Transpose");
}

/// `second` replaces the second of three branches.
std::string in_three_parts(const std::string& cut, const std::string& second = "") {
  std::string lines = "input x f32[1,12,8,8]\n" + cut;
  for (const int part : {0, 1, 2}) {
    lines += part == 1 && !second.empty()
                 ? "\n" + second
                 : fmt::format("\nc{0} = Conv(p{0}, f32[6,2,3,3], f32[6]) pads=1 group=2", part);
    lines += fmt::format("\nr{0} = PRelu(c{0}, f32[6,1,1])", part);
  }
  return lines + "\ny = Concat(r0, r1, r2) axis=1";
}

std::string slices(int first, int second, int third) {
  return fmt::format(
      "p0 = Slice(x) axes=1 starts={} ends={}\np1 = Slice(x) axes=1 starts={} ends={}\n"
      "p2 = Slice(x) axes=1 starts={} ends={}",
      first, first + 4, second, second + 4, third, third + 4);
}

TEST(NormalForms, ConvolutionsOfAMapsPartsAreOneGroupedConvolution) {
  const std::string twin = write_graph(
      network("input x f32[1,12,8,8]\nc0 = Conv(x, f32[18,2,3,3], f32[18]) pads=1 group=6\n"
              "y = PRelu(c0, f32[18,1,1])")
          .graph);
  std::string split = in_three_parts("s = Split(x) axis=1 split=[4,4,4]");
  for (const char* part : {"0", "1", "2"})
    split = replaced(split, fmt::format("(p{}", part), fmt::format("(s@{}", part));
  for (const std::string& lines : {split, in_three_parts(slices(0, 4, 8))})
    EXPECT_EQ(write_graph(network(lines).graph),
              replaced(replaced(twin, "y = PRelu", "r0 = PRelu"), "output y", "output y = r0"));
}

TEST(NormalForms, BranchesMayHoldGatesPoolsAndFurtherConvolutions) {
  std::string lines = "input x f32[1,8,9,9]\ns = Split(x) axis=1 split=[4,4]";
  for (const int part : {0, 1})
    lines += fmt::format(R"(
        p{0} = Pad(s@{0}) pads=[0,0,0,0,0,0,1,1]
        c{0} = Conv(p{0}, f32[6,4,3,3])
        g{0} = Sigmoid(c{0})
        a{0} = Mul(c{0}, g{0})
        m{0} = MaxPool(a{0}) kernel_shape=2 strides=2
        d{0} = Conv(m{0}, f32[5,6,1,1]))",
                         part);
  lines += "\ny = Concat(d0, d1) axis=1";
  const Graph normal = network(lines).graph;
  EXPECT_EQ(types_in(normal), "Pad Conv Sigmoid Mul MaxPool Conv");
  EXPECT_EQ(macs_of(normal), macs_of(as_written(lines)));
}

TEST(NormalForms, ADilationInOneDimensionKeepsItsBias) {
  const Graph normal = network(R"(input x f32[1,4,24]
      parted = Reshape(x) shape=[4,1,8,3]
      images = Transpose(parted) perm=[3,0,1,2]
      layer = Conv(images, f32[5,4,1,3])
      rows = Reshape(layer) shape=[3,5,6]
      biased = Add(rows, f32[1,5,1])
      mixed = Transpose(biased) perm=[1,2,0]
      y = Reshape(mixed) shape=[1,5,18])")
                           .graph;
  ASSERT_EQ(types_in(normal), "Reshape Conv Add Reshape");
  EXPECT_EQ(normal.node(1).attributes.integers("dilations"), (Shape{1, 3}));
}

TEST(NormalForms, PartsThatDifferOrOverlapStayApart) {
  for (const std::string& lines :
       {in_three_parts(slices(0, 2, 8)), in_three_parts(slices(4, 0, 8)),
        in_three_parts(slices(0, 4, 8), "c1 = Conv(p1, f32[6,2,5,5], f32[6]) pads=2 group=2"),
        in_three_parts(slices(0, 4, 8),
                       "c1 = Conv(p1, f32[6,2,3,3], f32[6]) pads=1 group=2 precision=int16"),
        in_three_parts(slices(0, 4, 8)) + "\noutput c1"})
    EXPECT_THAT(normal_types(lines), HasSubstr("Concat")) << lines;
}

TEST(NormalForms, APoolOverTheWholeMapIsGlobal) {
  const auto pooled = [](const std::string& pool) {
    return normal_types("input x f32[1,4,6,5]\ny = " + pool);
  };
  EXPECT_EQ(pooled("AveragePool(x) kernel_shape=[6,5] strides=[6,5]"), "GlobalAveragePool");
  EXPECT_EQ(pooled("MaxPool(x) kernel_shape=7 pads=[0,0,1,2]"), "GlobalMaxPool");
  for (const char* first : {"ReduceMean(x) axes=3 keepdims=0", "Reshape(x) shape=[1,4,30]"})
    EXPECT_EQ(pooled(fmt::format("ReduceMean(a) axes=2 keepdims=0\na = {}", first)),
              "GlobalAveragePool Reshape");
  EXPECT_EQ(pooled("ReduceMean(a) axes=2 keepdims=0\na = ReduceMax(x) axes=3 keepdims=0"),
            "ReduceMax ReduceMean");
  EXPECT_EQ(pooled("MaxPool(x) kernel_shape=5 strides=5"), "MaxPool");
  EXPECT_EQ(pooled("MaxPool(x) kernel_shape=[6,5] pads=1"), "MaxPool");
}

}  // namespace
}  // namespace npusim
