#pragma once

#include <functional>

#include "arguments.hpp"

namespace npusim::cli {

/// How a command writes what it found. Each is called only if its option was given.
struct Renderers {
  using Renderer = std::function<std::string()>;

  Renderer text;
  Renderer json;
  Renderer csv;
  Renderer output = nullptr;
  Renderer html = nullptr;
  Renderer timeline = nullptr;
  Renderer dram_trace = nullptr;
  Renderer dump_program = nullptr;
  // For Python: a run's single figures as JSON, which is quick, and a sweep's rows.
  Renderer figures = nullptr;
  Renderer rows = nullptr;
  // For Python: a fitted config as it would be written to a path, and the files that it rests on.
  std::function<std::string(const std::string&)> config_at = nullptr;
  std::vector<std::string> inputs = {};
};

std::vector<std::string> outputs_of(const Arguments& arguments);
/// `inputs`, and the files that the command line names.
std::vector<std::string> inputs_of(const Arguments& arguments, std::vector<std::string> inputs);
/// Refuses, before any work is done, outputs that could not be written or would overwrite an input.
void check_outputs(const Arguments& arguments, std::vector<std::string> inputs);
void write_asked_files(const Arguments& arguments, const Renderers& renderers);
/// Writes the files that were asked for, and the text unless one of them took standard output.
void write_outputs(const Arguments& arguments, const Renderers& renderers);

}  // namespace npusim::cli
