#pragma once

#include "formats/model_config/keys.hpp"
#include "workloads/generative/model.hpp"

namespace npusim::model_config {

/// A decoder's structure, and what the names of its modules depend on.
struct Decoder {
  LanguageModel model;  ///< With an entry in its decoder for each single layer.
  std::string type;
  std::optional<std::string> wrapper;  ///< The outer type, in a multimodal model.
};

/// `family` is the value of --family.
Decoder read_decoder(const Keys& root, const std::optional<std::string>& family,
                     std::vector<Diagnostic>& notices);

}  // namespace npusim::model_config
