#include "patterns/patterns.hpp"

#include "io/text.hpp"
#include "support/helpers.hpp"

namespace npusim {
namespace {

/// Each pattern as "kind:nodes". Semicolons separate the lines.
std::string found_in(const std::string& lines) {
  const Graph graph = network("input x f32[1,8,16]\n" + replaced(lines, ";", "\n")).graph;
  const Patterns patterns(graph);
  std::vector<std::string> found;
  for (const Pattern& pattern : patterns.all())
    found.push_back(fmt::format("{}:{}", name_of(pattern.kind), pattern.nodes.size()));
  return join(found, " ");
}

TEST(Patterns, Activations) {
  EXPECT_EQ(found_in("s = Sigmoid(x); y = Mul(s, x)"), "SiLU:2");
  EXPECT_EQ(found_in("s = Sigmoid(x); y = Mul(s, x); output s"), "");
  EXPECT_EQ(found_in("r = Relu(x); s = Sigmoid(r); y = Mul(s, x)"), "");
  const std::string gate = "d = Div(x, f32[]{1.414}); e = Erf(d); a = Add(e, f32[]{1});";
  EXPECT_EQ(found_in(gate + "m = Mul(x, a); y = Mul(m, f32[]{0.5})"), "GELU:5");
  EXPECT_EQ(found_in(gate + "h = Mul(x, f32[]{0.5}); y = Mul(h, a)"), "GELU:5");
  EXPECT_EQ(
      found_in(
          "p = Pow(x, f32[]{3}); q = Mul(p, f32[]{0.04}); s = Add(x, q); u = Mul(s, f32[]{0.8});"
          "t = Tanh(u); a = Add(t, f32[]{1}); h = Mul(a, f32[]{0.5}); y = Mul(x, h)"),
      "GELU:8");
}

TEST(Patterns, SpelledOutNorms) {
  const std::string root =
      "m = ReduceMean(x) axes=-1; d = Sub(x, m); q = Mul(d, d); v = ReduceMean(q) axes=-1;"
      "e = Add(v, f32[]{1e-5}); r = Sqrt(e);";
  EXPECT_EQ(found_in(root + "n = Div(d, r); g = Mul(n, f32[16]); y = Add(g, f32[16])"),
            "layer norm:9");
  EXPECT_EQ(found_in(root + "i = Reciprocal(r); g = Mul(i, f32[16]); a = Mul(x, g); b = Mul(m, g);"
                            "c = Sub(f32[16], b); y = Add(a, c)"),
            "layer norm:12");
  EXPECT_EQ(found_in(root + "y = Div(d, r); output m"), "");
  EXPECT_EQ(
      found_in(
          "q = Pow(x, f32[]{2}); v = ReduceMean(q) axes=-1; e = Add(v, f32[]{1e-6}); r = Sqrt(e);"
          "i = Reciprocal(r); n = Mul(x, i); y = Mul(f32[16], n)"),
      "RMS norm:7");
  EXPECT_EQ(found_in("g = Reshape(x) shape=[0,2,-1]; n = InstanceNormalization(g, f32[2], f32[2]);"
                     "b = Reshape(n) shape=[1,8,16]; s = Mul(b, f32[8,1]); y = Add(s, f32[8,1])"),
            "group norm:5");
}

TEST(Patterns, Attention) {
  const std::string scores =
      "input c f32[1,16,5]; input v f32[1,5,4]; s = MatMul(x, c); t = Mul(s, f32[]{0.25});";
  EXPECT_EQ(found_in(scores + "m = Add(t, f32[8,5]); p = Softmax(m); y = MatMul(p, v)"),
            "attention:5");
  EXPECT_EQ(found_in(scores +
                     "p = Softmax(t); n = IsNaN(p); w = Where(n, f32[]{0}, p); y = MatMul(w, v)"),
            "attention:6");
  EXPECT_EQ(found_in(scores + "p = Softmax(t) axis=1; y = MatMul(p, v)"), "");
  EXPECT_EQ(found_in(scores + "p = Softmax(t); y = MatMul(p, v); output p"), "");
}

TEST(Patterns, ADetectorsAttentionAndDecode) {
  const Graph graph = load_workload(shipped("workloads/yolo26n.trace")).graph;
  const Patterns patterns(graph);
  const Pattern& decode = patterns.all().at(0);
  EXPECT_EQ(decode.kind, Pattern::Kind::decode);
  EXPECT_EQ(decode.decode.selected, 300);
  EXPECT_EQ(decode.decode.score_maps, 3);
  EXPECT_EQ(decode.inputs.size(), 6);
  const Pattern::Attention& sizes = patterns.all().at(1).attention;
  EXPECT_EQ((Shape{sizes.heads, sizes.queries, sizes.keys, sizes.key_size, sizes.value_size}),
            (Shape{2, 400, 400, 32, 64}));
}

}  // namespace
}  // namespace npusim
