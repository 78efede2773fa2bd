#include "formats/trace/trace.hpp"

#include "io/files.hpp"
#include "io/text.hpp"
#include "support/helpers.hpp"
#include "support/random_cases.hpp"

namespace npusim {
namespace {

Workload parsed(const std::string& text) {
  return parse_workload(text, WorkloadFormat::trace, "test.trace");
}

constexpr const char* kSample = R"(gpnpu-trace 1
input x f32[1,4,8,8]  # a comment
const w f32[4,4,3,3]
a = Conv(x, w) pads=1 -> [1,4,8,8]
b = Conv(a, w) pads=1 precision=int16
s = Split(b) axis=1 split=[1,3]
flat = Reshape(s@1) shape=[1,192]
output y = flat
)";

TEST(Trace, ShippedWorkloadsHaveTheirPublishedMacs) {
  const std::map<std::string, int64_t> macs{
      {"yolo26n", 2'740'153'600},      {"yolo26m", 34'212'864'000},
      {"yolo26l", 43'397'836'800},     {"resnet18", 1'814'073'344},
      {"resnet50", 4'089'184'256},     {"mobilenet_v2", 300'774'272},
      {"vit_base", 17'563'828'224},    {"minilm_l6", 1'434'451'968},
      {"sdxl_convs", 962'672'459'776}, {"sdxl_unet", 3'380'618'199'040}};
  for (const auto& [name, count] : macs) {
    EXPECT_EQ(load_workload(name).macs(), count) << name;
  }
}

TEST(Trace, SurvivesARoundTripWithHostileNames) {
  for (int seed = 0; seed < 40; ++seed) {
    const Workload workload = random_network(seed, "a \"b\"\\\n#=@->\u00a0\u00e9");
    const std::string text = write_trace(workload);
    EXPECT_EQ(write_trace(parsed(text)), text);
    EXPECT_EQ(parsed(text).graph.node(0).name, workload.graph.node(0).name);
  }
  EXPECT_THAT(write_trace(parsed(kSample)),
              AllOf(HasSubstr("const shared1 f32[4,4,3,3]"), HasSubstr("precision=int16")));
}

TEST(Trace, ReadsTheSameAsPeopleSaveIt) {
  const std::string hash = parsed(kSample).hash;
  for (const std::string& text :
       {"\xEF\xBB\xBF" + replaced(kSample, "\n", "\r\n\r\n"), replaced(kSample, " ", "\t"),
        replaced(kSample, ",", " , "), "My network\n\n" + std::string(kSample),
        replaced(replaced(kSample, "Conv", "CONV"), "pads", "Pads")}) {
    EXPECT_EQ(parsed(text).hash, hash) << text;
  }
}

TEST(Trace, RefusesWithTheLineAndTheCause) {
  const std::vector<std::array<std::string, 3>> edits{
      {"trace 1", "trace 2", "test.trace:1: this is trace version 2"},
      {"gpnpu-trace 1", "", "test.trace:2: a trace must begin"},
      {"= Conv(a", "= Convv(a", "test.trace:5: unknown operator 'Convv'; did you mean 'Conv'?"},
      {"(s@1)", "(t@1)", "test.trace:7: 't' is not defined"},
      {"(s@1)", "(s@2)", "test.trace:7: 's' has 2 outputs"},
      {"-> [1,4,8,8]", "-> [1,4,6,6]",
       "test.trace:4: 'a' gives 1x4x8x8, but the line states 1x4x6x6"},
      {"b = ", "a = ", "test.trace:5: 'a' is already defined on line 4"},
      {"Conv(x", "Conv(b", "cycle: 'a' (line 4) needs 'b' (line 5) needs 'a'"},
      {"output y = flat", "", "truncated"},
      {"y = flat", "b", "test.trace:7: nothing reads 'flat'"},
      {"[1,3]", "[1,3", "test.trace:6: expected ',' or ']'"},
      {"[4,4,3,3]", "[4,4x,3,3]", "test.trace:3: '4x' is not a whole number"},
  };
  for (const auto& edit : edits) {
    EXPECT_THAT(refusal([&] { parsed(replaced(kSample, edit[0], edit[1])); }), HasSubstr(edit[2]));
  }
}

TEST(Trace, RefusesTooManyOperators) {
  std::string text = "input n0 f32[1]\n";
  for (int i = 1; i <= limits::kOperators + 1; ++i)
    text += fmt::format("n{} = Neg(n{})\n", i, i - 1);
  EXPECT_THAT(refusal([&] { traced(text); }), HasSubstr("limit of 200,000 operators"));
}

TEST(ReadOptions, AdaptATrace) {
  const auto read = [](const ReadOptions& options) {
    return parse_workload(kSample, WorkloadFormat::trace, "t", options);
  };
  ReadOptions options;
  options.batch = 4;
  EXPECT_EQ(output_shape(read(options)), (Shape{4, 192}));
  EXPECT_EQ(read(options).macs(), 4 * parsed(kSample).macs());

  options.input_shapes["x"] = {1, 4, 6, 6};
  EXPECT_THAT(refusal([&] { read(options); }),
              AllOf(HasSubstr("line 7: 'flat'"), HasSubstr("[1,192]"), HasSubstr("--end-nodes s")));
  options.end_nodes = {"b"};
  EXPECT_EQ(output_shape(read(options)), (Shape{4, 4, 6, 6}));

  options.precisions = {{"?", Precision::fp16}, {"a", Precision::w4a8}};
  EXPECT_EQ(read(options).graph.node(0).precision, Precision::w4a8);
  EXPECT_EQ(read(options).graph.node(1).precision, Precision::fp16);
  options.precisions = {{"none*", Precision::fp16}};
  EXPECT_THAT(refusal([&] { read(options); }), HasSubstr("matches 'none*'"));
}

TEST(ReadOptions, ABatchMayDifferFromTheFilesOwn) {
  for (const int64_t batch : {1, 4, 6, 8}) {
    ReadOptions options;
    options.batch = batch;
    const Workload workload = network("input x f32[4,2,5]\ny = Conv(x, f32[3,2,1])", options);
    EXPECT_EQ(output_shape(workload), (Shape{batch, 3, 5}));
    EXPECT_EQ(workload.macs(), batch * 30);
  }
}

TEST(Batch, IsNeverTheAxisThatAttentionWorksAcross) {
  const auto sequence_first = [](int frames, std::optional<int64_t> batch) {
    ReadOptions options;
    options.batch = batch;
    return network(fmt::format(R"(input x f32[100,{},16]
      q = Transpose(x) perm=[1,0,2]
      k = Transpose(x) perm=[1,2,0]
      s = MatMul(q, k)
      p = Softmax(s)
      v = MatMul(p, q)
      y = Transpose(v) perm=[1,0,2])",
                               frames),
                   options);
  };
  EXPECT_EQ(sequence_first(1, std::nullopt).batch(), 1);
  EXPECT_EQ(sequence_first(4, std::nullopt).batch(), 4);
  const Workload three = sequence_first(2, 3);
  EXPECT_EQ(three.macs(), 3 * 2 * 100 * 100 * 16);
  EXPECT_EQ(three.batched_shape(three.graph.outputs()[0].tensor), (Shape{100, 3, 16}));
}

TEST(Batch, AnInputMayServeAllFrames) {
  EXPECT_EQ(network("input x f32[2,3,8,8]\ninput t f32[1]\ny = Add(x, t)").batch(), 2);
}

TEST(Input, NamesAConstantThatFixesASizeWithoutFailing) {
  ReadOptions larger;
  larger.input_shapes["x"] = {1, 4, 8, 8};
  EXPECT_THAT(
      refusal([&] { network("input x f32[1,4,4,4]\ny = Reshape(x) shape=[-1,64]", larger); }),
      HasSubstr("'y' has the constant shape [-1,64]"));
  EXPECT_THAT(network("input x f32[1,4,4,4]\ny = Resize(x) sizes=[1,4,16,16]", larger).notices,
              ElementsAre(Says("still resizes to its constant size 1x4x16x16")));
}

TEST(Trace, NamesThatDifferOnlyInInvalidBytesStayApart) {
  const Workload latin = network(
      "input x f32[1,4]\na\xE9 = MatMul(x, f32[4,8])\na\xE8 = MatMul(a\xE9, f32[8,2])\ny = "
      "Relu(a\xE8)");
  EXPECT_EQ(latin.macs(), 32 + 16);
  EXPECT_THAT(write_trace(latin), HasSubstr("\"a\\xe9\" = MatMul"));
  EXPECT_EQ(parse_workload(write_trace(latin), WorkloadFormat::trace, "again").hash, latin.hash);
}

}  // namespace
}  // namespace npusim
