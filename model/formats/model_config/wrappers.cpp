#include "formats/model_config/wrappers.hpp"

#include "io/text.hpp"

// All values are those of transformers 5.17.
namespace npusim::model_config {
namespace {

using Tying = Wrapper::Tying;
using Unmasked = LanguageModel::Unmasked;

constexpr Wrapper kWrappers[] = {
    {"audioflamingo3", "qwen2", Tying::never},
    {"aya_vision", "cohere2", Tying::tied_by_default},
    {"deepseek_vl", "llama", Tying::tied_by_default},
    {"deepseek_vl_hybrid", "llama", Tying::tied_by_default},
    {"fast_vlm", "qwen2", Tying::either},
    {"gemma3", "gemma3_text", Tying::tied_by_default, "{}", Unmasked::within_an_image},
    {"gemma4", "gemma4_text", Tying::tied_by_default},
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
    {"paligemma", "gemma", Tying::tied_by_default, "{}", Unmasked::all},
    {"perception_lm", "llama", Tying::inner_by_default},
    {"pp_chart2table", "qwen2", Tying::tied_by_default},
    {"qianfan_ocr", "qwen3", Tying::untied_by_default},
    {"qwen2_5_vl", "qwen2_5_vl_text", Tying::either},
    {"qwen2_audio", "qwen2", Tying::never},
    {"qwen2_vl", "qwen2_vl_text", Tying::either},
    {"qwen3_5", "qwen3_5_text", Tying::untied_by_default},
    {"qwen3_5_moe", "qwen3_5_moe_text", Tying::untied_by_default},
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

Wrapper wrapper_of(std::string_view type) {
  for (const Wrapper& wrapper : kWrappers) {
    if (equal_ignoring_case(wrapper.type, type)) return wrapper;
  }
  return {type, type, Tying::inner_by_default};
}

}  // namespace npusim::model_config
