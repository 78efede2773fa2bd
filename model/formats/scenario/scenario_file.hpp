#pragma once

#include <string_view>

#include "config/parameter.hpp"
#include "config/yaml_file.hpp"
#include "formats/read_options.hpp"
#include "workloads/scenario.hpp"

namespace npusim {

constexpr int kScenarioVersion = 1;

/// Whether this is a shipped scenario, or a YAML file with a scenario's keys.
bool names_a_scenario(const std::string& name);

/// Refuses any workload option. Each stream has its own, so one for the whole would be ambiguous.
void refuse_options_for_a_scenario(const std::string& name, const TypedOptions& options);

/// Reads a scenario, or a shipped one by its name, and all its workloads.
Scenario load_scenario(const std::string& name);
/// The same for bytes in memory. Messages begin with `path`, and other files are found beside it.
Scenario parse_scenario(std::string_view bytes, const std::string& path);

/// A stream's key that takes a number, such as `rate`. Null for any other, and for workload
/// options.
const Parameter* find_stream_parameter(std::string_view key);

/// Values that stand in place of a stream's own for one key. With none, the key is left out.
struct StreamChange {
  std::string stream;
  std::string key;
  std::vector<std::string> values;
};

/// Refuses values that no stream could have. The key is `cores`, or takes a number.
void check_values_of(const StreamChange& change);

/// A scenario that can be read again with changes. Those to streams that it lacks are passed over.
class ScenarioFile {
 public:
  explicit ScenarioFile(const std::string& name);

  const Scenario& as_written() const { return written_; }
  Scenario with(const std::vector<StreamChange>& changes) const;
  /// Without the streams' workloads, and so quick.
  Scenario outline_with(const std::vector<StreamChange>& changes) const;
  /// Keeps the workloads that the changes ask for, so that `with` need not read their files.
  void read_ahead(const std::vector<StreamChange>& changes);

 private:
  YamlNode root_with(const std::vector<StreamChange>& changes) const;

  std::string path_;
  YamlNode root_;
  Scenario written_;
  std::map<std::string, Workload> workloads_;
};

}  // namespace npusim
