#include "formats/model_config/model_config.hpp"
#include "formats/trace/trace.hpp"
#include "support/decoders.hpp"
#include "support/helpers.hpp"
#include "workloads/generative/generation.hpp"

namespace npusim {
namespace {

/// The weights of `small_model`, and the bytes that a config gives them.
class QuantizedModels : public testing::Test {
 protected:
  static constexpr int64_t kAttention = 2 * 256 * 256 + 2 * 256 * 64;  // Of one layer.
  static constexpr int64_t kMlpMatrix = 256 * 512;
  static constexpr int64_t kLayer = kAttention + 3 * kMlpMatrix;
  static constexpr int64_t kTable = 1000 * 256;
  static constexpr int64_t kPlain = 2 * (4 * kLayer + 2 * kTable + 9 * 256);

  /// The bytes by which `count` weights shrink from fp16.
  static int64_t saved(int64_t count, int64_t bits = 4, int64_t group = 128) {
    return 2 * count - count * bits / 8 - count / group * 2;
  }
  static std::string with(const std::string& method, const std::string& keys = "") {
    return fmt::format(R"("quantization_config": {{"quant_method": "{}"{}{}}})", method,
                       keys.empty() ? "" : ", ", keys);
  }
  static Workload read(const std::string& keys, const ReadOptions& options = {}) {
    return parse_workload(small_model(keys), WorkloadFormat::model_config, "config.json", options);
  }
  static int64_t bytes_of(const Workload& model) {
    return model.generation->storage(Precision::fp16).weights.count();
  }
  static int64_t savings(const std::string& keys) { return kPlain - bytes_of(read(keys)); }
};

TEST_F(QuantizedModels, GptqCoversWhatItLists) {
  EXPECT_EQ(savings(""), 0);
  for (const int64_t bits : {2, 3, 4, 8})
    EXPECT_EQ(savings(with("gptq", fmt::format(R"("bits": {}, "group_size": 32)", bits))),
              saved(4 * kLayer, bits, 32));
  EXPECT_EQ(savings(with("gptq", R"("lm_head": true)")), saved(4 * kLayer + kTable));
  EXPECT_EQ(savings(with("gptq", R"("modules_in_block_to_quantize":
                                    [["mlp.up_proj"], ["mlp.down_proj"]])")),
            saved(4 * 2 * kMlpMatrix));
}

TEST_F(QuantizedModels, AnExclusionWinsAndThenTheFirstOverride) {
  const std::string keys = with("gptq", R"("dynamic": {
      "+:model\\.layers\\.[01]\\.mlp": {"bits": 8}, ".*mlp.*": {"bits": 2, "group_size": 64},
      "-:.*\\.0\\..*": {}})");
  EXPECT_EQ(savings(keys),
            saved(3 * kAttention) + saved(3 * kMlpMatrix, 8) + saved(2 * 3 * kMlpMatrix, 2, 64));
  const Workload model = read(keys);
  EXPECT_THAT(
      mapped(model.generation->model.decoder.layers, [](const auto& kind) { return kind.count; }),
      ElementsAre(1, 1, 2));
  EXPECT_THAT(write_trace(model),
              AllOf(HasSubstr("layers.2.mlp.up_proj"), HasSubstr("stored_bits=2")));
}

TEST_F(QuantizedModels, SkippedModulesStayInFp16) {
  EXPECT_EQ(savings(with("awq", R"("modules_to_not_convert": ["attn"])")),
            saved(4 * 3 * kMlpMatrix));
  EXPECT_EQ(savings(with("awq", R"("modules_to_not_convert": ["model.layers.*.mlp"])")),
            saved(4 * kAttention));
  const std::string nf4 = R"("load_in_4bit": true)";
  EXPECT_EQ(savings(with("bitsandbytes", nf4)), saved(4 * kLayer, 4, 64));
  // A list replaces the default one, which holds lm_head.
  EXPECT_EQ(savings(with("bitsandbytes", nf4 + R"(, "llm_int8_skip_modules":
                                                   ["model.layers.1", "down_proj"])")),
            saved(3 * (kLayer - kMlpMatrix) + kTable, 4, 64));
  EXPECT_EQ(savings(with("fp8", R"("weight_block_size": [128, 128],
                                   "modules_to_not_convert": ["lm_head", "mlp.gate"])")),
            saved(4 * kLayer, 8));
}

TEST_F(QuantizedModels, TheMostExactTargetOfCompressedTensorsWins) {
  EXPECT_EQ(savings(with("compressed-tensors", R"("ignore": ["re:.*self_attn"], "config_groups": {
      "a": {"targets": ["Linear"], "weights": {"num_bits": 4, "group_size": 128}},
      "b": {"targets": ["re:.*up_proj$"], "weights": {"num_bits": 8, "group_size": 32}},
      "c": {"targets": ["model.layers.3.mlp.up_proj", "Embedding"],
            "weights": {"num_bits": 2, "group_size": 64}}})")),
            saved(8 * kMlpMatrix + kTable) + saved(3 * kMlpMatrix, 8, 32) +
                saved(kMlpMatrix + kTable, 2, 64));
}

TEST_F(QuantizedModels, IntegerActivationsLeaveTheCacheToItsOwnScheme) {
  const std::string w8a8 = R"("ignore": ["lm_head"], "config_groups": {"a": {"targets": ["Linear"],
      "weights": {"num_bits": 8, "strategy": "channel"}, "input_activations": {"num_bits": 8}}})";
  const auto storage = [](const std::string& keys) {
    return read(with("compressed-tensors", keys)).generation->storage(Precision::int8);
  };
  const int64_t cached = 4 * 2 * 64 * (512 + 128);
  EXPECT_EQ(storage(w8a8).weights, Bytes(kPlain - 4 * kLayer));
  EXPECT_EQ(storage(w8a8).state, Bytes(2 * cached));
  EXPECT_EQ(storage(w8a8 + R"(, "kv_cache_scheme": {"num_bits": 8})").state, Bytes(cached));
}

TEST_F(QuantizedModels, MlxCoversTheEmbeddingsAndHasEntriesForModules) {
  EXPECT_EQ(savings(R"("quantization": {"group_size": 64, "bits": 4})"),
            saved(4 * kLayer + 2 * kTable, 4, 64));
  EXPECT_EQ(savings(R"("quantization_config": {"group_size": 32, "bits": 3, "lm_head": false,
                       "model.layers.2.mlp.down_proj": {"group_size": 64, "bits": 6},
                       "model.layers.2.mlp.up_proj": true})"),
            saved(4 * kLayer - kMlpMatrix + kTable, 3, 32) + saved(kMlpMatrix, 6, 64));
}

TEST_F(QuantizedModels, ATiedTableIsCopiedOnlyForAnotherFormat) {
  const std::string tied = R"("tie_word_embeddings": true, )";
  EXPECT_EQ(savings(tied + with("gptq")), 2 * kTable + saved(4 * kLayer));
  EXPECT_EQ(savings(tied + with("gptq", R"("lm_head": true)")), saved(4 * kLayer + kTable));
  EXPECT_EQ(savings(tied + R"("quantization": {"group_size": 64, "bits": 4})"),
            2 * kTable + saved(4 * kLayer + kTable, 4, 64));
}

TEST_F(QuantizedModels, ModulesHaveTheNamesOfTheirCheckpoint) {
  EXPECT_EQ(savings(R"("model_type": "phi3", )" +
                    with("awq", R"("modules_to_not_convert": ["qkv_proj", "gate_up_proj"])")),
            saved(4 * (256 * 256 + kMlpMatrix)));
  for (const char* parent : {"language_model.model", "model.language_model"})
    EXPECT_EQ(
        savings(fmt::format(
            R"("model_type": "llava", "text_config": {}, {})", small_model(),
            with("awq", fmt::format(R"("modules_to_not_convert": ["{}.layers.0."])", parent)))),
        saved(3 * kLayer));
  const std::string experts = R"("model_type": "qwen3_moe", "num_experts": 8,
                                 "moe_intermediate_size": 128)";
  EXPECT_EQ(
      bytes_of(read(experts)) -
          bytes_of(read(experts + ", " + with("awq", R"("modules_to_not_convert": ["mlp.gate"])"))),
      saved(4 * (kAttention + 8 * 3 * 256 * 128)));
  EXPECT_THAT(refusal([&] {
                read(experts + ", " + with("awq", R"("modules_to_not_convert": ["experts.5."])"));
              }),
              HasSubstr("experts 0 and 5 of layer 0 differ"));
}

TEST_F(QuantizedModels, APrecisionOverrulesTheFileWheneverItIsGiven) {
  ReadOptions options;
  options.precisions = {{"*", Precision::w8a16}};
  const Workload plain = read("", options);
  const std::string keys = with("gptq", R"("bits": 3, "group_size": 32, "dynamic": {"-:.*0": {}})");
  EXPECT_EQ(read(keys, options).hash, plain.hash);
  EXPECT_EQ(write_graph(with_request(read(keys), options).graph), write_graph(plain.graph));
  EXPECT_EQ(read(with("aqlm"), options).hash, plain.hash);
  options.precisions = {{"*mlp*", Precision::w4a16}};
  EXPECT_EQ(kPlain - bytes_of(read(with("gptq", R"("bits": 2)"), options)),
            saved(4 * kAttention, 2) + saved(4 * 3 * kMlpMatrix));
}

TEST_F(QuantizedModels, WhatIsNotModelledIsRefusedByName) {
  for (const auto& [keys, message] : std::vector<std::pair<std::string, std::string>>{
           {with("aqlm"), "quantization_config.quant_method: 'aqlm' is not modelled; --precision"},
           {R"("quantization_config": {"algorithm": 1})", "quant_method: it is missing"},
           {R"("quantization": {"bits": 4, "mode": "mxfp4"})", "quantization.mode: 'mxfp4'"},
           {with("gptq", R"("bits": 12)"), "bits: expected 1 to 8 bits"},
           {with("gptq", R"("dynamic": {"-:(": {}})"), "dynamic: '(' cannot be read"},
           {with("awq", R"("modules_to_not_convert": [3])"), "expected a list of names"},
           {with("gptq", R"re("dynamic": {"-:(?=.*(?!a))b": {}})re"), "within a lookahead"},
           {with("bitsandbytes"), "load_in_4bit: it is missing"},
           {with("compressed-tensors", R"("sparsity_config": {"format": "sparse-24-bitmask"})"),
            "'sparse-24-bitmask' is not modelled"},
           {with("compressed-tensors", R"("config_groups": {"a": {"targets": ["Linear"],
                                          "weights": {"type": "float", "num_bits": 4}}})"),
            "a.weights.type: 'float' of 4 bits"}})
    EXPECT_THAT(refusal([&, &keys = keys] { read(keys); }), HasSubstr(message));
}

}  // namespace
}  // namespace npusim
