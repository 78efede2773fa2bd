#pragma once

#include "api/simulator.hpp"
#include "arguments.hpp"

namespace npusim::cli {

/// Both explain swapped arguments. The workload's notices go to standard error.
Config config_of(const Arguments& arguments);
Workload workload_of(const Arguments& arguments);

/// The options that shaped the workload, as they could be typed again.
std::string workload_options(const Arguments& arguments);

}  // namespace npusim::cli
