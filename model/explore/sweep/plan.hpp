#pragma once

#include <map>

#include "driver/simulator.hpp"
#include "explore/sweep/rows.hpp"

namespace npusim {

constexpr int kSweepVersion = 1;

/// A sweep as a user states it, on the command line or in a file. Each text has its place.
struct SweepRequest {
  struct Text {
    std::string text;
    std::string place;
    std::string file = "";  ///< The file that holds the text. Relative paths start from there.
  };

  std::vector<std::string> configs;
  std::vector<std::string> workloads;
  std::vector<Text> overrides;  ///< KEY=VALUE
  TypedOptions reading;
  std::vector<Text> axes;  ///< KEY=A,B,C
  std::vector<Text> constraints;
  std::optional<Text> goal;  ///< "minimize area_mm2"
  std::vector<std::string> files;
  bool rewrite = false;
  bool sets_frame_rate = false;

  /// Gives power at this rate, and requires it.
  void set_frame_rate(const Text& fps);
};

/// Whether a YAML file is a sweep and not a config.
bool is_sweep_file(const std::string& path);
SweepRequest read_sweep_file(const std::string& path);

/// Keys that move together, and the values of each at every step.
struct Axis {
  std::vector<std::string> keys;
  std::vector<std::vector<std::string>> steps;
};

/// A workload option that a sweep can vary, such as `batch` or `prompt`. Null for any other key.
const Parameter* workload_parameter(std::string_view key);

/// Reads "a=1,2", "a+b=8..64:x2", "a=1..9:2" or "a+b=1+2,3+4". A key is a config's, or one that
/// `workload_parameter` knows.
Axis parse_axis(const SweepRequest::Text& stated, const Config& config);

/// A sweep's points: every combination of a config, a step of each axis and a workload, in that
/// order. A design is a point without its workload. The constructor reads all files.
class SweepPlan {
 public:
  explicit SweepPlan(const SweepRequest& request);

  int64_t points() const { return designs_ * workloads(); }
  int64_t workloads() const { return count_of(workloads_); }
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
  const std::string& workload_name(int64_t point) const { return names_[point % workloads()]; }
  /// Of the point's workload as it was read, before any varied option.
  std::vector<Diagnostic> notices_of(int64_t point) const;
  /// Applies the machine's workarounds, if the sweep asks for them.
  void rewrite_as_asked(Config& config, Application& application) const;

  /// A hash of the release and all inputs, which changes whenever a row could.
  std::string fingerprint() const;
  const std::vector<std::string>& files() const { return files_; }
  const std::vector<Diagnostic>& warnings() const { return warnings_; }

 private:
  void load_configs(const SweepRequest& request);
  void load_workloads(const SweepRequest& request);
  /// Fills `reread_`. `read` takes a workload's index and the varied options.
  void reread_graphs(const std::function<Workload(size_t, const TypedOptions&)>& read);
  /// The options that the varied keys of workloads stand for.
  TypedOptions varied_options(int64_t design) const;
  void add_scenario(const std::string& name, const SweepRequest& request);
  void pin_named_files();
  void for_each_varied_value(
      const std::function<void(const Parameter&, const std::string&)>& visit) const;

  std::vector<Config> configs_;
  std::vector<Axis> axes_;
  std::vector<Application> workloads_;
  std::vector<std::string> names_;
  /// Graphs read again for varied options, keyed by those options' text and the workload's index.
  std::map<std::pair<std::string, size_t>, Workload> reread_;
  std::vector<std::string> files_;
  std::vector<Diagnostic> warnings_;
  int64_t designs_ = 1;
  bool rewrite_;
};

}  // namespace npusim
