#include <algorithm>

#include "core/containers.hpp"
#include "formats/onnx_model.hpp"
#include "formats/trace/trace.hpp"
#include "graph/storage.hpp"
#include "patterns/patterns.hpp"

namespace npusim {
namespace {

/// A model of one of ONNX Runtime's operators, whose first output is y.
class FusedModel : public OnnxModel {
 public:
  void fused(const std::string& outputs, const std::string& type, const std::string& inputs,
             const Attributes& attributes = {}) {
    node(outputs, type, inputs, attributes).set_domain("com.microsoft");
    for (const std::string_view name : split(outputs, ' ')) {
      if (name != "y") proto.mutable_graph()->add_output()->set_name(std::string(name));
    }
  }
};

std::string shape_named(const Workload& workload, const std::string& name) {
  for (const GraphOutput& output : workload.graph.outputs()) {
    if (output.name == name) return to_text(workload.graph.shape(output.tensor));
  }
  return "none";
}

int64_t nodes_of_type(const Workload& workload, std::string_view type) {
  const std::vector<Node>& nodes = workload.graph.nodes();
  return std::count_if(nodes.begin(), nodes.end(), [&](const Node& node) { return node.is(type); });
}

/// Heads, queries, keys and masks of the attention that the matcher finds.
Shape matched_attention(const Workload& workload) {
  const Patterns patterns(workload.graph);
  for (const Pattern& pattern : patterns.all()) {
    if (pattern.kind != Pattern::Kind::attention) continue;
    const Pattern::Attention& sizes = pattern.attention;
    return {sizes.heads, sizes.queries, sizes.keys, count_of(pattern.inputs) - 3};
  }
  return {};
}

/// 8 query heads and 2 key heads of 16, packed, with rotation.
FusedModel grouped_step(int64_t tokens, int64_t past, int64_t total, int64_t window = -1) {
  FusedModel model;
  model.input("x", fmt::format("1,{},192", tokens));
  model.input("pk", fmt::format("1,2,{},16", past));
  model.input("pv", fmt::format("1,2,{},16", past));
  model.input("lengths", "1", OnnxModel::Proto::INT32);
  model.integers("total", {total}, true);
  model.weights("table", {256, 8});
  model.fused(
      "y k v", "GroupQueryAttention", "x   pk pv lengths total table table",
      {{"num_heads", 8}, {"kv_num_heads", 2}, {"do_rotary", 1}, {"local_window_size", window}});
  return model;
}

TEST(FusedAttention, GroupedHeadsShareTheirKeys) {
  const Workload step = grouped_step(1, 63, 64).read();
  EXPECT_EQ(step.macs(), 2 * 8 * 64 * 16);
  EXPECT_EQ(shape_named(step, "y"), "1x1x128");
  EXPECT_EQ(shape_named(step, "k"), "1x2x64x16");
  EXPECT_THAT(matched_attention(step), ElementsAre(2, 4, 64, 0));
  EXPECT_EQ(parse_workload(write_trace(step), WorkloadFormat::trace, "t").hash, step.hash);

  const Workload first = grouped_step(10, 0, 10).read();
  EXPECT_EQ(shape_named(first, "v"), "1x2x10x16");
  EXPECT_THAT(matched_attention(first), ElementsAre(2, 40, 10, 0));
  EXPECT_EQ(nodes_of_type(first, "Trilu"), 1);
}

TEST(FusedAttention, OnlyTheFilledPartOfASharedBufferAndOnlyTheWindowCount) {
  const Workload shared = grouped_step(1, 128, 40).read();
  EXPECT_EQ(shape_named(shared, "k"), "1x2x128x16");
  EXPECT_EQ(nodes_of_type(shared, "TensorScatter"), 2);
  EXPECT_EQ(shared.macs(), 2 * 8 * 40 * 16);

  EXPECT_THAT(matched_attention(grouped_step(1, 63, 64, 16).read()), ElementsAre(2, 4, 16, 0));
  const Workload chunk = grouped_step(4, 60, 64, 16).read();
  EXPECT_THAT(matched_attention(chunk), ElementsAre(2, 16, 19, 0));
  EXPECT_EQ(shape_named(chunk, "k"), "1x2x64x16");
}

TEST(FusedAttention, RefusesLengthsThatDoNotAddUp) {
  EXPECT_THAT(grouped_step(1, 63, 70).problem(),
              HasSubstr("is 70, but the cache holds 63 tokens and the step adds 1"));
  EXPECT_THAT(grouped_step(1, 299, 300).problem(), HasSubstr("256 rows, too few for 300 tokens"));
}

/// 4 query heads and 2 key heads of 8. `past` gives the last two sizes of the cache.
FusedModel grouped_with(int64_t tokens, const std::string& past, int64_t valid, int64_t total,
                        Attributes attributes = {}, const std::string& more_inputs = "") {
  FusedModel model;
  model.input("x", fmt::format("1,{},64", tokens));
  model.input("pk", "1,2," + past);
  model.input("pv", "1,2," + past);
  model.integers("last", {valid - 1});
  model.integers("total", {total}, true);
  model.weights("gain", {8});
  attributes.set({"num_heads", 4});
  attributes.set({"kv_num_heads", 2});
  model.fused("y k v", "GroupQueryAttention", "x   pk pv last total" + more_inputs, attributes);
  return model;
}

TEST(FusedAttention, KnownLengthsCountBelowTheTotal) {
  EXPECT_EQ(grouped_with(1, "512,8", 20, 512).read().macs(), 2 * 4 * 20 * 8);
  EXPECT_THAT(matched_attention(grouped_with(3, "512,8", 20, 512).read()),
              ElementsAre(2, 6, 20, 0));
  EXPECT_THAT(grouped_with(1, "512,8", 41, 40).problem(), HasSubstr("stands for 41 tokens"));
}

TEST(FusedAttention, GroupedHeadsMayBeNormedOrBidirectional) {
  const Workload normed =
      grouped_with(1, "9,8", 10, 10, {}, std::string(8, ' ') + "gain gain").read();
  EXPECT_EQ(nodes_of_type(normed, "RMSNormalization"), 2);
  EXPECT_EQ(nodes_of_type(grouped_with(6, "0,8", 6, 6).read(), "Trilu"), 1);

  FusedModel open = grouped_with(6, "4,8", 10, 10, {{"causal", 0}}, "    bias");
  open.input("bias", "1,1,6,10");
  EXPECT_THAT(masked_macs_of(open.read().graph), testing::Each(0));
}

TEST(FusedAttention, ASlidingCacheKeepsItsLength) {
  const Attributes sliding{{"local_window_size", 16}, {"sliding_window_cache", 1}};
  for (const auto& [tokens, total, keys] : {std::tuple(1, 300, 16), std::tuple(1, 5, 5),
                                            std::tuple(40, 300, 55), std::tuple(40, 40, 40)}) {
    const Workload step = grouped_with(tokens, "16,8", total, total, sliding).read();
    EXPECT_THAT(matched_attention(step), ElementsAre(2, 2 * tokens, keys, 0));
    EXPECT_EQ(shape_named(step, "k"), "1x2x16x8");
  }
  EXPECT_THAT(grouped_with(1, "8,8", 30, 30, sliding).problem(), HasSubstr("'local_window_size'"));
}

TEST(FusedAttention, ACachesOpenHeadSizeIsThatOfTheQueries) {
  for (const int64_t past : {0, 9}) {
    const auto read = [&](const std::string& size) {
      return grouped_with(1, fmt::format("{},{}", past, size), past + 1, past + 1).read();
    };
    EXPECT_EQ(read("head_size").hash, read("8").hash);
  }
}

TEST(FusedExperts, EachTokenRunsThroughItsChosenExperts) {
  FusedModel plain;
  plain.input("x", "1,3,32");
  plain.input("routes", "3,8");
  plain.weights("up", {8, 48, 32});
  plain.weights("bias", {8, 48});
  plain.weights("down", {8, 32, 48});
  FusedModel gated = plain;
  FusedModel greedy = plain;
  plain.fused("y", "MoE", "x routes up bias down", {{"k", 2}});
  EXPECT_EQ(plain.read().macs(), 3 * 2 * 2 * 32 * 48);
  EXPECT_EQ(shape_named(plain.read(), "y"), "1x3x32");
  gated.fused("y", "MoE", "x routes up  down  up", {{"activation_type", std::string("silu")}});
  EXPECT_EQ(gated.read().macs(), 3 * 3 * 32 * 48);
  greedy.fused("y", "MoE", "x routes up  down", {{"k", 9}});
  EXPECT_THAT(greedy.problem(), HasSubstr("'k' is 9, but must be from 1 to its 8 experts"));
}

TEST(FusedExperts, QuantizedWeightsKeepTheirWidthAndBlocks) {
  for (const int64_t bits : {2, 4, 8}) {
    FusedModel model;
    model.input("x", "1,64");
    model.input("routes", "1,4");
    model.weights("up", {4, 64, 64 * bits / 8}, OnnxModel::Proto::UINT8);
    model.weights("down", {4, 64, 32 * bits / 8}, OnnxModel::Proto::UINT8);
    model.fused("y", "QMoE", "x routes up   down",
                {{"k", 2},
                 {"expert_weight_bits", bits},
                 {"block_size", 16},
                 {"activation_type", std::string("swiglu")},
                 {"swiglu_fusion", 1}});
    const Workload workload = model.read();
    constexpr int64_t each = 64 * 64 + 32 * 64;
    EXPECT_EQ(workload.macs(), 2 * each);
    EXPECT_EQ(storage_of(workload.graph, Precision::int8).weights,
              Bytes(4 * (each * bits / 8 + each / 16 * 2)));
  }
}

TEST(FusedAttention, MultiHeadTakesEveryPacking) {
  const auto read = [](const std::vector<std::string>& shapes) {
    FusedModel model;
    const std::vector<std::string> names =
        mapped(sequence<size_t>(0, shapes.size()), [&](size_t i) {
          model.input(std::to_string(i), shapes[i]);
          return std::to_string(i);
        });
    model.fused("y", "MultiHeadAttention", join(names, " "), {{"num_heads", 4}});
    return model.read();
  };
  EXPECT_THAT(matched_attention(read({"2,10,4,3,16"})), ElementsAre(8, 10, 10, 0));
  EXPECT_THAT(matched_attention(read({"2,10,64", "2,7,4,2,16"})), ElementsAre(8, 10, 7, 0));
  EXPECT_THAT(matched_attention(read({"2,10,64", "2,4,7,16", "2,4,7,16"})),
              ElementsAre(8, 10, 7, 0));
  const Workload narrow = read({"2,10,64", "2,7,64", "2,7,32"});
  EXPECT_EQ(narrow.macs(), 2 * 10 * 7 * (64 + 32));
  EXPECT_EQ(shape_named(narrow, "y"), "2x10x32");
  EXPECT_THAT(refusal([&] { read({"2,10,4,2,16"}); }), HasSubstr("batch x tokens x 4 x 3 x size"));
  EXPECT_THAT(refusal([&] { read({"2,10,64", "2,7,32", "2,7,32"}); }), HasSubstr("do not fit"));
}

TEST(FusedAttention, MultiHeadTakesBiasMasksAndACache) {
  const auto with_mask = [](const std::string& mask) {
    FusedModel model;
    model.input("x", "2,3,64");
    model.input("past", "2,4,5,16");
    model.input("mask", mask, OnnxModel::Proto::INT32);
    model.weights("bias", {192});
    model.weights("relative", {1, 4, 3, 8});
    model.fused("y k v", "MultiHeadAttention", "x x x bias mask relative past past",
                {{"num_heads", 4}, {"unidirectional", 1}});
    return model;
  };
  for (const char* mask : {"2", "8", "2,8", "2,3,8"}) {
    const Workload workload = with_mask(mask).read();
    EXPECT_THAT(matched_attention(workload), ElementsAre(8, 3, 8, 2)) << mask;
    EXPECT_EQ(shape_named(workload, "v"), "2x4x8x16");
  }
  EXPECT_THAT(with_mask("2,7").problem(), HasSubstr("does not fit the scores 2x4x3x8"));
  EXPECT_THAT(with_mask("3").problem(), HasSubstr("fits no form"));
}

TEST(FusedAttention, AttentionHoldsItsProjections) {
  FusedModel uneven;
  uneven.input("x", "1,10,48");
  uneven.weights("w", {48, 160});
  uneven.fused("y", "Attention", "x w",
               {{"num_heads", 4}, {"qkv_hidden_sizes", Shape{64, 64, 32}}});
  EXPECT_EQ(uneven.read().macs(), 10 * 48 * 160 + 10 * 10 * (64 + 32));
  EXPECT_EQ(shape_named(uneven.read(), "y"), "1x10x32");

  for (const int shares : {0, 1}) {
    FusedModel step;
    step.input("x", "1,1,64");
    step.input("past", "2,1,4,20,16");
    step.weights("w", {64, 192});
    step.integers("filled", {5});
    step.fused("y present", "Attention", "x w   past  filled",
               {{"num_heads", 4}, {"past_present_share_buffer", shares}});
    EXPECT_EQ(shape_named(step.read(), "present"), shares == 1 ? "2x1x4x20x16" : "2x1x4x21x16");
    EXPECT_THAT(matched_attention(step.read()), ElementsAre(4, 1, shares == 1 ? 6 : 21, 0));
  }
}

TEST(FusedAttention, EmbeddingsGiveTheLengthsThatMaskAttention) {
  FusedModel model;
  model.input("ids", "2,6", OnnxModel::Proto::INT32);
  model.weights("words", {50, 32});
  model.weights("places", {16, 32});
  model.weights("g", {32});
  model.weights("w", {32, 96});
  model.fused("e lengths", "EmbedLayerNormalization", "ids  words places  g g ids");
  model.fused("y", "Attention", "e w  lengths", {{"num_heads", 2}});
  const Workload workload = model.read();
  EXPECT_EQ(shape_named(workload, "e"), "2x6x32");
  EXPECT_EQ(shape_named(workload, "lengths"), "2");
  EXPECT_THAT(matched_attention(workload), ElementsAre(4, 6, 6, 1));
}

TEST(FusedAttention, RotationTakesItsHeadsFromTheTables) {
  for (const char* positions : {"2,6", "1"}) {
    FusedModel model;
    model.input("x", "2,6,64");
    model.input("at", positions, OnnxModel::Proto::INT64);
    model.weights("table", {32, 8});
    model.fused("y", "RotaryEmbedding", "x at table table");
    const Workload workload = model.read();
    EXPECT_EQ(shape_named(workload, "y"), "2x6x64");
    EXPECT_THAT(write_trace(workload), HasSubstr("[2,6,4,8]"));
  }
}

TEST(FusedAttention, AStandardMaskMayBeShorterThanTheKeys) {
  OnnxModel model(24);
  model.input("q", "1,2,4,8");
  model.input("k", "1,2,6,8");
  model.input("mask", "4,4");
  model.node("y", "Attention", "q k k mask");
  EXPECT_THAT(matched_attention(model.read()), ElementsAre(2, 4, 4, 1));
}

TEST(FusedProducts, TransposeTheirBatchesAndMatrices) {
  FusedModel model;
  model.input("a", "5,2,3,8");
  model.input("b", "7,2,3,8");
  model.fused("y", "FusedMatMul", "a b", {{"transBatchA", 1}, {"transBatchB", 1}, {"transB", 1}});
  EXPECT_EQ(shape_named(model.read(), "y"), "2x3x5x7");
  EXPECT_EQ(model.read().macs(), 2 * 3 * 5 * 7 * 8);
}

TEST(FusedProducts, DynamicQuantizationRunsIn8Bits) {
  FusedModel model;
  model.input("x", "6,64");
  model.weights("w", {64, 32}, OnnxModel::Proto::INT8);
  model.weights("each", {32});
  model.fused("y", "DynamicQuantizeMatMul", "x w each  each");
  const Workload workload = model.read();
  EXPECT_EQ(workload.graph.node(0).precision, Precision::int8);
  EXPECT_EQ(nodes_of_type(workload, "Add"), 1);
  EXPECT_THAT(workload.notices, ElementsAre(Says("costed as static")));
}

TEST(FusedProducts, ADiffusionBlockKeepsItsChannelsFirst) {
  FusedModel model;
  model.input("x", "1,8,8,32");
  model.weights("g", {32});
  model.weights("w", {16, 3, 3, 32});
  model.node("n", "GroupNorm", "x g g", {{"groups", 4}, {"activation", 1}})
      .set_domain("com.microsoft");
  model.fused("y", "NhwcConv", "n w");
  const Workload workload = model.read();
  EXPECT_EQ(shape_named(workload, "y"), "1x6x6x16");
  EXPECT_EQ(nodes_of_type(workload, "Transpose"), 2);
}

}  // namespace
}  // namespace npusim
