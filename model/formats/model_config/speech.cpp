#include "formats/model_config/encoders.hpp"
#include "formats/model_config/family_keys.hpp"

namespace npusim::model_config {
namespace {

/// `side` is "encoder" or "decoder".
generative::Stack whisper_stack(const Keys& keys, const std::string& side) {
  constexpr int64_t most_layers = 4096;
  const int64_t width = keys.size("d_model");
  const int64_t heads = keys.size(side + "_attention_heads");
  keys.require(width % heads == 0, "d_model", fmt::format("a multiple of the {} heads", heads));
  generative::Stack stack = encoder_stack(width, keys.count(side + "_layers", 1, most_layers),
                                          heads, keys.size(side + "_ffn_dim"));
  generative::Layers& layers = stack.layers[0];
  std::get<generative::Attention>(layers.mixer).biases =
      generative::Attention::Biases::all_but_keys;
  layers.feed_forward.activation = activation_in(keys, "activation_function", "gelu");
  return stack;
}

}  // namespace

Generation read_whisper(const Keys& root) {
  Keys keys = root;
  keys.add_defaults(R"({"num_mel_bins": 80, "max_source_positions": 1500,
                        "max_target_positions": 448, "tie_word_embeddings": true})");
  for (const std::string& name : keys.words("architectures")) {
    if (name != "WhisperForConditionalGeneration")
      fail_at("architectures", "the head of {} is not modelled", quote(name));
  }
  LanguageModel model;
  model.family = "whisper";
  model.speech = {whisper_stack(keys, "encoder"), keys.size("num_mel_bins"),
                  keys.size("max_source_positions")};
  model.decoder = whisper_stack(keys, "decoder");
  model.decoder.cross_keys = keys.size("max_source_positions");
  model.vocabulary = keys.size("vocab_size");
  model.embedding_size = model.decoder.hidden;
  model.positions = model.learned_positions = keys.size("max_target_positions");
  model.ties_embeddings = keys.flag("tie_word_embeddings");
  // The start, the language, the task, and whether to give times.
  constexpr int64_t start_tokens = 4;
  return {std::move(model), start_tokens};
}

}  // namespace npusim::model_config
