#include "formats/model_config/model_config.hpp"

#include "formats/trace/trace.hpp"
#include "io/files.hpp"
#include "io/text.hpp"
#include "support/decoders.hpp"
#include "support/helpers.hpp"
#include "workloads/generative/generation.hpp"

namespace npusim {
namespace {

Workload model_from(const std::string& text, const TypedOptions& typed = {}) {
  return parse_workload(text, WorkloadFormat::model_config, "config.json",
                        parse_read_options(typed));
}

TypedOptions asking(const std::map<std::string, std::string>& values) {
  TypedOptions typed;
  for (const auto& [key, value] : values) typed.set(key, value);
  return typed;
}

/// "3 in 16" for three layers with a window of 16.
std::string layers_with(const std::string& keys) {
  const Workload workload = model_from(small_model(keys));
  return join(mapped(workload.generation->model.decoder.layers,
                     [](const generative::Layers& alike) {
                       return fmt::format(
                           "{}{}{}", alike.count,
                           alike.window() > 0 ? fmt::format(" in {}", alike.window()) : "",
                           alike.feed_forward.experts > 0 ? " of experts" : "");
                     }),
              ", ");
}

TEST(ModelConfigs, CountsEqualThoseOfPyTorch) {
  // From PyTorch's FLOP counter: a prompt of 128 tokens, and a step with 1,024 keys.
  struct Counts {
    std::string config;
    int64_t parameters, prefill, decode, cache_of_a_token;
  };
  const auto config = [](const std::string& name) {
    return read_text_file(shipped("workloads/models/" + name + ".json"));
  };
  const std::vector<Counts> known{
      {config("llama3_2_1b"), 1235814400, 125890461696, 1302855680, 32768},
      {config("llama3_1_8b"), 8030261248, 898173501440, 7773093888, 131072},
      {config("qwen3_0_6b"), 596049920, 58406076416, 713424896, 114688},
      {config("qwen3_8b"), 8190735360, 894512398336, 7870087168, 147456},
      {config("qwen3_30b_a3b"), 30532122624, 356256579584, 3444310016, 98304},
      {config("gemma3_1b"), 999885952, 90487914496, 1031208960, 26624},
      {R"({"model_type": "qwen2", "vocab_size": 151936, "hidden_size": 1536, "intermediate_size": 8960,
           "num_hidden_layers": 28, "num_attention_heads": 12, "num_key_value_heads": 2,
           "sliding_window": 128, "use_sliding_window": false, "tie_word_embeddings": true})",
       1543714304, 169347710976, 1631649792, 28672},
      {R"({"model_type": "phi3", "vocab_size": 32064, "hidden_size": 3072, "intermediate_size": 8192,
           "num_hidden_layers": 32, "num_attention_heads": 32, "sliding_window": 2047})",
       3821079552, 467176194048, 3923705856, 393216},
      {R"({"model_type": "gemma2", "vocab_size": 256000, "hidden_size": 2304, "intermediate_size": 9216,
           "num_hidden_layers": 26, "num_attention_heads": 8})",
       2614341888, 261441978368, 2723151872, 106496},
      {R"({"model_type": "llava", "text_config": {"model_type": "mistral"}})", 7241732096,
       897779236864, 7378829312, 131072}};
  for (const Counts& counts : known) {
    SCOPED_TRACE(counts.config);
    const Workload step = model_from(counts.config, asking({{"prompt", "1023"}}));
    EXPECT_EQ(parameters_of(step.graph), counts.parameters);
    EXPECT_EQ(step.macs(), counts.decode);
    const Workload prompt =
        model_from(counts.config, asking({{"prompt", "128"}, {"generate", "0"}}));
    EXPECT_EQ(prompt.macs(), counts.prefill);
    EXPECT_EQ(prompt.generation->macs_of(RequestPhase::prefill), counts.prefill);
    EXPECT_EQ(prompt.generation->storage(Precision::fp16).state,
              Bytes(128 * counts.cache_of_a_token));
  }
}

TEST(ModelConfigs, OldAndNewSpellingsGiveTheSameLayers) {
  EXPECT_EQ(layers_with(R"("sliding_window": 16)"), "4");
  EXPECT_EQ(layers_with(R"("model_type": "mistral", "sliding_window": 16)"), "4 in 16");
  EXPECT_EQ(layers_with(R"("model_type": "mistral", "sliding_window": null)"), "4");
  EXPECT_EQ(layers_with(R"("model_type": "qwen2", "sliding_window": 16, "max_window_layers": 1)"),
            "4");
  EXPECT_EQ(
      layers_with(
          R"("model_type": "qwen2", "sliding_window": 16, "max_window_layers": 1, "use_sliding_window": true)"),
      "1, 3 in 16");
  EXPECT_EQ(layers_with(R"("model_type": "gemma2", "sliding_window": 16)"), "2 in 16, 2");
  for (
      const std::string pattern :
      {R"("sliding_window_pattern": 4)", R"("_sliding_window_pattern": 4)",
       R"("layer_types": ["sliding_attention", "full_attention", "sliding_attention", "sliding_attention"])"})
    EXPECT_EQ(layers_with(R"("model_type": "gemma3_text", "sliding_window": 16, )" + pattern),
              "3 in 16, 1");
  for (const std::string key : {"num_experts", "num_local_experts"})
    EXPECT_EQ(
        layers_with(
            R"("model_type": "qwen3_moe", "num_experts_per_tok": 2, "moe_intermediate_size": 64,
                             "decoder_sparse_step": 2, "mlp_only_layers": [3], ")" +
            key + "\": 8"),
        "3, 1 of experts");
}

// The counts in the next three tests are those of transformers 5.17 on PyTorch's meta device.
int64_t parameters_in(const std::string& text) { return parameters_of(model_from(text).graph); }

/// With no key but the main sizes.
std::string sparing_model(const std::string& type, const std::string& keys = "") {
  return fmt::format(R"({{"model_type": "{}", "vocab_size": 1000, "hidden_size": 256,
      "intermediate_size": 512, "num_hidden_layers": 4, "num_attention_heads": 64{}}})",
                     type, keys);
}

TEST(ModelConfigs, DefaultsAreThoseOfTransformers) {
  for (const auto& [type, alone, nested] : std::vector<std::tuple<std::string, int64_t, int64_t>>{
           {"llama", 3135744, 6738415616},
           {"mistral", 2676992, 7241732096},
           {"qwen2", 2875648, 12049846272},
           {"qwen3", 27254016, 12049461248},
           {"qwen3_moe", 303192352, 15350731776},
           {"phi3", 3135744, 3821079552},
           {"gemma2", 37484800, 2614341888},
           {"gemma3_text", 37486848, 2628658432}}) {
    EXPECT_EQ(parameters_in(sparing_model(type)), alone) << type;
    EXPECT_EQ(parameters_in(fmt::format(
                  R"({{"model_type": "llava", "text_config": {{"model_type": "{}"}}}})", type)),
              nested);
  }
}

TEST(ModelConfigs, OtherHeadsGenerateNothing) {
  for (const auto& [keys, parameters] : std::vector<std::pair<std::string, int64_t>>{
           {R"(["Qwen3ForSequenceClassification"])", 26998528},
           {R"(["Qwen3ForSequenceClassification"], "id2label": {"0": "good"})", 26998272},
           {R"(["Qwen3ForTokenClassification"], "num_labels": 5)", 26999301},
           {R"(["Qwen3ForQuestionAnswering"])", 26998530},
           {R"(["Qwen3Model"])", 26998016}}) {
    const std::string text = sparing_model("qwen3", R"(, "architectures": )" + keys);
    const Workload model = model_from(text, asking({{"batch", "2"}}));
    EXPECT_EQ(parameters_of(model.graph), parameters) << keys;
    EXPECT_EQ(model.generation->generate, 0);
    EXPECT_EQ(model.generation->macs_of(RequestPhase::prefill), model.macs());
    EXPECT_THAT(refusal([&] {
                  model_from(text, asking({{"generate", "1"}}));
                }),
                HasSubstr("--generate is for a model that generates"));
  }
}

TEST(ModelConfigs, AWrapperDecidesWhetherItsEmbeddingsAreTied) {
  // T where it is tied, for the outer and the inner key as: neither, inner true, outer false and
  // inner true, outer true and inner false.
  const auto ties = [](const std::string& wrapper) {
    std::string answers;
    for (const auto& [outer, inner] : std::vector<std::pair<std::string, std::string>>{
             {"null", "null"}, {"null", "true"}, {"false", "true"}, {"true", "false"}}) {
      const std::string text = fmt::format(
          R"({{"model_type": "{}", "tie_word_embeddings": {}, "text_config": {}}})", wrapper, outer,
          sparing_model("llama", R"(, "tie_word_embeddings": )" + inner));
      answers += parameters_in(text) == 3135744 - 1000 * 256 ? 'T' : '-';
    }
    return answers;
  };
  EXPECT_EQ(ties("llava"), "-TTT");
  EXPECT_EQ(ties("mistral3"), "TT-T");
  EXPECT_EQ(ties("gemma3"), "TT-T");
  EXPECT_EQ(ties("idefics3"), "---T");
  EXPECT_EQ(model_from(R"({"model_type": "llava_onevision", "text_config": {}})")
                .generation->model.family,
            "qwen2");
}

TEST(ModelConfigs, PythonsSpecialNumbersAreRead) {
  EXPECT_EQ(model_from(small_model(R"("limits": [-Infinity, Infinity, NaN], "a\"NaN": "NaN\\",
                                      "max_position_embeddings": Infinity)"))
                .hash,
            model_from(small_model()).hash);
}

TEST(ModelConfigs, BiasesAreParameters) {
  const auto parameters = [](const std::string& keys) {
    return parameters_of(model_from(small_model(keys)).graph);
  };
  EXPECT_EQ(parameters(R"("attention_bias": true)") - parameters(""), 4 * (256 + 64 + 64 + 256));
  EXPECT_EQ(parameters(R"("mlp_bias": true)") - parameters(""), 4 * (512 + 512 + 256));
  EXPECT_EQ(parameters("") - parameters(R"("tie_word_embeddings": true)"), 1000 * 256);
}

TEST(ModelConfigs, BytesAreCountedByHand) {
  const auto storage = [](const std::map<std::string, std::string>& values,
                          const std::string& keys = "") {
    return model_from(small_model(keys), asking(values)).generation->storage(Precision::int8);
  };
  const int64_t matrices = 4 * (2 * 256 * 256 + 2 * 256 * 64 + 3 * 256 * 512) + 2 * 1000 * 256;
  const int64_t norms = 2 * 9 * 256;
  EXPECT_EQ(storage({{"precision", "fp16"}}).weights, Bytes(2 * matrices + norms));
  EXPECT_EQ(storage({{"precision", "w4a16"}}).weights,
            Bytes(matrices / 2 + matrices / 128 * 2 + norms));
  EXPECT_EQ(storage({{"precision", "w8a16"}, {"group_size", "32"}}).weights,
            Bytes(matrices + matrices / 32 * 2 + norms));
  const int64_t rows = 4 * 2 * 64;
  EXPECT_EQ(storage({{"precision", "w4a16"}, {"batch", "3"}}).state,
            Bytes(3 * rows * 2 * (512 + 128)));
  EXPECT_EQ(storage({{"precision", "w4a16"}, {"cache_precision", "int8"}}).state,
            Bytes(rows * (512 + 128)));
  EXPECT_EQ(storage({}, R"("model_type": "phi3", "sliding_window": 100)").state, Bytes(rows * 100));
}

TEST(ModelConfigs, AQuantizedCheckpointBringsItsPrecision) {
  const std::string text = small_model(
      R"("quantization_config": {"quant_method": "gptq", "bits": 4, "group_size": 64})");
  const std::string trace = write_trace(model_from(text));
  EXPECT_THAT(trace, AllOf(HasSubstr("precision=w4a16 group_size=64"),
                           HasSubstr("transB=1 precision=fp16")));
  EXPECT_THAT(write_trace(model_from(text, asking({{"precision", "int8"}}))),
              Not(HasSubstr("16 ")));
}

TEST(ModelConfigs, AnUnknownTypeNeedsItsFamily) {
  const std::string text = small_model(R"("model_type": "olmo")");
  EXPECT_THAT(refusal([&] { model_from(text); }),
              AllOf(HasSubstr("'olmo' is not one of llama"), HasSubstr("--family")));
  const Workload followed = model_from(text, asking({{"family", "llama"}}));
  EXPECT_EQ(followed.hash, model_from(small_model()).hash);
  EXPECT_THAT(followed.notices, ElementsAre(Says("'olmo' is read as llama")));
}

TEST(ModelConfigs, AFamilyModelsOrRefusesEachKeyOfStructure) {
  const auto read_as = [](const std::string& family, const std::string& keys) {
    return model_from(small_model(R"("model_type": "other", )" + keys),
                      asking({{"family", family}}));
  };
  const std::string experts = R"("num_local_experts": 4, "num_experts_per_tok": 2)";
  for (const auto& [family, keys, name] : std::vector<std::array<std::string, 3>>{
           {"gemma3", R"("enable_moe_block": true, "num_experts": 32)",
            "'enable_moe_block', 'num_experts'"},
           {"qwen3_moe", experts + R"(, "shared_expert_intermediate_size": 64)",
            "'shared_expert_intermediate_size'"},
           {"llama", R"("kv_lora_rank": 64)", "'kv_lora_rank'"},
           {"llama", R"("conv_L_cache": 3)", "'conv_L_cache'"},
           {"qwen3", R"("global_head_dim": 64)", "'global_head_dim'"},
           {"llama", R"("sliding_window": 16)", "'sliding_window'"}})
    EXPECT_THAT(refusal([&, &family = family, &keys = keys] { read_as(family, keys); }),
                HasSubstr(fmt::format("--family: {} has no part for {}", family, name)));

  EXPECT_EQ(read_as("llama", R"("enable_moe_block": false, "n_shared_experts": 0, "v_head_dim": 32,
                                "moe_loss_weight": 0.1, "image_token_index": 7)")
                .hash,
            model_from(small_model()).hash);
  EXPECT_EQ(
      read_as("qwen3_moe", experts).generation->model.decoder.layers[0].feed_forward.expert_size,
      512);
  EXPECT_EQ(parameters_of(read_as("mistral", R"("attention_bias": true)").graph),
            parameters_in(small_model(R"("attention_bias": true)")));
  EXPECT_THAT(
      write_trace(read_as("llama", R"("no_rope_layers": [1, 1, 1, 0])")),
      AllOf(HasSubstr("layers.0.self_attn.q_rotary"), HasSubstr("layers.3.self_attn.q_proj"),
            Not(HasSubstr("layers.3.self_attn.q_rotary"))));
}

TEST(ModelConfigs, RefusalsNameTheKey) {
  for (const auto& [keys, message] : std::vector<std::pair<std::string, std::string>>{
           {R"("hidden_size": null)", "config.json: hidden_size: it is missing"},
           {R"("hidden_size": "256")", "hidden_size: expected a whole number"},
           {R"("hidden_size": 250)", "hidden_size: expected a multiple of the 8 heads"},
           {R"("num_key_value_heads": 3)",
            "num_key_value_heads: expected a divisor of the 8 heads"},
           {R"("num_hidden_layers": 1e9)",
            "num_hidden_layers: expected a whole number from 1 to 4,096"},
           {R"("layer_types": ["full_attention"])", "it lists 1 of the 4 layers"},
           {R"("num_hidden_layers": 1, "layer_types": ["linear_attention"])", "linear_attention"},
           {R"("hidden_act": "xielu")", "hidden_act: expected silu"},
           {R"("num_experts_per_tok": 2)", "llama has no experts"},
           {R"("text_config": {"vocab_size": 0})", "text_config.vocab_size: expected a whole"},
           {R"("num_key_value_heads": NaN)", "num_key_value_heads: expected a whole number"},
           {R"("architectures": ["LlamaForRewardModel"])", "the head of 'LlamaForRewardModel'"},
           {R"("model_type": null)", "it has no 'model_type'"},
           {R"(oops)", "not valid JSON: parse error at line 3"}})
    EXPECT_THAT(refusal([&, &keys = keys] { model_from(small_model(keys)); }), HasSubstr(message));
  EXPECT_THAT(refusal([] {
                model_from(small_model(), asking({{"prompt", "0"}}));
              }),
              HasSubstr("--prompt"));
  EXPECT_THAT(refusal([] {
                model_from(small_model(), asking({{"precision", "*nowhere*=int8"}}));
              }),
              HasSubstr("no operator's name matches"));
  EXPECT_THAT(
      refusal([] {
        network("input x f32[4]\ny = Relu(x)", parse_read_options(asking({{"prompt", "8"}})));
      }),
      HasSubstr("--prompt is for a language model"));
}

TEST(ModelConfigs, AStepSurvivesATrace) {
  for (const std::string generate : {"0", "1"}) {
    const Workload model =
        model_from(small_model(R"("model_type": "gemma2", "sliding_window": 16)"),
                   asking({{"generate", generate}, {"batch", "2"}, {"precision", "w4a16"}}));
    const Workload again = parse_workload(write_trace(model), WorkloadFormat::trace, "again");
    EXPECT_EQ(write_graph(again.graph), write_graph(model.graph));
    EXPECT_EQ(again.batch(), 2);
  }
}

TEST(Blocks, RepeatTheirWorkAndTheirWeights) {
  const Workload workload = network(R"(input x f32[1,8]
    first = MatMul(x, f32[8,4])
    repeat 3
      inner = MatMul(first, f32[4,4])
    end
    y = MatMul(inner, f32[4,2]))");
  EXPECT_EQ(workload.macs(), 32 + 3 * 16 + 8);
  EXPECT_EQ(parameters_of(workload.graph), workload.macs());
  EXPECT_THAT(mapped(jobs_of(workload), [](const Job& job) { return job.block.times; }),
              ElementsAre(1, 3, 1));
}

TEST(Blocks, ThatOnlyReshapeJoinANeighbour) {
  const Workload workload = network(
      "input x f32[8]\nr = Reshape(x) shape=[1,8]\nrepeat 2\na = Relu(r)\nend\ny = Flatten(a)");
  EXPECT_THAT(mapped(jobs_of(workload), [](const Job& job) { return job.block.times; }),
              ElementsAre(2));
}

TEST(Blocks, AreRefusedWhereTheyCannotRepeat) {
  for (const auto& [lines, message] : std::vector<std::pair<std::string, std::string>>{
           {"repeat 2\ny = Relu(x)", "has no 'end'"},
           {"y = Relu(x)\nend", "has no 'repeat'"},
           {"loop 1000\nrepeat 1000\ny = Relu(x)\nend\nend", "more often than the limit"},
           {"loop 2\nrepeat 2\na = Relu(x)\nend\ny = MatMul(a, f32[8,4])\nend",
            "'y' is 1x4, and its block reads nothing of that shape"},
           {"repeat 0\ny = Relu(x)\nend", "'repeat' must be from 1"},
           {"repeat 2\ny = MatMul(x, f32[8,4])\nend",
            "'y' is 1x4, and its block reads nothing of that shape"},
           {"repeat 2\ny = Relu(later)\nend\nlater = Relu(x)", "in a later block"},
           {"independent\nrepeat 2\ny = Relu(x)\nend", "cannot have a 'repeat'"}})
    EXPECT_THAT(refusal([&, &lines = lines] { network("input x f32[1,8]\n" + lines); }),
                HasSubstr(message));
}

}  // namespace
}  // namespace npusim
