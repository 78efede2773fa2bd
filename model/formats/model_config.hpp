#pragma once

#include "formats/read_options.hpp"
#include "graph/workload.hpp"

namespace npusim {

/// Reads a language model's config.json, as Hugging Face's transformers saves it. The workload has
/// a `generation`, and as its graph the first decoding step, or without one the prompt.
Workload read_model_config(std::string_view text, const std::string& path,
                           const ReadOptions& options);

/// Such a workload, with those of the options that are set.
Workload with_request(Workload model, const ReadOptions& options);

}  // namespace npusim
