// Writes the parts as operators. Every tensor between parts is [sequences, tokens, width].
#pragma once

#include "workloads/generative/writer.hpp"

namespace npusim::generative {

/// What the tokens of one pass through a stack see.
struct Pass {
  enum class Cache {
    none,
    grows,      ///< The tokens' keys join those of the `past` tokens.
    only_read,  ///< The tokens see the `past` ones and each other, and leave nothing behind.
  };

  Cache cache = Cache::grows;
  int64_t past = 0;
  bool is_causal = true;
  int64_t ahead = 0;  ///< How far a token sees past itself, in spite of a causal mask.
  /// Of an image, in patches.
  int64_t rows = 0;
  int64_t cols = 0;
};

// stack.cpp
/// Adds a block for each kind of layer, with names that begin with `scope`. The final norm is left
/// to the caller's next block.
TensorId add_layers(Writer& add, const Stack& stack, const Pass& pass, TensorId hidden,
                    const std::string& scope, bool follows_checkpoint = false);
TensorId add_final_norm(Writer& add, const Stack& stack, TensorId hidden);

// attention.cpp
TensorId add_mixer(Writer& add, const Attention& part, const Pass& pass, TensorId input);
TensorId add_mixer(Writer& add, const LatentAttention& part, const Pass& pass, TensorId input);
/// Projects an encoder's tokens to the keys and values that `add_cross_attention` reads.
void add_cross_cache(Writer& add, const Attention& part, TensorId encoded);
TensorId add_cross_attention(Writer& add, const Attention& part, int64_t keys, TensorId input);

// recurrent_mixers.cpp
TensorId add_mixer(Writer& add, const GatedDeltaNet& part, const Pass& pass, TensorId input);
TensorId add_mixer(Writer& add, const Mamba2& part, const Pass& pass, TensorId input);
TensorId add_mixer(Writer& add, const ShortConvolution& part, const Pass& pass, TensorId input);

// encoders.cpp
/// Gives [images, tokens, `width`] for the tower's own projector, and then for each deep one.
std::vector<TensorId> add_tower(Writer& add, const Tower& tower, int64_t images, ImageSize size,
                                int64_t width);
TensorId add_speech_encoder(Writer& add, const SpeechEncoder& encoder, int64_t batch);

}  // namespace npusim::generative
