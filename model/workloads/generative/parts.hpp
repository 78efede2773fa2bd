// The parts from which every generative model is built. A layer is a mixer, which lets tokens see
// each other, and a feed-forward, each with its norms and its residual.
#pragma once

#include <map>
#include <tuple>
#include <variant>

#include "graph/weight_format.hpp"

namespace npusim::generative {

/// Parts are equal where their `fields()` are.
template <typename Part, typename = decltype(std::declval<Part>().fields())>
bool operator==(const Part& a, const Part& b) {
  return a.fields() == b.fields();
}

struct Attention {
  enum class Keys {
    own,
    also_values,       ///< One projection gives both.
    of_another_layer,  ///< It reads that layer's cache, and has none itself.
    from_the_prefix,   ///< Projected from another network's cache, anew in every step.
  };
  enum class Biases { none, inputs, all_but_keys, all };

  int64_t heads = 1;
  int64_t key_heads = 1;
  int64_t head_size = 1;
  int64_t rotated = 0;  ///< Elements of a head that the rotary embedding turns.
  /// The latest keys that a query sees, its own included, or 0 for all. In a tower it is the side
  /// of a square of patches.
  int64_t window = 0;
  Biases biases = Biases::none;
  Keys keys = Keys::own;
  bool norms_heads = false;  ///< Of the queries and the keys.
  bool norms_values = false;
  bool caps_scores = false;
  bool gates_output = false;
  bool has_sinks = false;

  auto fields() const {
    return std::tie(heads, key_heads, head_size, rotated, window, biases, keys, norms_heads,
                    norms_values, caps_scores, gates_output, has_sinks);
  }
};

/// Attention whose cache holds one short vector a token, from which all keys and values follow.
struct LatentAttention {
  int64_t heads = 1;
  int64_t query_rank = 0;  ///< Or 0, where the queries are projected in one step.
  int64_t rank = 1;
  int64_t unrotated = 1;  ///< Elements of a head's key, beside the `rotated` that all heads share.
  int64_t rotated = 2;
  int64_t value_size = 1;
  bool has_bias = false;

  auto fields() const {
    return std::tie(heads, query_rank, rank, unrotated, rotated, value_size, has_bias);
  }
};

struct GatedDeltaNet {
  int64_t key_heads = 1;
  int64_t key_size = 1;
  int64_t value_heads = 1;
  int64_t value_size = 1;
  int64_t taps = 1;

  auto fields() const { return std::tie(key_heads, key_size, value_heads, value_size, taps); }
};

struct Mamba2 {
  int64_t heads = 1;
  int64_t head_size = 1;
  int64_t groups = 1;
  int64_t state_size = 1;
  int64_t taps = 1;
  bool convolution_has_bias = true;
  bool has_bias = false;

  auto fields() const {
    return std::tie(heads, head_size, groups, state_size, taps, convolution_has_bias, has_bias);
  }
};

/// A depthwise convolution along the tokens, between two gates.
struct ShortConvolution {
  int64_t taps = 1;
  bool has_bias = false;

  auto fields() const { return std::tie(taps, has_bias); }
};

using Mixer = std::variant<Attention, LatentAttention, GatedDeltaNet, Mamba2, ShortConvolution>;

/// An MLP, a mixture of experts, or both side by side.
struct FeedForward {
  int64_t size = 0;                  ///< Of the MLP, or 0 for none.
  std::string activation = "Swish";  ///< The name of an operator.
  bool is_gated = true;
  bool has_bias = false;
  int64_t experts = 0;
  int64_t chosen_experts = 0;
  int64_t expert_size = 0;
  bool experts_have_bias = false;  ///< And so has their router.
  bool clamps = false;             ///< Before the gate.
  bool weighs_its_mlp = false;     ///< By a gate of its own, beside the experts.
  bool norms_each_side = false;    ///< The MLP and the experts have norms of their own.

  auto fields() const {
    return std::tie(size, activation, is_gated, has_bias, experts, chosen_experts, expert_size,
                    experts_have_bias, clamps, weighs_its_mlp, norms_each_side);
  }
};

struct Norms {
  enum class Place { before, before_and_after, after_the_residual };

  bool centres = false;  ///< A layer norm, with a bias. Otherwise an RMS norm.
  Place place = Place::before;
  bool have_weights = true;
};

/// By the names of operators, without their layer's.
using WeightFormats = std::map<std::string, WeightFormat>;

/// Layers that are alike. Their order does not matter to the time.
struct Layers {
  Mixer mixer;
  FeedForward feed_forward;
  int64_t first = 0;  ///< The number of the first of them.
  int64_t count = 1;
  WeightFormats formats = {};  ///< Of a quantized checkpoint.

  int64_t window() const {
    const auto* attention = std::get_if<Attention>(&mixer);
    return attention != nullptr ? attention->window : 0;
  }
};

struct Stack {
  int64_t hidden = 0;
  std::vector<Layers> layers = {};
  Norms norms = {};
  bool has_final_norm = true;
  /// The width of an embedding that each layer gets for itself, or 0.
  int64_t side_input = 0;
  /// The tokens of an encoder to which each layer attends too, or 0.
  int64_t cross_keys = 0;

  int64_t layer_count() const;
  void merge_alike_layers();
};

}  // namespace npusim::generative
