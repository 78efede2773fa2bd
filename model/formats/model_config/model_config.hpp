#pragma once

#include "formats/read_options.hpp"
#include "workloads/workload.hpp"

namespace npusim {

/// Reads a config.json, as Hugging Face's transformers or LeRobot saves it. The workload has a
/// `generation`. Its graph is the first decoding step. If there is none, it is the prompt's end,
/// with all that comes before and after the prompt.
Workload read_model_config(std::string_view text, const std::string& path,
                           const ReadOptions& options);

/// A language model's workload, rebuilt with the options that are set, such as the prompt's length.
Workload with_request(Workload model, const ReadOptions& options);

}  // namespace npusim
