// All counts are those of PyTorch with transformers 5.17.
#include "driver/request_report.hpp"
#include "formats/trace/trace.hpp"
#include "io/files.hpp"
#include "io/json.hpp"
#include "io/text.hpp"
#include "support/decoders.hpp"
#include "support/helpers.hpp"

namespace npusim {
namespace {

using Counts = std::map<std::string, int64_t>;

Counts counts_in(const Workload& workload) {
  Counts counts;
  for (const Figure& figure : counts_of(*workload.generation, Precision::fp16)) {
    if (const auto* count = std::get_if<int64_t>(&figure.value))
      counts[figure.field.key.substr(std::string("llm.").size())] = *count;
  }
  return counts;
}

Counts counts_for(const std::string& model, const std::string& words) {
  return counts_in(load_workload(model, options_of(words)));
}

Workload file_with(const std::string& text, const std::string& words = "") {
  return parse_workload(text, WorkloadFormat::model_config, "config.json", options_of(words));
}

TEST(GenerativeCounts, OfDecoders) {
  // A prompt of 128 tokens, and a step with 1,024 keys. Convolutions and recurrences come on top.
  struct Known {
    const char* model;
    int64_t parameters, prefill, decode, on_top, cache_of_a_token, state;
  };
  for (const Known& known : std::vector<Known>{
           {"deepseek_v2_lite", 15706484224, 289398587392, 2932604928, 0, 31104, 0},
           {"gemma_2b", 2506172416, 255403753472, 2581594112, 0, 18432, 0},
           {"gemma3_4b", 3880263168, 413659201536, 4022501376, 0, 139264, 0},
           {"gemma4_e2b", 4628569344, 243454181376, 2396913664, 0, 18432, 0},
           {"gpt2", 124439808, 11212223232, 142406400, 0, 36864, 0},
           {"gpt_oss_20b", 20914757184, 391385505792, 3720388608, 0, 49152, 0},
           {"granite3_3_2b", 2533539840, 314170161152, 2701146112, 0, 81920, 0},
           {"granite4_h_tiny", 6939037248, 168098267136, 1477214208, 28790784, 8192, 29030400},
           {"lfm2_1_2b", 1170340608, 133143986176, 1195376640, 61440, 12288, 81920},
           {"minicpm3_4b", 4073875968, 504028794880, 5454991360, 0, 35712, 0},
           {"ministral3_3b", 3429006336, 391244677120, 3646947328, 0, 106496, 0},
           {"mixtral_8x7b", 46702792704, 1619467960320, 13017022464, 0, 131072, 0},
           {"opt_125m", 125239296, 11212234752, 142417920, 0, 36864, 0},
           {"paligemma_3b", 2508662784, 255406243840, 2584084480, 0, 18432, 0},
           {"qwen2_5_vl_3b", 3085938688, 357867192320, 3236691968, 0, 36864, 0},
           {"qwen3_vl_2b", 1720574976, 182578839552, 1837891584, 0, 114688, 0},
           {"qwen3_5_0_8b", 752393024, 64351633408, 777060352, 14598144, 12288, 10100736},
           {"smollm3_3b", 3075098624, 362650533888, 3225944064, 0, 73728, 0},
           {"smolvlm_256m", 162974016, 14184161280, 169943040, 0, 23040, 0}}) {
    SCOPED_TRACE(known.model);
    const Counts prompt = counts_for(known.model, "prompt=128 generate=0");
    EXPECT_EQ(prompt.at("parameters"), known.parameters);
    EXPECT_EQ(prompt.at("prefill.macs"), known.prefill + 128 * known.on_top);
    EXPECT_EQ(prompt.at("kv_cache_bytes"), 128 * known.cache_of_a_token);
    EXPECT_EQ(prompt.at("state_bytes"), known.state);
    EXPECT_EQ(counts_for(known.model, "prompt=1023").at("decode.macs"),
              known.decode + known.on_top);
  }
}

TEST(GenerativeCounts, OfTowers) {
  struct Known {
    const char* model;
    std::string side;
    int64_t parameters, tokens, macs;
  };
  for (const Known& known :
       std::vector<Known>{{"gemma3_4b", "896", 419816304, 256, 2730951180288},
                          {"paligemma_3b", "224", 414803696, 256, 110088290304},
                          {"qwen2_5_vl_3b", "392", 668684288, 196, 511661015040},
                          {"qwen3_vl_2b", "448", 406957056, 196, 287934775296},
                          {"qwen3_5_0_8b", "448", 100592896, 196, 81309204480},
                          {"smolvlm_256m", "512", 93510912, 64, 107357405184}}) {
    SCOPED_TRACE(known.model);
    const Counts text = counts_for(known.model, fmt::format("prompt={}", 9 + 3 * known.tokens));
    const Counts seeing = counts_for(known.model, "prompt=9 images=3 image=" + known.side);
    EXPECT_EQ(seeing.at("parameters") - text.at("parameters"), known.parameters);
    EXPECT_EQ(seeing.at("image_tokens"), 3 * known.tokens);
    EXPECT_EQ(seeing.at("encoder.macs"), 3 * known.macs);
    for (const char* key : {"prefill.macs", "decode.macs", "kv_cache_bytes"})
      EXPECT_EQ(seeing.at(key), text.at(key)) << key;
  }
}

TEST(GenerativeCounts, OfSpeech) {
  const Counts counts = counts_for("whisper_base", "prompt=127 generate=1");
  EXPECT_EQ(counts.at("parameters"), 72593920);
  EXPECT_EQ(counts.at("encoder.macs"), 43683840000);
  EXPECT_EQ(counts.at("cross_cache.macs"), 4718592000);
  EXPECT_EQ(counts.at("decode.macs"), 58577408);
  EXPECT_EQ(counts.at("kv_cache_bytes"), 128 * 12288);
  EXPECT_EQ(counts.at("state_bytes"), 18432000);
}

TEST(GenerativeCounts, OfPolicies) {
  for (const auto& [model, parameters, prefix, step, chunk, cache] :
       std::vector<std::tuple<const char*, int64_t, int64_t, int64_t, int64_t, int64_t>>{
           {"pi0", 3238048528, 1666248081408, 19303407616, 2189547028480, 816 * 18432},
           {"smolvla", 402737376, 39690301440, 5712678400, 419795270656, 241 * 20480}}) {
    SCOPED_TRACE(model);
    const Counts counts = counts_for(model, "");
    EXPECT_EQ(counts.at("parameters"), parameters);
    EXPECT_EQ(counts.at("prefill.macs"), prefix);
    EXPECT_EQ(counts.at("denoise.macs"), 10 * step);
    EXPECT_EQ(counts.at("action.macs"), chunk);
    EXPECT_EQ(counts.at("kv_cache_bytes"), cache);

    const Workload imported =
        parse_workload(write_trace(load_workload(model)), WorkloadFormat::trace, "imported");
    EXPECT_EQ(imported.macs(), chunk);
    EXPECT_EQ(parameters_of(imported.graph), parameters);
  }
}

TEST(GenerativeCounts, OfOtherSizesAndSettings) {
  // Each line is a config.json with random keys, and the parameters that transformers builds from
  // it.
  const std::string lines = read_text_file(shipped("tests/formats/model_variants.jsonl"));
  for (const std::string_view line : split(trim(lines), '\n')) {
    const auto keys = nlohmann::json::parse(line);
    const Workload model =
        file_with(std::string(line), keys.contains("vision_config") ? "image=96x128" : "");
    EXPECT_EQ(counts_in(model).at("parameters"), keys["parameters"]) << line;
  }
}

TEST(GenerativeCounts, Mxfp4CoversOnlyTheExperts) {
  const int64_t experts = int64_t{24} * 32 * 3 * 2880 * 2880;
  EXPECT_EQ(counts_for("gpt_oss_20b", "").at("weight_bytes"),
            experts / 2 + experts / 32 + 2 * (20914757184 - experts));
}

TEST(Images, AreSeenAtASizeThatTheTowerTakes) {
  const auto notices = [](const std::string& model, const std::string& words) {
    return load_workload(model, options_of(words)).notices;
  };
  EXPECT_THAT(notices("qwen3_vl_2b", ""), ElementsAre(Says("--image adds its tower")));
  EXPECT_THAT(notices("qwen3_vl_2b", "image=640x480"), ElementsAre());
  // 15.5 and 12.5 units go to the even side.
  EXPECT_THAT(notices("qwen3_vl_2b", "image=496x400"), ElementsAre(Says("resized to 512x384")));
  EXPECT_THAT(notices("smolvlm_256m", "image=1920x1080"), ElementsAre(Says("resized to 512x512")));
  EXPECT_EQ(counts_for("qwen3_vl_2b", "image=640x480").at("image_tokens"), 20 * 15);
  EXPECT_EQ(counts_for("paligemma_3b", "images=2").at("image_tokens"), 2 * 256);
}

TEST(GenerativeRequests, AreRefusedWithTheirCause) {
  for (const auto& [model, words, message] : std::vector<std::array<std::string, 3>>{
           {"llama3_2_1b", "image=448", "--image is for a model with a vision tower"},
           {"gemma4_e2b", "image=448", "the tower of 'gemma4' is not modelled"},
           {"qwen3_vl_2b", "images=2", "give theirs with --image"},
           {"qwen3_vl_2b", "image=448x0", "expected a width and a height"},
           {"qwen3_vl_2b", "image=4096 images=1000", "past the limit of 1,048,576 tokens"},
           {"paligemma_3b", "images=1 prefill_chunk=64", "see each other"},
           {"pi0", "generate=4", "a policy gives actions"},
           {"whisper_base", "family=llama", "this type is known"},
           {"qwen3_vl_2b", "precision=vision.*=fp16", "no operator's name matches"},
           {"gpt2", "sparsity=*norm*=2:4", "matches no operator that multiplies"}})
    EXPECT_THAT(refusal([&, &model = model, &words = words] { counts_for(model, words); }),
                HasSubstr(message));
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {R"({"type": "act"})", "type: expected the policy pi0 or smolvla"},
           {R"({"type": "pi0"})", "input_features: it lists no camera"},
           {R"({"type": "smolvla", "vlm_model_name": "other"})", "vlm_model_name: expected"},
           {R"({"model_type": "whisper", "d_model": 512})",
            "encoder_attention_heads: it is missing"},
           {small_model(R"("model_type": "gemma4_text", "num_kv_shared_layers": 1)"),
            "num_kv_shared_layers: expected a count that leaves"},
           {small_model(R"("model_type": "granitemoehybrid", "mamba_n_heads": 7)"),
            "mamba_n_heads: expected a divisor"}})
    EXPECT_THAT(refusal([&, &text = text] { file_with(text); }), HasSubstr(message));
}

}  // namespace
}  // namespace npusim
