#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/log.hpp"
#include "formats/read_options.hpp"

namespace npusim::cli {

enum Status { done = 0, found_failure = 1, bad_input = 2, unrunnable = 3, internal_error = 70 };

struct LoadedWorkload;

/// The command line as it was typed. Each command reads the fields that it has options for.
struct Arguments {
  Status (*command)(const Arguments&) = nullptr;
  std::string config;
  std::string workload;
  std::string report;
  std::vector<std::string> files;
  std::vector<std::string> overrides;
  TypedOptions reading;
  /// Set by a caller that has read `workload` before.
  std::shared_ptr<const LoadedWorkload> loaded;
  /// The text of those `files` that a caller holds in memory, by their index.
  std::map<size_t, std::string> held_files;

  int verbose = 0;
  bool quiet = false;
  bool layers = false;
  bool operators = false;
  bool statistics = false;
  bool all = false;
  std::optional<std::string> explain;
  bool rewrite = false;
  bool full = false;
  bool profile = false;
  bool show_config = false;
  std::string json;
  std::string csv;
  std::string output;
  std::string html;
  std::string timeline;
  std::string dram_trace;
  std::string dram_trace_form = "ramulator";
  std::string dump_program;
  std::string mapping;
  std::string fps;
  bool sensitivity = false;
  bool uncertainty = false;

  std::vector<std::string> axes;
  std::vector<std::string> constraints;
  std::string minimize;
  std::string maximize;
  std::optional<std::string> budget;
  std::optional<std::string> seed;
  std::string shard;
  std::vector<std::string> shards;
  double timeout = 600;
  bool restart = false;

  std::optional<std::string> jobs;
  std::vector<std::string> fit;
  bool from_defaults = false;
  int folds = 5;
  int evaluations = 60;
  int members = 40;
  std::string noise;
  std::vector<std::string> central_for;
  std::vector<std::string> candidates;
  std::vector<int64_t> sizes;

  Verbosity verbosity() const {
    if (quiet) return Verbosity::errors;
    return verbose > 1 ? Verbosity::decisions
                       : (verbose > 0 ? Verbosity::phases : Verbosity::notices);
  }
};

/// Nothing when the line asked for help or the version, which is then printed.
std::optional<Arguments> parse_arguments(int count, const char* const* words);

/// Each long option of a command, without its dashes, and whether it takes a value.
std::map<std::string, bool> options_of(std::string_view command);

}  // namespace npusim::cli
