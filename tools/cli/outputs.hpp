#pragma once

#include <functional>
#include <string>
#include <vector>

#include "arguments.hpp"
#include "base/containers.hpp"
#include "base/files.hpp"

namespace npusim::cli {

using Renderer = std::function<std::string()>;

/// Refuses, before any work is done, outputs that could not be written or would overwrite an input.
inline void check_outputs(const Arguments& arguments, std::vector<std::string> inputs) {
  std::vector<std::string> outputs;
  for (const std::string& path : {arguments.json, arguments.csv, arguments.output}) {
    if (!path.empty()) outputs.push_back(path);
  }
  append(inputs, {arguments.workload, arguments.report});
  npusim::check_outputs(outputs, inputs);
}

/// Writes the files that were asked for, and the text unless one of them took standard output.
inline void write_outputs(const Arguments& arguments, const Renderer& text, const Renderer& json,
                          const Renderer& csv) {
  std::vector<OutputFile> files;
  if (!arguments.json.empty()) files.push_back({arguments.json, json()});
  if (!arguments.csv.empty()) files.push_back({arguments.csv, csv()});
  const auto takes_standard_output = [](const OutputFile& file) {
    return file.path == "-" || file.path == "/dev/stdout";
  };
  if (!any_of(files, takes_standard_output)) files.push_back({"-", text()});
  write_files(files);
}

}  // namespace npusim::cli
