#pragma once

#include <optional>
#include <string>
#include <vector>

namespace npusim::cli {

enum class Command { run, info, import, compare };

/// The command line as it was typed. Each command reads the fields that it has options for.
struct Arguments {
  Command command = Command::run;
  std::string config;
  std::string workload;
  std::string report;

  std::vector<std::string> overrides;
  std::optional<std::string> batch;
  std::vector<std::string> inputs;
  std::vector<std::string> dimensions;
  std::vector<std::string> end_nodes;
  std::vector<std::string> precisions;

  bool layers = false;
  bool show_config = false;
  std::string json;
  std::string csv;
  std::string output;
};

/// Nothing when the line asked for help or the version, which is then printed.
std::optional<Arguments> parse_arguments(int count, const char* const* words);

}  // namespace npusim::cli
