// What transformers knows of a `model_type` beyond the keys in the file.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace npusim::model_config {

/// How a family's layers differ from Llama's, whatever the file says.
enum Trait : uint32_t {
  // Which layers have the sliding window, where the file has no `layer_types`.
  kAllWindows = 1U << 0,
  kLaterWindows = 1U << 1,  ///< From `max_window_layers` on.
  kPatternOfWindows = 1U << 2,
  kWindowsWithoutRotary = 1U << 3,
  // Attention.
  kQkvBias = 1U << 4,
  kHeadNorms = 1U << 5,
  kOutputGate = 1U << 6,
  kSinks = 1U << 7,
  kLatentAttention = 1U << 8,
  /// The last layer sees all keys, values are normed, and full layers have heads of their own size.
  kGlobalLayers = 1U << 9,
  // The mixer of the layers that do not attend.
  kDeltaNet = 1U << 10,
  kMamba = 1U << 11,
  kShortConvolution = 1U << 12,
  // The rest of a layer.
  kResultNorms = 1U << 13,
  /// Layer norms, biases, an MLP without a gate, and learned positions in place of rotation.
  kClassicLayers = 1U << 14,
  kBiasedClampedExperts = 1U << 15,
  kMlpBesideExperts = 1U << 16,
};

struct DecoderFamily {
  std::string_view name;
  uint32_t traits;
  /// The main sizes, as JSON. Transformers leaves them out only when it saves a `text_config`.
  std::string_view sizes;
  /// The other keys that it obeys, with their defaults. They hold too for a file that --family
  /// assigns to it.
  std::string_view defaults;
  std::string_view own_defaults = "{}";  ///< Only for a file of this very type.
  /// Pairs such as "hidden_size=n_embd", of the usual key and its own.
  std::string_view spellings = {};
  /// Such pairs for the parts of a module's name. They are replaced in their order.
  std::string_view modules = {};

  bool has(Trait trait) const { return (traits & trait) != 0; }
};

/// Null for an unknown type.
const DecoderFamily* find_family(std::string_view type);
std::string family_names();

}  // namespace npusim::model_config
