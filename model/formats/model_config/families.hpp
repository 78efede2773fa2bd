// What transformers knows of a `model_type` beyond the keys in the file.
#pragma once

#include <string>
#include <string_view>

namespace npusim::model_config {

/// Which layers have the sliding window, where the file has no `layer_types`.
enum class Windows { none, all, from_max_window_layers, by_pattern };

/// The defaults are JSON objects.
struct DecoderFamily {
  std::string_view name;
  Windows windows;
  std::string_view defaults;  ///< Also for a file that --family assigns to it.
  /// Only for a file of this very type.
  std::string_view own_defaults;
  /// The main sizes, which transformers leaves out only when it saves a `text_config`.
  std::string_view nested_defaults;
};

/// Null for an unknown type.
const DecoderFamily* find_family(std::string_view type);
std::string family_names();

/// A multimodal model, whose decoder is under `text_config`. It owns the last product, so its own
/// `tie_word_embeddings` counts.
struct Wrapper {
  enum class Tying {
    tied_by_default,
    untied_by_default,
    inner_by_default,  ///< Without the outer key, the decoder's decides.
    either,            ///< Tied if either key says so.
    never
  };

  std::string_view type;
  std::string_view decoder_type;  ///< Where `text_config` names none.
  Tying tying;
  std::string_view decoder_defaults = "{}";  ///< These go before the family's.
};

/// An unknown type has a decoder of that same type, whose tying is the default.
Wrapper wrapper_of(std::string_view type);

}  // namespace npusim::model_config
