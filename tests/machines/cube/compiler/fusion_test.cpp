#include "machines/cube/compiler/fusion.hpp"

#include "support/chips.hpp"
#include "support/helpers.hpp"

namespace npusim::cube {
namespace {

const std::string kMaps = "input x f16[1,640,64,64]\ninput z f16[1,640,64,64]\n";
const std::string kListed = kMaps + "c = Conv(x, f16[640,640,3,3]) pads=1\n";

/// Each match as "PASS: CHAIN", with its reason where it did not fuse.
std::vector<std::string> matches(const std::string& lines,
                                 const std::vector<std::string>& overrides = {},
                                 const Switches& switches = {}, const ReadOptions& options = {}) {
  const Workload workload = network(lines, options);
  const Parameters chip = read_parameters(config_with(declared_parameters(), overrides));
  const OpGraph graph = assign_layouts(workload, chip);
  return mapped(run_passes(graph, chip, switches), [&](const Fusion& fusion) {
    return fmt::format(
        "{}: {}{}{}", fusion.pass,
        fmt::join(mapped(fusion.ops, [&](OpId op) { return graph.ops[op].type; }), "+"),
        fusion.reason.empty() ? "" : ": ", fusion.reason);
  });
}

/// The TransData pass's first match, without the pass's name.
std::string verdict(const std::string& lines, const std::vector<std::string>& overrides = {},
                    const ReadOptions& options = {}) {
  const std::string match = matches(lines, overrides, {}, options).at(0);
  EXPECT_THAT(match, testing::StartsWith(pass_names()[0]));
  return match.substr(match.find(' ') + 1);
}

TEST(TransdataPass, FusesItsChains) {
  EXPECT_EQ(verdict(kMaps + "y = Conv(x, f16[640,640,3,3]) pads=1"), "Conv2D+TransData");
  EXPECT_EQ(verdict(kListed + "y = Add(c, z)"), "Conv2D+Add+TransData");
  EXPECT_EQ(verdict(kListed + "y = Div(c, z)"), "Conv2D+RealDiv+TransData");
  EXPECT_EQ(verdict(kListed + "a = Add(z, c)\ny = Div(a, f16[]{2})"),
            "Conv2D+Add+RealDiv+TransData");
}

TEST(TransdataPass, RefusesOtherElementwiseOperators) {
  EXPECT_THAT(verdict(kListed + "y = Sub(c, z)"), HasSubstr("Sub is not Add, Div or RealDiv"));
  EXPECT_THAT(verdict(kListed + "y = Relu(c)"), HasSubstr("has 1 input"));
  EXPECT_THAT(verdict(kListed + "y = Sum(c, z, x)"), HasSubstr("has 3 inputs"));
  EXPECT_THAT(verdict(kListed + "d = Div(c, z)\ny = Add(d, z)"),
              HasSubstr("only an Add and then a Div"));
  EXPECT_THAT(verdict(kListed + "a = Add(c, z)\nb = Add(a, z)\ny = Div(b, z)"),
              HasSubstr("at most 2"));
}

TEST(TransdataPass, OnlyTheLastElementwiseOperatorMayHaveASecondReader) {
  const std::string reader = "r = MaxPool(a) kernel_shape=2\noutput r\n";
  EXPECT_THAT(verdict(kListed + "a = Add(c, z)\n" + reader + "y = Div(a, z)"),
              HasSubstr("first of two elementwise operators has a second reader"));
  EXPECT_THAT(verdict(kListed + "a = Add(c, z)\noutput a\ny = Div(a, z)"),
              HasSubstr("first of two"));
  EXPECT_EQ(verdict(kListed + "a = Add(c, z)\n" + reader + "y = Flatten(a)"),
            "Conv2D+Add+TransData");
  EXPECT_THAT(verdict(kListed + "output c\ny = Add(c, z)"),
              HasSubstr("convolution has a second reader"));
}

TEST(TransdataPass, AFloat32DivisorBecomesAMulUnlessItIsTiny) {
  for (const char* divisor : {"f32[]{2}", "f32[]{-0.0000011}", "f32[640,1,1]"})
    EXPECT_THAT(verdict(kListed + "y = Div(c, " + divisor + ")"), HasSubstr("becomes a Mul"))
        << divisor;
  for (const char* divisor : {"f32[]{0.000001}", "f32[]{-0.0000009}", "f16[]{2}"})
    EXPECT_EQ(verdict(kListed + "y = Div(c, " + divisor + ")"), "Conv2D+RealDiv+TransData")
        << divisor;
}

TEST(TransdataPass, EachRestrictionOnTheConvolutionHasItsOwnReason) {
  const std::vector<std::string> any{"fusion.any_shape=true"};
  const auto reason = [&](const std::string& lines) {
    return verdict(lines, any).substr(std::strlen("Conv2D+TransData"));
  };
  const std::string map = "input x f16[1,32,8,8]\n";
  EXPECT_EQ(reason(map + "y = Conv(x, f16[32,32,3,3])"), "");
  EXPECT_EQ(reason(map + "y = Conv(x, f16[32,16,3,3]) group=2"), ": its group is 2, not 1");
  EXPECT_EQ(reason(map + "y = Conv(x, f16[32,32,3,3]) dilations=2"), ": its dilation is not 1");
  EXPECT_EQ(reason("input x i8[1,32,8,8]\ny = Conv(x, i8[32,32,3,3])"),
            ": it runs in int8, not fp16");
  EXPECT_EQ(reason(map + "s = Slice(x) starts=16 ends=32 axes=1\ny = Conv(s, f16[32,16,3,3])"),
            ": its input is a strided read");
  EXPECT_EQ(reason(map + "t = Transpose(x) perm=[0,3,1,2]\ny = Conv(t, f16[32,8,3,3])"),
            ": its original input layout is NHWC, not NCHW");
  EXPECT_EQ(reason("input x f16[1,32,8]\ny = Conv(x, f16[32,32,3])"), ": it is not a Conv2D");
  const std::string latents = "input x f16[1,4,128,128]\ny = Conv(x, f16[320,4,3,3]) pads=1";
  EXPECT_EQ(verdict(latents), "Conv2D+TransData");
  EXPECT_THAT(verdict(latents, {"compiler.small_channel=true"}), HasSubstr("not 5HD"));
}

TEST(TransdataPass, TheListHoldsBatchPaddingAndStrideToo) {
  const std::string conv = kMaps + "y = Conv(x, f16[640,640,3,3]) ";
  EXPECT_EQ(verdict(conv + "auto_pad=SAME_UPPER"), "Conv2D+TransData");
  for (const char* attributes : {"pads=0", "pads=[1,1,1,2]", "pads=1 strides=2"})
    EXPECT_THAT(verdict(conv + attributes), HasSubstr("not on the list"));
  ReadOptions two;
  two.batch = 2;
  EXPECT_THAT(verdict(conv + "pads=1", {}, two), HasSubstr("not on the list"));
  EXPECT_EQ(verdict(conv + "pads=1", {"fusion.any_shape=true"}, two), "Conv2D+TransData");
}

TEST(OtherPasses, EachTakesItsOwnPattern) {
  const auto last = [](const std::string& lines) { return matches(lines).back(); };
  EXPECT_EQ(last(kListed + "s = Sigmoid(c)\ny = Mul(c, s)"),
            "TbeConvSigmoidMulQuantFusionPass: Conv2D+Sigmoid+Mul");
  EXPECT_EQ(last(kListed + "a = Add(c, z)\ny = Relu(a)"),
            "TbeConvDoubleInFusionPass: Conv2D+Add+Relu");
  EXPECT_EQ(last(kListed + "a = Relu(c)\ny = Add(a, z)"),
            "TbeConvCommonRules0FusionPass: Conv2D+Relu");
  EXPECT_EQ(last("input x f16[1,64]\nm = MatMul(x, f16[64,8])\ny = Relu(m)"),
            "TbeFullyconnectionElemwiseDequantFusionPass: MatMul+Relu");
  const auto chain = [](int length) {
    std::string lines = "input n0 f16[1,64]\n";
    for (int i = 1; i < length; ++i) lines += fmt::format("n{} = Neg(n{})\n", i, i - 1);
    return matches(lines + fmt::format("y = Neg(n{})", length - 1));
  };
  EXPECT_THAT(chain(6), ElementsAre(HasSubstr("TbeEltwiseFusionPass")));
  EXPECT_THAT(chain(7), ElementsAre(HasSubstr("AutomaticUbFusion")));
  EXPECT_EQ(chain(29).size(), 1);
  EXPECT_EQ(chain(31).size(), 2);
}

TEST(SwitchFile, ReadsBothFormsAndANamedPassBeatsAll) {
  const std::string pass = pass_names()[0];
  EXPECT_THAT(matches(kListed + "y = Add(c, z)", {},
                      parse_switches("# mine\n" + pass + " : OFF\n", "s.cfg")),
              ElementsAre(HasSubstr("off in the switch file"),
                          "TbeConvCommonRules0FusionPass: Conv2D+Add"));
  const Switches json =
      parse_switches(R"({"Switch": {"GraphFusion": {"ALL": "on"}, "UBFusion": {")" + pass +
                         R"(": "on", "ALL": "off"}}})",
                     "s.json");
  EXPECT_TRUE(json.is_on(pass));
  EXPECT_FALSE(json.is_on("AutomaticUbFusion"));
  EXPECT_TRUE(
      parse_switches(R"({"Switch": {"GraphFusion": {"ALL": "off"}}})", "s.json").is_on(pass));
  EXPECT_EQ(refusal([] { parse_switches("A:on\nB:maybe", "s.cfg"); }),
            "s.cfg:2: 'B': expected on or off, not 'maybe'");
  EXPECT_THAT(refusal([] { parse_switches("{\n\"Switch\": ", "s.json"); }),
              AllOf(HasSubstr("s.json: not valid JSON"), HasSubstr("line 2")));
}

TEST(SwitchFile, NamesEachEntryThatDoesNothing) {
  const Switches lines = parse_switches("Fuse:on\nOther:off\nfuse:off\nOther:off", "s.cfg");
  EXPECT_FALSE(lines.is_on("Fuse"));
  EXPECT_THAT(lines.warnings, ElementsAre(Says("s.cfg:3: 'fuse' is both on and off")));
  const Switches json = parse_switches(R"({"Switch": {"UBFusion": {"A": "off"},
      "UBFusion": {"B": "off"}},
      "GraphFusion": {"A": "off"}})",
                                       "s.json");
  EXPECT_THAT(json.warnings, ElementsAre(Says("s.json:2: 'UBFusion' is repeated"),
                                         Says("s.json:3: 'GraphFusion' does nothing")));
}

}  // namespace
}  // namespace npusim::cube
