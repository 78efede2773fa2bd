#pragma once

#include <map>
#include <set>

#include "results/table.hpp"

namespace npusim {

/// What a run's JSON file holds, as far as `diff` needs it. Any release may have written it.
struct StoredRun {
  /// An operator, or a layer with the names of its operators.
  struct Part {
    std::string name;
    std::string type;
    int64_t cycles = 0;
    std::vector<std::string> operators = {};
  };

  std::string path;
  std::string machine;
  std::string kind;
  std::string workload;
  std::string hash;
  double clock_hz = 0;
  /// Every single number outside the config, by its dotted key, in the file's order.
  std::vector<std::pair<std::string, double>> figures;
  std::map<std::string, Value> config;
  std::set<std::string> derived;  ///< The keys that were `auto`.
  /// Empty in files of release 0.1.0, and for machines whose layers all work at once.
  std::vector<Part> operators;
  std::vector<Part> layers;

  std::optional<double> figure(std::string_view key) const;
};

/// Refuses anything but the JSON of one run.
StoredRun read_stored_run(const std::string& path);
StoredRun parse_stored_run(const std::string& text, const std::string& path);

}  // namespace npusim
