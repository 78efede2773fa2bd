#pragma once

#include <string>
#include <variant>
#include <vector>

#include "config/config.hpp"
#include "formats/scenario/scenario_file.hpp"
#include "formats/workload_file.hpp"
#include "machines/machine.hpp"
#include "results/result.hpp"

// The public entry: load_config, load_workload, then run. All refuse by the errors in
// core/errors.hpp.
namespace npusim {

const std::vector<const Machine*>& all_machines();
const Machine& machine_named(std::string_view kind);
const Machine& machine_of(const Config& config);

/// `overrides` are KEY=VALUE, as for --set.
Config load_config(const std::string& path, const std::vector<std::string>& overrides = {});
/// A machine's defaults.
Config default_config(const std::string& kind, const std::vector<std::string>& overrides = {});
Config with_overrides(Config config, const std::vector<std::string>& overrides);

/// The config with the values from the files that it names, as a run sees it.
Config resolved(const Config& config);
/// Why the chip can be simulated but not built, if its machine can tell.
std::optional<Diagnostic> why_infeasible(const Config& config);

/// What reading assumed or ignored, each at its workload's name or its stream's.
std::vector<Diagnostic> notices_of(const Workload& workload);
std::vector<Diagnostic> notices_of(const Scenario& scenario);

/// The `run` functions may be called from several threads at once.
Result run(const Config& config, const Workload& workload);
/// The harness serves this one run, and afterwards holds its timeline.
Result run(const Config& config, const Workload& workload, Harness& harness);
/// Refuses with InputError a machine whose compiler takes no mapping and prints no program.
void check_is_steerable(const Config& config);
/// The steering's nodes are those of the `planned` workload. Its answers are filled in, as far as
/// the machine has any.
Result run(const Config& config, const Workload& workload, Harness& harness, Steering& steering);
/// Where `run` would refuse a chip that misses power.fps, this gives its result with a shortfall.
Result run_at_any_rate(const Config& config, const Workload& workload, Harness& harness);

/// Refuses with CannotRun a machine that has no scheduler.
void check_runs_scenarios(const Config& config);
/// A scenario that overloads the chip gives a result, not an error.
Result run(const Config& config, const Scenario& scenario, Harness& harness);

/// What sweeps and studies run on a chip.
using Application = std::variant<Workload, Scenario>;
Result run_at_any_rate(const Config& config, const Application& application, Harness& harness);

}  // namespace npusim
