#pragma once

#include "api/simulator.hpp"
#include "arguments.hpp"
#include "studies/workers.hpp"

namespace npusim::cli {

/// Both take shipped names, and explain swapped arguments. The workload's notices go to standard
/// error.
Config config_of(const Arguments& arguments);
Workload workload_of(const Arguments& arguments);

bool names_a_config(const std::string& name);
/// Those of --set and --fps.
std::vector<std::string> overrides_of(const Arguments& arguments);
WorkerOptions workers_of(const Arguments& arguments);

}  // namespace npusim::cli
