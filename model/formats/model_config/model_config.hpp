#pragma once

#include "formats/read_options.hpp"
#include "workloads/workload.hpp"

namespace npusim {

/// Reads a language model's config.json, as Hugging Face's transformers saves it. The workload has
/// a `generation`. Its graph is the first decoding step, or the prompt's end if there is none.
Workload read_model_config(std::string_view text, const std::string& path,
                           const ReadOptions& options);

/// A language model's workload, rebuilt with the options that are set, such as the prompt's length.
Workload with_request(Workload model, const ReadOptions& options);

}  // namespace npusim
