// Linear and deformable attention, whose state or map stays with the array.
#include "formats/onnx_model.hpp"
#include "formats/trace/trace.hpp"
#include "patterns/patterns.hpp"
#include "support/decoders.hpp"
#include "support/laws.hpp"
#include "support/random_cases.hpp"

namespace npusim {
namespace {

/// `heads` of `size` by `size`, with the state as an input and an output.
Workload delta_rule(int64_t tokens, int64_t heads = 8, int64_t size = 128) {
  return network(fmt::format(
      "input q f16[1,{0},{1}]\ninput k f16[1,{0},{1}]\ninput v f16[1,{0},{1}]\n"
      "input g f16[1,{0},{2}]\ninput b f16[1,{0},{2}]\nstate s f16[1,{2},{3},{3}]\n"
      "y = LinearAttention(q, k, v, s, g, b) q_num_heads={2} kv_num_heads={2}\nkeep next = y@1",
      tokens, heads * size, heads, size));
}

TEST(LinearAttention, AStepIsWorkedOutByHand) {
  // In each of two passes, a PE has half a column of 128. It reads that twice, in 4 instructions
  // each, and updates each element in one. An instruction takes 2 cycles in fp16, and drains in 3.
  const Result result =
      run(load_config("qc_u", {"cost.mac_drain=3", "tile_dma.width=256", "ocm.banks=256"}),
          delta_rule(1));
  EXPECT_EQ(result.workload.macs, 3 * 8 * 128 * 128);
  EXPECT_EQ(result.category("mac"), Cycles(2 * ((2 * 4 + 64) * 2 + (2 + 64) * 3)));
  EXPECT_THAT(result.layers.text(0, "mapping"), HasSubstr("in 2 parts, 4 heads at once, 2 passes"));
}

TEST(LinearAttention, TheStateStaysOnTheChipWhereItFits) {
  const Bytes state(2 * 8 * 128 * 128);
  for (const auto& [config, share] : {std::pair("qc_u", "compiler.recurrent_state_share=0"),
                                      std::pair("ascend310p", "compiler.kept_share=0")}) {
    const Result kept = run(load_config(config), delta_rule(1));
    const Result spilled = run(load_config(config, {share}), delta_rule(1));
    EXPECT_EQ(spilled.ext_read - kept.ext_read, state) << config;
    EXPECT_EQ(spilled.ext_write - kept.ext_write, state) << config;
  }
}

TEST(LinearAttention, TheStateStaysThoughTheCacheDoesNotFit) {
  const Result result =
      run(load_config("qc_u"),
          load_workload("qwen3_5_0_8b", options_of("prompt=4096 generate=1 precision=w4a16")));
  const double weights = result.number("llm.weight_bytes");
  EXPECT_NEAR(result.number("llm.decode.ext_read_bytes") - weights, 4096 * 12288, 2e6);
}

TEST(LinearAttention, PrefillIsLinearAndQuickerThanSteps) {
  for (const char* name : {"qc_u", "ascend310p"}) {
    const Config config =
        load_config(name, {name[0] == 'q' ? "ddr.read_bandwidth=4TB/s" : "task.model_start=0"});
    const auto cycles = [&](int64_t tokens) {
      return run(config, delta_rule(tokens)).cycles.real();
    };
    EXPECT_NEAR(cycles(4096) / cycles(2048), 2, 0.1) << name;
    EXPECT_LT(cycles(2048), 2048 * cycles(1) / 10) << name;
  }
}

TEST(LinearAttention, CoresShareOutTheHeads) {
  const Workload wide = delta_rule(1024, 32);
  const std::vector<std::string> quick{"ddr.read_bandwidth=4TB/s", "ddr.write_bandwidth=4TB/s",
                                       "multicore.mode=split"};
  const Result four = run(with_overrides(load_config("qc_u", quick), {"cores=4"}), wide);
  EXPECT_EQ(four.layers.text(0, "split"), "heads on 4 cores");
  EXPECT_GT(run(load_config("qc_u", quick), wide).cycles.real() / four.cycles.real(), 3);
}

/// Qwen3.5's mixer between its projections, as ONNX Runtime's operators.
Workload exported_mixer(int64_t tokens) {
  OnnxModel model(21);
  const auto fused = [&](const std::string& outputs, const std::string& type,
                         const std::string& inputs, const Attributes& attributes = {}) {
    model.node(outputs, type, inputs, attributes).set_domain("com.microsoft");
  };
  model.input("x", fmt::format("1,{},256", tokens));
  model.input("past_conv", "1,2048,3");
  model.input("past_state", "1,8,128,128");
  for (const auto& [name, width] :
       {std::pair("qkv", 2048), std::pair("z", 1024), std::pair("a", 8), std::pair("b", 8)}) {
    model.weights(fmt::format("w_{}", name), {256, width});
    model.node(name, "MatMul", fmt::format("x w_{}", name));
  }
  model.weights("taps", {2048, 1, 4});
  model.node("by_channel", "Transpose", "qkv", {{"perm", Axes{0, 2, 1}}});
  fused("mixed present_conv", "CausalConvWithState", "by_channel taps  past_conv",
        {{"activation", std::string("silu")}});
  model.node("by_token", "Transpose", "mixed", {{"perm", Axes{0, 2, 1}}});
  model.integers("sizes", {512, 512, 1024});
  model.node("q k v", "Split", "by_token sizes", {{"axis", -1}});
  model.integers("heads", {1, tokens, 4, 128});
  model.integers("rows", {1, tokens, 512});
  for (const std::string name : {"q", "k"}) {
    model.node(name + "1", "Reshape", name + " heads");
    model.node(name + "2", "LpNormalization", name + "1", {{"axis", -1}});
    model.node(name + "3", "Reshape", name + "2 rows");
  }
  for (const char* name : {"dt_bias", "rate"}) model.weights(name, {8});
  fused("decay beta", "LinearAttentionGate", "a dt_bias rate b");
  fused("read present_state", "LinearAttention", "q3 k3 v past_state decay beta",
        {{"q_num_heads", 4}, {"kv_num_heads", 8}});
  model.weights("scale", {128});
  fused("gated", "GatedRMSNorm", "read scale z");
  model.weights("w_out", {1024, 256});
  model.node("y", "MatMul", "gated w_out");
  for (const char* name : {"present_conv", "present_state"})
    model.proto.mutable_graph()->add_output()->set_name(name);
  return model.read(options_of("precision=fp16"));
}

/// Of the operators whose names hold one of `parts`.
double cycles_of_operators(const Result& result, const std::vector<std::string>& parts) {
  double cycles = 0;
  for (size_t row = 0; row < result.layers.rows.size(); ++row) {
    const std::string name = result.layers.text(row, "name");
    if (any_of(parts, [&](const std::string& part) { return has_part(name, part); }))
      cycles += result.layers.number(row, "cycles");
  }
  return cycles;
}

TEST(LinearAttention, OnnxRuntimesFormCostsTheSame) {
  const std::string keys = R"("model_type": "qwen3_5_text", "num_hidden_layers": 1,
      "linear_num_key_heads": 4, "linear_num_value_heads": 8)";
  for (const int64_t tokens : {1, 200}) {
    const Workload exported = exported_mixer(tokens);
    const Workload step =
        parse_workload(write_trace(small_request(
                           tokens == 1 ? "precision=fp16"
                                       : "precision=fp16 prompt=400 prefill_chunk=200 generate=0",
                           keys)),
                       WorkloadFormat::trace, "step");
    int64_t macs = 0;
    for (const Node& node : step.graph.nodes())
      macs += has_part(node.name, "linear_attn") ? step.macs(node) : 0;
    EXPECT_EQ(exported.macs(), macs);
    EXPECT_EQ(storage_of(exported.graph, Precision::fp16).recurrent_state,
              storage_of(step.graph, Precision::fp16).recurrent_state);
    for (const char* name : {"qc_u", "ascend310p"}) {
      const Config config = load_config(name);
      EXPECT_NEAR(cycles_of_operators(run(config, exported), {"read"}) /
                      cycles_of_operators(run(config, step), {"delta_rule"}),
                  1, 0.05)
          << name << tokens;
    }
  }
}

/// One GridSample for each side of `levels`, stacked as Deformable DETR does it.
std::string deformable(int64_t heads, int64_t channels, int64_t queries, int64_t points,
                       const std::vector<int64_t>& levels) {
  std::string lines;
  std::vector<std::string> stacked;
  for (size_t i = 0; i < levels.size(); ++i) {
    lines += fmt::format(
        "input map{0} i8[{1},{2},{5},{5}]\ninput at{0} i8[{1},{3},{4},2]\n"
        "s{0} = GridSample(map{0}, at{0})\nu{0} = Unsqueeze(s{0}) axes=3\n",
        i, heads, channels, queries, points, levels[i]);
    stacked.push_back(fmt::format("u{}", i));
  }
  const int64_t all = points * count_of(levels);
  return lines + fmt::format(
                     "input w i8[{0},1,{2},{3}]\nall = Concat({4}) axis=3\n"
                     "flat = Reshape(all) shape=[{0},{1},{2},{3}]\nm = Mul(w, flat)\n"
                     "y = ReduceSum(m) axes=-1 keepdims=0",
                     heads, channels, queries, all, join(stacked, ", "));
}

TEST(DeformableAttention, IsRecognizedOnlyWhereItsSamplesAreWeighedAndSummed) {
  const auto found = [](const std::string& lines) {
    return count_of(Patterns(network(lines).graph).all());
  };
  const std::string lines = deformable(8, 32, 300, 4, {80, 40, 20});
  EXPECT_EQ(found(lines), 1);
  EXPECT_EQ(found(replaced(lines, "axes=-1 keep", "axes=2 keep")), 0);
  EXPECT_EQ(found(replaced(lines, "w i8[8,1,", "w i8[8,32,")), 0);
  EXPECT_EQ(found(lines + "\noutput s1"), 0);
}

TEST(DeformableAttention, ItsMapCrossesTheEdgeOnceOrTwice) {
  const int64_t samples = 48 * 2500 * 8;
  const Result result = run(load_config("qc_u"), network(deformable(48, 32, 2500, 8, {32})));
  ASSERT_EQ(result.layers.rows.size(), 1);
  EXPECT_THAT(result.layers.text(0, "mapping"), HasSubstr("deformable attention: map in LRM"));
  // A point arrives as 3 bytes and leaves as 8, and each query has a result for each channel.
  EXPECT_NEAR(result.layers.number(0, "edge_bytes") - 11 * samples - 48 * 32 * 2500,
              1.5 * 48 * 32 * 32 * 32, 0.5 * 48 * 32 * 32 * 32);
}

TEST(DeformableAttention, FewPointsInALargeMapAreGathered) {
  const Result result = run(load_config("qc_u"), network(deformable(8, 32, 100, 4, {200})));
  EXPECT_THAT(result.layers.text(0, "mapping"),
              AllOf(HasSubstr("deformable attention"), Not(HasSubstr("map in LRM"))));
  EXPECT_LT(result.layers.number(0, "edge_bytes"), 8 * 32 * 200 * 200 / 10);
}

std::string random_linear_attention(Dice& dice) {
  const int64_t batch = dice.between(1, 2);
  const int64_t tokens = dice.pick<int64_t>({1, 2, 17, 300});
  const int64_t key_heads = dice.between(1, 3);
  const int64_t heads = key_heads * dice.between(1, 4);
  const int64_t queries = dice.pick<int64_t>({key_heads, heads, 2 * heads});
  const int64_t key = dice.pick<int64_t>({1, 16, 100, 256});
  const int64_t value = dice.pick<int64_t>({1, 24, 128});
  const auto rule = dice.pick<std::string>({"linear", "gated", "delta", "gated_delta"});
  std::string lines;
  std::vector<std::string> operands;
  const auto add = [&](const char* name, int64_t width) {
    lines += fmt::format("input {} f32[{},{},{}]\n", name, batch, tokens, width);
    operands.emplace_back(name);
  };
  add("q", queries * key);
  add("k", key_heads * key);
  add("v", heads * value);
  if (dice.chance(70)) {
    lines += fmt::format("state s f32[{},{},{},{}]\n", batch, heads, key, value);
    operands.emplace_back("s");
  }
  if (has_part(rule, "gated")) add("g", heads * (dice.chance(50) ? key : 1));
  if (has_part(rule, "delta")) add("b", dice.chance(50) ? heads : 1);
  return lines +
         fmt::format("y = LinearAttention({}) q_num_heads={} kv_num_heads={} update_rule={}{}",
                     join(operands, ", "), queries, heads, rule,
                     dice.chance(70) ? "\nkeep next = y@1" : "");
}

TEST(StationaryRegions, PassTheVerifierOnRandomChips) {
  int ran = 0;
  for (int seed = 0; seed < 150; ++seed) {
    Dice dice(seed);
    const std::string lines =
        seed % 2 == 0 ? random_linear_attention(dice)
                      : deformable(dice.between(1, 12), dice.pick<int64_t>({1, 8, 32, 80}),
                                   dice.pick<int64_t>({1, 50, 2000}), dice.between(1, 8),
                                   dice.pick<Shape>({{2}, {30}, {100}, {40, 20, 10}}));
    SCOPED_TRACE(fmt::format("seed {}\n{}", seed, lines));
    const Workload workload =
        network(lines, batch_of(frames_of(network(lines).graph) * dice.between(1, 3)));
    try {
      expect_common_laws(run(default_config("gpnpu", random_gpnpu_of_any_kind(seed)), workload));
      ++ran;
    } catch (const CannotRun& refused) {
      EXPECT_THAT(refused.what(), HasSubstr("LRM"));
    }
    expect_common_laws(run(load_config("ascend310p"), workload));
  }
  EXPECT_GT(ran, 140);
}

}  // namespace
}  // namespace npusim
