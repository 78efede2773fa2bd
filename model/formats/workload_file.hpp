#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "formats/read_options.hpp"
#include "workloads/workload.hpp"

namespace npusim {

enum class WorkloadFormat { trace, onnx, tflite, scalesim, model_config };

/// By the file's extension.
std::optional<WorkloadFormat> workload_format_of(const std::string& path);

/// The file of a shipped workload or model, or the config.json in a folder. Otherwise `name` again.
std::string workload_path(const std::string& name);

/// Reads a .trace, an .onnx, a .tflite, a SCALE-Sim .csv or a language model's .json, or a shipped
/// workload by its name, and applies the options.
Workload load_workload(const std::string& name, const ReadOptions& options = {});

/// The same for bytes in memory. `path` names them in messages.
Workload parse_workload(std::string_view bytes, WorkloadFormat format, const std::string& path,
                        const ReadOptions& options = {});

/// For Workload::hash, after a change of the graph.
std::string hash_of(const Workload& workload);

}  // namespace npusim
