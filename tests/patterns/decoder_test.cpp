#include "support/decoders.hpp"

#include "formats/trace/trace.hpp"
#include "graph/state.hpp"
#include "patterns/patterns.hpp"
#include "support/helpers.hpp"

namespace npusim {
namespace {

Pattern::Attention attention_in(const Workload& workload) {
  const Patterns patterns(workload.graph);
  for (const Pattern& pattern : patterns.all()) {
    if (pattern.kind == Pattern::Kind::attention) return pattern.attention;
  }
  throw std::logic_error("there is no attention");
}

std::vector<std::string> state_of(const Workload& workload) {
  std::vector<std::string> names;
  for (const TensorId input : workload.graph.inputs()) {
    if (workload.graph.tensor(input).is_state) names.push_back(workload.graph.tensor(input).name);
  }
  return names;
}

/// Self-attention over 3 tokens, as an encoder has it, but for `masking`.
Workload masked_by(const std::string& masking) {
  return network(R"(input x f32[1,3,8]
    q = MatMul(x, f32[8,8])
    k = MatMul(x, f32[8,8])
    t = Transpose(k) perm=[0,2,1]
    s = MatMul(q, t)
    )" + masking +
                 R"(
    w = Softmax(m)
    y = MatMul(w, k))");
}

TEST(Decoders, EverySpellingIsTheSameAttention) {
  for (const DecoderSpelling& spelling : decoder_spellings(16, 100)) {
    const Workload workload = traced(decoder_layer(spelling));
    SCOPED_TRACE(write_trace(workload));
    const Pattern::Attention attention = attention_in(workload);
    EXPECT_TRUE(attention.is_of_a_decoder);
    EXPECT_EQ(
        (Shape{attention.heads, attention.queries, attention.keys, attention.visibility.tokens}),
        (Shape{4, 64, 116, 16}));
    EXPECT_TRUE(attention.visibility.is_causal);
    EXPECT_THAT(state_of(workload), ElementsAre("kpast", "vpast"));
    const Patterns patterns(workload.graph);
    EXPECT_EQ(std::count_if(patterns.all().begin(), patterns.all().end(),
                            [](const Pattern& p) { return p.kind == Pattern::Kind::rotary; }),
              2);
    EXPECT_EQ(parse_workload(write_trace(workload), WorkloadFormat::trace, "again").hash,
              workload.hash);
  }
}

TEST(Decoders, AMaskIsCausalByItsValues) {
  const auto visibility = [](const std::string& values) {
    return attention_in(masked_by("m = Add(s, f32[3,3]" + values + ")")).visibility;
  };
  EXPECT_TRUE(visibility("{0,-9,-9, 0,0,-9, 0,0,0}").is_causal);
  EXPECT_EQ(visibility("{0,-9,-9, 0,0,-9, 0,0,0}").window, 0);
  EXPECT_EQ(visibility("{0,-9,-9, 0,0,-9, -9,0,0}").window, 2);
  // A window to both sides leaves 2, 3 and 2 keys.
  EXPECT_DOUBLE_EQ(visibility("{0,0,-9, 0,0,0, -9,0,0}").mean_keys(1), 7.0 / 3);
  EXPECT_FALSE(visibility("{0,-9,0, 0,0,0, 0,-9,0}").is_causal);
  EXPECT_FALSE(visibility("{0,0,0, 0,0,0, 0,0,0}").is_causal);
}

TEST(Decoders, AnEncoderStaysAnEncoder) {
  for (const std::string masking :
       {"m = Identity(s)", "m = Add(s, f32[3,3])", "input pad f32[1,3,3]\nm = Add(s, pad)"}) {
    const Workload workload = masked_by(masking);
    EXPECT_FALSE(attention_in(workload).is_of_a_decoder) << masking;
    EXPECT_THAT(state_of(workload), ElementsAre());
  }
}

TEST(Decoders, MaskedScoresAreCountedByHand) {
  // The tokens see 1, 2 and 3 of the 3 keys, or with a window 1, 2 and 2. A score takes 8 MACs, and
  // so does its value.
  const auto masked = [](const std::string& masking) {
    const std::vector<int64_t> macs = masked_macs_of(masked_by(masking).graph);
    return std::accumulate(macs.begin(), macs.end(), int64_t{0});
  };
  EXPECT_EQ(masked("m = Trilu(s) upper=0"), 3 * 16);
  EXPECT_EQ(masked("c = Trilu(s) upper=0\nm = Trilu(c) upper=1 k=-1"), 4 * 16);
  EXPECT_EQ(masked("m = Identity(s)"), 0);
}

TEST(Decoders, ARunOfTokensSeesTheKeysOfAllOfThem) {
  // After 2 earlier keys, pairs of 6 tokens need 4, 6 and 8 keys. A window of 5 cuts the last to 6.
  EXPECT_DOUBLE_EQ((Visibility{6, 8, true}.mean_keys(2)), 6);
  EXPECT_DOUBLE_EQ((Visibility{6, 8, true, 5}.mean_keys(2)), 16.0 / 3);
  EXPECT_DOUBLE_EQ((Visibility{6, 8, true}.mean_keys(100)), 8);
  EXPECT_DOUBLE_EQ((Visibility{6, 8}.mean_keys(2)), 8);
}

TEST(Decoders, ACacheThatIsTrimmedStaysInPlace) {
  const Workload workload = traced(R"(state past f16[1,2,7,8]
    input rows f16[1,2,1,8]
    all = Concat(past, rows) axis=2
    latest = Slice(all) axes=2 starts=1 ends=8
    keep latest)");
  EXPECT_TRUE(updates_in_place(workload.graph, workload.graph.node(0)));
  EXPECT_TRUE(is_kept_in_place(workload.graph, workload.graph.outputs()[0].tensor));
}

}  // namespace
}  // namespace npusim
