// Each quantizer's `quantization_config`, brought into one form.
#pragma once

#include "formats/model_config/keys.hpp"
#include "formats/model_config/modules.hpp"
#include "graph/weight_format.hpp"

namespace npusim::model_config {

struct Scheme {
  struct Rule {
    ModuleSet modules;
    WeightFormat format = {};  ///< By default, not quantized.
  };

  /// The first that has a module decides. A module that none has is not quantized.
  std::vector<Rule> rules;
  std::optional<DataType> cache = std::nullopt;
  /// Whether a tied last product reads the table of embeddings however that is stored. Otherwise
  /// the quantizer may give it a copy of its own.
  bool keeps_ties = false;
  bool stacks_experts = false;  ///< A layer's experts are one module, `switch_mlp`.
  bool has_fp8 = false;
  bool has_fp4 = false;
};

/// Refuses a method that is not modelled.
Scheme read_scheme(const Keys& keys);

}  // namespace npusim::model_config
