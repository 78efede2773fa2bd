#pragma once

#include <map>

#include "driver/simulator.hpp"
#include "explore/sweep/axis.hpp"

namespace npusim {

/// Varied keys, each with its value in one design.
using VariedValues = std::vector<std::pair<VariedKey, std::string>>;

/// A sweep's workloads and scenarios, as each design changes them.
class VariedWorkloads {
 public:
  VariedWorkloads() = default;
  /// Reads all files. `first` is any design's, and a key that fits no workload is refused.
  VariedWorkloads(const SweepRequest& request, const std::vector<Config>& configs,
                  const VariedValues& first);

  int64_t count() const { return count_of(names_); }
  const std::string& name_of(size_t index) const { return names_[index]; }
  const std::vector<std::string>& files() const { return files_; }
  bool has_a_scenario() const { return !scenarios_.empty(); }
  /// These two are of the workload as it was read, before any varied option.
  const std::string& hash_of(size_t index) const;
  std::vector<Diagnostic> notices_of(size_t index) const;

  Application under(const VariedValues& values, size_t index) const;
  /// The scenarios, without their workloads.
  std::vector<Scenario> outlines_under(const VariedValues& values) const;
  /// Reads and keeps what these values need. Otherwise `under` reads it each time.
  void read_ahead(const VariedValues& values);

 private:
  void add_scenario(const std::string& name, const SweepRequest& request,
                    const std::vector<Config>& configs, const VariedValues& first);
  void check_fits(const VariedKey& key, bool has_a_model) const;
  Workload read(size_t index, const TypedOptions& options) const;
  Workload read_graph(size_t index, const TypedOptions& varied) const;

  std::vector<std::string> given_;  ///< The names as the user gave them.
  std::vector<std::string> names_;
  std::vector<std::string> files_;
  bool has_host_ = false;
  TypedOptions of_graphs_;
  // Each index is in one of these two.
  std::map<size_t, Workload> workloads_;
  std::map<size_t, ScenarioFile> scenarios_;
  /// Graphs read again for varied options, keyed by those options' text and the workload's index.
  std::map<std::pair<std::string, size_t>, Workload> reread_;
};

}  // namespace npusim
