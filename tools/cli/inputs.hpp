#pragma once

#include "arguments.hpp"
#include "driver/checking.hpp"
#include "driver/simulator.hpp"
#include "explore/workers.hpp"

namespace npusim::cli {

/// A workload or a scenario, read once for any machine.
struct LoadedWorkload {
  Application application;
  /// Set if only a machine with a host can take the workload: the error for any other machine.
  std::exception_ptr needs_a_host = nullptr;
};
LoadedWorkload load_for_any_machine(const Arguments& arguments);
bool is_a_scenario(const Arguments& arguments);
Scenario scenario_of(const Arguments& arguments);

/// `config_of` and `workload_of` take shipped names, and explain swapped arguments. The workload's
/// notices go to standard error.
Config config_of(const Arguments& arguments);
Workload workload_of(const Arguments& arguments, bool has_host = false);
/// The workload for this machine, after --rewrite.
Rewritten as_asked(const Arguments& arguments, const Config& config);
/// Refuses --fps for a machine that has no power.
void check_frame_rate(const Arguments& arguments, const Config& config);

bool names_a_config(const std::string& name);
WorkerOptions workers_of(const Arguments& arguments);

}  // namespace npusim::cli
