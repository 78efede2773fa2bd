#pragma once

#include <string_view>

#include "workloads/generative/model.hpp"

namespace npusim::model_config {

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
  LanguageModel::Unmasked unmasked = LanguageModel::Unmasked::none;
};

/// An unknown type has a decoder of that same type, whose tying is the default.
Wrapper wrapper_of(std::string_view type);

}  // namespace npusim::model_config
