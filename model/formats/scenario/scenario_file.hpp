#pragma once

#include <string_view>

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

}  // namespace npusim
