#pragma once

#include <map>

#include "explore/candidate.hpp"
#include "explore/sweep/varied_workloads.hpp"

namespace npusim {

/// A sweep's points: every combination of a config, a step of each axis and a workload, in that
/// order. A design is a point without its workload. The constructor reads all files.
class SweepPlan {
 public:
  explicit SweepPlan(const SweepRequest& request);

  int64_t points() const { return designs_ * workloads(); }
  int64_t designs() const { return designs_; }
  int64_t workloads() const { return workloads_.count(); }
  /// Whether the budget is less than the designs, so that a search chooses among them.
  bool is_a_search() const { return budget_ < designs_; }
  int64_t designs_to_run() const { return std::min(budget_, designs_); }
  int64_t points_to_run() const { return designs_to_run() * workloads(); }
  int64_t seed() const { return seed_; }
  const std::vector<Config>& configs() const { return configs_; }
  const std::vector<Axis>& axes() const { return axes_; }
  std::vector<std::string> keys() const;
  SweepLayout layout() const;
  /// The varied values that have a unit, under their extra columns.
  std::map<std::string, double> plain_numbers_of(int64_t design) const;
  /// The design's value for each of `keys()`.
  std::vector<std::string> values_of(int64_t design) const;
  const Config& base_of(int64_t design) const {
    return configs_[design / (designs_ / count_of(configs_))];
  }
  /// Refuses values that do not fit together.
  Config config_of(int64_t design) const;
  Application workload_of(int64_t point) const;
  /// The design's scenarios without their workloads, which is quick.
  std::vector<Scenario> outlines_of(int64_t design) const;
  Candidate candidate_of(int64_t design, std::string name) const;
  const std::string& workload_name(int64_t point) const {
    return workloads_.name_of(point % workloads());
  }
  /// Of the point's workload as it was read, before any varied option.
  std::vector<Diagnostic> notices_of(int64_t point) const {
    return workloads_.notices_of(point % workloads());
  }
  /// Applies the machine's workarounds, if the sweep asks for them.
  void rewrite_as_asked(Config& config, Application& application) const;

  /// A hash of the release and all inputs, which changes whenever a row could.
  std::string fingerprint() const;
  const std::vector<std::string>& files() const { return files_; }
  const std::vector<Diagnostic>& warnings() const { return warnings_; }

 private:
  void load_configs(const SweepRequest& request);
  VariedValues varied_values_of(int64_t design) const;
  void read_ahead();
  void pin_named_files();
  void for_each_varied_value(
      const std::function<void(const Parameter&, const std::string&)>& visit) const;

  std::vector<Config> configs_;
  std::vector<Axis> axes_;
  VariedWorkloads workloads_;
  std::vector<std::string> files_;
  std::vector<Diagnostic> warnings_;
  int64_t designs_ = 1;
  int64_t budget_ = std::numeric_limits<int64_t>::max();
  int64_t seed_ = 1;
  std::string question_;  ///< All else that decides which designs a search runs.
  bool rewrite_;
};

}  // namespace npusim
