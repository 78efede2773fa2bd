#include "formats/model_config/families.hpp"

#include "core/containers.hpp"
#include "io/text.hpp"

// All values are those of transformers 5.17.
namespace npusim::model_config {
namespace {

constexpr std::string_view kQwenSizes =
    R"({"vocab_size": 151936, "hidden_size": 4096, "intermediate_size": 22016,
        "num_hidden_layers": 32, "num_attention_heads": 32, "max_position_embeddings": 32768})";

constexpr DecoderFamily kDecoderFamilies[] = {
    {"llama", Windows::none, "{}", "{}",
     R"({"vocab_size": 32000, "hidden_size": 4096, "intermediate_size": 11008,
         "num_hidden_layers": 32, "num_attention_heads": 32, "max_position_embeddings": 2048})"},
    {"mistral", Windows::all, R"({"num_key_value_heads": 8, "sliding_window": 4096})", "{}",
     R"({"vocab_size": 32000, "hidden_size": 4096, "intermediate_size": 14336,
         "num_hidden_layers": 32, "num_attention_heads": 32, "max_position_embeddings": 131072})"},
    {"qwen2", Windows::from_max_window_layers,
     R"({"use_sliding_window": false, "sliding_window": 4096, "max_window_layers": 28})",
     R"({"num_key_value_heads": 32})", kQwenSizes},
    {"qwen3", Windows::from_max_window_layers,
     R"({"use_sliding_window": false, "sliding_window": 4096, "max_window_layers": 28,
         "head_dim": 128})",
     R"({"num_key_value_heads": 32})", kQwenSizes},
    {"qwen3_moe", Windows::all, R"({"use_sliding_window": false, "sliding_window": 4096})",
     R"({"num_key_value_heads": 4, "num_experts": 128, "num_experts_per_tok": 8,
         "moe_intermediate_size": 768})",
     R"({"vocab_size": 151936, "hidden_size": 2048, "intermediate_size": 6144,
         "num_hidden_layers": 24, "num_attention_heads": 32, "max_position_embeddings": 32768})"},
    {"phi3", Windows::all, "{}", "{}",
     R"({"vocab_size": 32064, "hidden_size": 3072, "intermediate_size": 8192,
         "num_hidden_layers": 32, "num_attention_heads": 32, "max_position_embeddings": 4096})"},
    {"gemma2", Windows::by_pattern,
     R"({"head_dim": 256, "num_key_value_heads": 4, "tie_word_embeddings": true,
         "hidden_activation": "gelu_pytorch_tanh", "sliding_window": 4096,
         "_sliding_window_pattern": 2, "attn_logit_softcapping": 50, "final_logit_softcapping": 30})",
     "{}",
     R"({"vocab_size": 256000, "hidden_size": 2304, "intermediate_size": 9216,
         "num_hidden_layers": 26, "num_attention_heads": 8, "max_position_embeddings": 8192})"},
    {"gemma3", Windows::by_pattern,
     R"({"head_dim": 256, "num_key_value_heads": 4, "tie_word_embeddings": true,
         "hidden_activation": "gelu_pytorch_tanh", "sliding_window": 4096,
         "_sliding_window_pattern": 6})",
     "{}",
     R"({"vocab_size": 262208, "hidden_size": 2304, "intermediate_size": 9216,
         "num_hidden_layers": 26, "num_attention_heads": 8, "max_position_embeddings": 131072})"}};

using Tying = Wrapper::Tying;

constexpr Wrapper kWrappers[] = {
    {"audioflamingo3", "qwen2", Tying::never},
    {"aya_vision", "cohere2", Tying::tied_by_default},
    {"deepseek_vl", "llama", Tying::tied_by_default},
    {"deepseek_vl_hybrid", "llama", Tying::tied_by_default},
    {"fast_vlm", "qwen2", Tying::either},
    {"gemma3", "gemma3_text", Tying::tied_by_default},
    {"glmasr", "llama", Tying::tied_by_default,
     R"({"vocab_size": 59264, "hidden_size": 2048, "intermediate_size": 6144,
         "num_hidden_layers": 28, "num_attention_heads": 16, "num_key_value_heads": 4,
         "max_position_embeddings": 8192})"},
    {"got_ocr2", "qwen2", Tying::tied_by_default},
    {"idefics2", "mistral", Tying::untied_by_default},
    {"idefics3", "llama", Tying::untied_by_default},
    {"internvl", "qwen2", Tying::tied_by_default},
    {"janus", "llama", Tying::tied_by_default},
    {"lighton_ocr", "qwen3", Tying::tied_by_default},
    {"llava", "llama", Tying::either},
    {"llava_next", "llama", Tying::untied_by_default},
    {"llava_next_video", "llama", Tying::either},
    {"llava_onevision", "qwen2", Tying::either},
    {"mistral3", "mistral", Tying::tied_by_default},
    {"musicflamingo", "qwen2", Tying::never},
    {"ovis2", "qwen2", Tying::tied_by_default},
    {"paligemma", "gemma", Tying::tied_by_default},
    {"perception_lm", "llama", Tying::inner_by_default},
    {"pp_chart2table", "qwen2", Tying::tied_by_default},
    {"qianfan_ocr", "qwen3", Tying::untied_by_default},
    {"qwen2_5_vl", "qwen2_5_vl_text", Tying::either},
    {"qwen2_audio", "qwen2", Tying::never},
    {"qwen2_vl", "qwen2_vl_text", Tying::either},
    {"qwen3_asr", "qwen3", Tying::tied_by_default},
    {"qwen3_vl", "qwen3_vl_text", Tying::untied_by_default},
    {"qwen3_vl_moe", "qwen3_vl_moe_text", Tying::untied_by_default},
    {"shieldgemma2", "gemma3_text", Tying::inner_by_default},
    {"smolvlm", "llama", Tying::untied_by_default},
    {"vibevoice_asr", "qwen2", Tying::never},
    {"video_llama_3", "qwen2", Tying::either},
    {"video_llava", "llama", Tying::untied_by_default},
    {"vipllava", "llama", Tying::untied_by_default},
    {"voxtral", "llama", Tying::never,
     R"({"vocab_size": 131072, "hidden_size": 3072, "intermediate_size": 8192,
         "num_hidden_layers": 30, "num_key_value_heads": 8, "head_dim": 128,
         "max_position_embeddings": 131072})"}};

}  // namespace

const DecoderFamily* find_family(std::string_view type) {
  for (const DecoderFamily& family : kDecoderFamilies) {
    if (equal_ignoring_case(family.name, type == "gemma3_text" ? "gemma3" : type)) return &family;
  }
  return nullptr;
}

std::string family_names() {
  return join(mapped(kDecoderFamilies, [](const DecoderFamily& f) { return std::string(f.name); }),
              ", ");
}

Wrapper wrapper_of(std::string_view type) {
  for (const Wrapper& wrapper : kWrappers) {
    if (equal_ignoring_case(wrapper.type, type)) return wrapper;
  }
  return {type, type, Tying::inner_by_default};
}

}  // namespace npusim::model_config
