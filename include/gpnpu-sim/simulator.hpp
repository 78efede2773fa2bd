// Load a chip and a network, and get a result. These two headers are the whole public interface.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace gpnpu_sim {

/// Bad input. The message gives the file, the place and the cause.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A sound workload that this machine cannot run. The message says what to change.
class CannotRun : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Config {
  struct Data;
  std::shared_ptr<const Data> data;
};

struct Workload {
  struct Data;
  std::shared_ptr<const Data> data;
};

/// As the command's options of these names.
struct WorkloadOptions {
  std::int64_t batch = 0;  ///< 0 keeps the file's.
  std::vector<std::string> inputs = {};
  std::vector<std::string> dims = {};
  std::vector<std::string> end_nodes = {};
  std::vector<std::string> precisions = {};
  std::vector<std::string> start_nodes = {};
  std::vector<std::string> values = {};
  std::vector<std::string> kernels = {};
  std::int64_t max_selected = 0;  ///< 0 keeps the usual bounds.
  /// One value for any option, by its key in a scenario: {{"prompt", "2048"}}.
  std::map<std::string, std::string> others = {};
  std::vector<std::string> weights = {};
  std::int64_t frames = 0;  ///< 0 leaves it to the file.
};

/// A warning, which doubts a result, or a notice of what was assumed or ignored.
struct Diagnostic {
  bool is_warning = false;
  std::string kind;  ///< A stable name, such as "kernel-unused".
  std::string place;
  std::string operator_name;
  std::string message;
  std::string advice;
};

struct Result {
  std::int64_t cycles = 0;
  double latency_ms = 0;
  double fps = 0;
  double mac_utilization = 0;
  std::map<std::string, std::int64_t> breakdown = {};
  /// Every single number of the JSON, by its dotted key.
  std::map<std::string, double> figures = {};
  std::string json = "";
  std::string text = "";
  /// The run's and its workload's. The library prints none of them.
  std::vector<Diagnostic> diagnostics = {};
};

/// Each takes a path or a shipped name. `overrides` are KEY=VALUE, as for --set.
Config load_config(const std::string& name, const std::vector<std::string>& overrides = {});
Workload load_workload(const std::string& name, const WorkloadOptions& options = {});
/// What reading the workload assumed or ignored.
std::vector<Diagnostic> diagnostics_of(const Workload& workload);

/// It runs in a SystemC context of its own. Threads may call it at once, and take turns to
/// simulate. Do not call it from within a running simulation.
Result run(const Config& config, const Workload& workload);

std::string version();

}  // namespace gpnpu_sim
