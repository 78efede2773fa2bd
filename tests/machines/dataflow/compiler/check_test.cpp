#include "machines/dataflow/compiler/check.hpp"

#include "io/text.hpp"
#include "machines/dataflow/parameters.hpp"
#include "support/chips.hpp"
#include "support/helpers.hpp"

namespace npusim::dataflow {
namespace {

std::string findings_of(const Workload& workload, const std::vector<std::string>& overrides = {}) {
  return join(mapped(check(config_with(declared_parameters(), overrides), workload).findings,
                     [](const Finding& finding) {
                       return (finding.severity == Severity::error ? "" : "?") + finding.rule;
                     }),
              " ");
}

/// The rules that fire, with ? before a warning. What is rewritable must be gone after a rewrite.
std::string fired(const std::string& lines) {
  const Config config = config_with(declared_parameters(), {});
  Workload workload = network(lines);
  std::string found = findings_of(workload);
  std::vector<std::string> left;
  for (const Finding& finding : check(config, workload).findings) {
    if (!finding.rewritable)
      left.push_back((finding.severity == Severity::error ? "" : "?") + finding.rule);
  }
  const Workarounds done = rewrite(config, workload.graph);
  workload.graph = done.graph;
  EXPECT_EQ(findings_of(workload, done.overrides), join(left, " ")) << lines;
  return found;
}

std::string deconv(int channels, int size, int kernel, int stride, int pad,
                   const std::string& more = "") {
  return fired(
      fmt::format("input x f32[1,{0},{1},{1}]\ny = ConvTranspose(x, f32[{0},{0},{2},{2}]) "
                  "strides={3} pads={4} {5}",
                  channels, size, kernel, stride, pad, more));
}

TEST(Check, EveryMeasuredTransposedConvolution) {
  for (const auto& [channels, size, stride] :
       {std::tuple(16, 24, 2), std::tuple(64, 16, 2), std::tuple(16, 24, 4), std::tuple(64, 12, 4)})
    EXPECT_EQ(deconv(channels, size, stride, stride, 0), "deconv-kernel-equals-stride");
  for (const int stride : {2, 4, 8}) EXPECT_EQ(deconv(16, 24, 2 * stride, stride, stride / 2), "");
  EXPECT_EQ(deconv(16, 24, 3, 3, 0), "") << "it takes the SUPER_DECONV route";
  EXPECT_EQ(deconv(16, 24, 3, 2, 1), "deconv-output-shape");
  EXPECT_EQ(deconv(16, 24, 3, 2, 1, "output_padding=1"), "");
  EXPECT_EQ(deconv(16, 24, 5, 2, 2), "?deconv-output-shape");
}

TEST(Check, EveryMeasuredNorm) {
  const std::string input = "input x f32[1,64,20,20]\n";
  for (const int groups : {1, 2, 4, 8}) {
    const std::string expected = groups == 1 ? "groupnorm-one-group" : "";
    EXPECT_EQ(fired(input + fmt::format("y = GroupNormalization(x, f32[64], f32[64]) num_groups={}",
                                        groups)),
              expected);
    EXPECT_EQ(
        fired(input + fmt::format("g = Reshape(x) shape=[0,{0},-1]\nn = InstanceNormalization(g, "
                                  "f32[{0}], f32[{0}])\ny = Reshape(n) shape=[1,64,20,20]",
                                  groups)),
        expected);
  }
  EXPECT_EQ(
      fired(input + "t = Transpose(x) perm=[0,2,3,1]\ny = LayerNormalization(t, f32[64], f32[64])"),
      "");
  EXPECT_EQ(fired("input x f32[1,8,40]\ny = GroupNormalization(x, f32[8], f32[8]) num_groups=1"),
            "groupnorm-one-group");
}

TEST(Check, EveryMeasuredDilation) {
  // For dilations 2, 3, 4 and 6: wrong, exact or untested.
  const std::map<int, std::string> cells{{8, "...."},  {9, "xxx?"},  {10, ".xx?"}, {11, "?.x?"},
                                         {12, "?..?"}, {13, "?.?."}, {17, "x???"}, {18, ".xx?"},
                                         {50, ".xx?"}, {56, "...."}};
  const std::map<char, std::string> expected{
      {'x', "dilated-narrow-piece"}, {'?', "?dilated-narrow-piece"}, {'.', ""}};
  for (const auto& [width, row] : cells) {
    for (size_t column = 0; column < 4; ++column) {
      const int dilation = std::array{2, 3, 4, 6}.at(column);
      EXPECT_EQ(fired(fmt::format(
                    "input x f32[1,24,30,{0}]\ny = Conv(x, f32[24,24,3,3]) dilations={1} pads={1}",
                    width, dilation)),
                expected.at(row[column]))
          << width << " at " << dilation;
    }
  }
}

TEST(Check, ProductsOfActivations) {
  const auto attention = [](const std::string& shape) {
    return fired(
        fmt::format("input q f32[{0}]\ninput v f32[{0}]\nk = Transpose(v) perm=[0,1,3,2]\ns = "
                    "MatMul(q, k)\np = Softmax(s)\ny = MatMul(p, v)",
                    shape));
  };
  EXPECT_EQ(attention("1,1,784,32"), "matmul-input-split ?softmax-denominator-wrap");
  EXPECT_EQ(attention("1,2,784,32"), "?matmul-input-split ?softmax-denominator-wrap");
  const std::string operands = "input x f32[1,100,32]\nr = Relu(x)\n";
  EXPECT_EQ(fired(operands + "t = Transpose(r) perm=[0,2,1]\ny = MatMul(x, t)"),
            "matmul-unsigned-operand");
  EXPECT_EQ(fired(operands + "t = Transpose(x) perm=[0,2,1]\ny = MatMul(r, t)"), "");
  const std::string product = "\nt = Transpose(s) perm=[0,2,1]\ny = MatMul(x, t)";
  EXPECT_EQ(fired(operands + "s = Add(r, r)" + product), "?matmul-unsigned-operand");
  EXPECT_EQ(fired(operands + "s = Add(r, x)" + product), "");
}

TEST(Check, WideInputs) {
  EXPECT_EQ(fired("input x u16[1,4,8,8]\ny = Conv(x, i16[4,4,1,1])"), "?uint16-input-clamp");
  EXPECT_EQ(findings_of(network("input x f32[1,4,8,8]\ny = Conv(x, f32[4,4,1,1])"), {"io.bits=16"}),
            "?uint16-input-clamp");
  EXPECT_EQ(fired("input x u8[1,4,8,8]\ny = Conv(x, i8[4,4,1,1])"), "");
}

TEST(Check, ExpansionsPassTheGateThemselves) {
  for (const char* lines :
       {"input x f32[1,4,6,6]\ninput g f32[1,5,5,2]\ny = GridSample(x, g)",
        "input x f32[1,6,9]\nt = TopK(x) k=2\ny = Relu(t@0)",
        "input x f32[1,6,9]\ninput i i64[1,2,9]\ny = GatherElements(x, i) axis=1",
        "input x f32[4,6,9]\ninput i i64[2,2]\ninput u f32[2,9]\ny = ScatterND(x, i, u)"}) {
    EXPECT_EQ(fired(lines), "operator-refused");
  }
}

TEST(Check, RefusesWhatASourceShowsToBeRefused) {
  for (const char* lines :
       {"input x f32[1,4,1,8]\ny = Expand(x) shape=[1,4,8,8]",
        "input x f32[1,52,1]\ninput z f32[1,1,104]\ny = Mul(x, z)",
        "input x f32[1,6,9]\ninput i i64[2]\ny = Gather(x, i) axis=1",
        "input x f32[1,8]\ny = NonZero(x)", "input x f32[1,8]\ny = Relu(x) turn=1"})
    EXPECT_EQ(fired(lines), "operator-refused") << lines;
}

TEST(Check, WarnsWhereTheSourcesAreSilentOrDisagree) {
  const std::string map = "input x f32[1,8,4,4]\nc = Conv(x, f32[8,8,1,1])\n";
  const std::string norm = "input x f32[1,6,9]\nn = ReduceL2(x) axes=2\n";
  for (const std::string& lines : std::vector<std::string>{
           map + "y = Abs(c)", map + "y = Floor(c)", map + "y = Reshape(c) shape=[1,32,2,2]",
           map + "y = Reshape(c) shape=[1,8,16]", norm + "y = Div(x, n)",
           norm + "e = Expand(n) shape=[1,6,9]\ny = Div(x, e)",
           "input x f32[5,1,4]\ny = LSTM(x, f32[1,8,4], f32[1,8,2])"})
    EXPECT_EQ(fired(lines), "?operator-untested") << lines;
}

TEST(Check, KnownFormsHaveNoFinding) {
  const std::string tokens = "input x f32[1,16,8]\nr = Relu(x)\n";
  for (const char* lines : {"m = Reshape(r) shape=[1,4,4,8]\ny = Transpose(m) perm=[0,3,1,2]",
                            "t = Transpose(r) perm=[0,2,1]\ny = Reshape(t) shape=[1,8,4,4]",
                            "y = Gather(r, i64[3]{4,0,2}) axis=1", "y = PRelu(r, f32[8])",
                            "e = Expand(f32[1,1,8]) shape=[1,2,8]\ny = Concat(e, r) axis=1"})
    EXPECT_EQ(fired(tokens + lines), "") << lines;
}

TEST(Check, AbsorbedIsNotRefused) {
  const CheckReport report = check(config_with(declared_parameters(), {}),
                                   network("input x f32[1,8,4,4]\nc = Conv(x, f32[8,8,1,1])\nr = "
                                           "Relu(c)\nf = Flatten(r)\nm = MatMul(f, f32[128,8])\n"
                                           "t = TopK(m) k=2\ny = CumSum(t@0) axis=1"));
  EXPECT_THAT(mapped(report.operators, [](const OperatorVerdict& op) { return op.verdict; }),
              ElementsAre(Verdict::native, Verdict::absorbed, Verdict::absorbed, Verdict::native,
                          Verdict::rewritable, Verdict::native));
  EXPECT_EQ(report.hardware_layers, 2);
}

}  // namespace
}  // namespace npusim::dataflow
