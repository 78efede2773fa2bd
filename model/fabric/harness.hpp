// The one way to simulate a chip. This header keeps SystemC out, which is slow to compile.
#pragma once

#include <functional>
#include <memory>
#include <variant>

#include "fabric/event_budget.hpp"
#include "fabric/memory/ddr_parameters.hpp"
#include "fabric/memory/pcie_parameters.hpp"
#include "results/recording.hpp"
#include "results/statistics.hpp"

namespace npusim {

class ChipModel;
class RunContext;

/// One job on one chip.
struct Simulation {
  Hertz clock;
  /// What lies behind the chip's socket, if it has one. Its statistics begin with "memory.".
  std::variant<std::monostate, DdrParameters, PcieParameters> memory;
  std::function<std::unique_ptr<ChipModel>(RunContext&)> build;
  /// About how many events the job takes if nothing is skipped, or 0 to forbid skipping.
  double events = 0;
};

/// Serves one run, which may take several simulations. Threads may each use a harness of their own.
class Harness {
 public:
  struct Options {
    bool records_timeline = false;
    /// Puts a protocol monitor on every approximately timed connection.
    bool checks_protocol = false;
    bool records_requests = false;
    /// Never skips work that repeats. Recording and checking imply it, as they must see all.
    bool simulates_in_full = false;
  };

  Harness() = default;
  explicit Harness(const Options& options) : options_(options) {}

  /// Builds the chip and its memory in a fresh SystemC context, and runs the job. Gives all that
  /// the modules declared, and "cycles", which is the kernel's clock when the job ends. Throws a
  /// SimulationError on a deadlock, and where the chip's categories do not add up to that clock.
  Statistics simulate(const Simulation& simulation) {
    return simulate(simulation, may_skip(),
                    options_.records_timeline ? &recording_.timeline : nullptr,
                    options_.records_requests ? &recording_.requests : nullptr);
  }
  /// As `simulate`, but left out of the timeline and the request log.
  Statistics simulate_aside(const Simulation& simulation) {
    return simulate(simulation, may_skip(), nullptr, nullptr);
  }
  /// A compiler's trial run. It always may skip, so that no option changes the chosen program.
  Statistics simulate_trial(const Simulation& simulation) {
    return simulate(simulation, true, nullptr, nullptr);
  }

  /// A harness for work that this one's recording and budget leave out.
  Harness aside() const {
    return Harness({false, options_.checks_protocol, false, options_.simulates_in_full});
  }

  bool records() const { return options_.records_timeline || options_.records_requests; }
  bool records_requests() const { return options_.records_requests; }
  bool may_skip() const {
    return !options_.simulates_in_full && !records() && !options_.checks_protocol;
  }
  EventBudget& budget() { return budget_; }
  /// Labels the steps of the next simulation in the timeline.
  void name_steps(std::vector<std::string> names) {
    recording_.timeline.step_names = std::move(names);
  }
  const Timeline& timeline() const { return recording_.timeline; }
  const RequestLog& requests() const { return recording_.requests; }
  Recording& recording() { return recording_; }
  /// Real time, for --profile. It never reaches a result.
  double seconds_simulating() const { return seconds_; }

 private:
  Statistics simulate(const Simulation& simulation, bool skips, Timeline* timeline,
                      RequestLog* requests);

  Options options_;
  EventBudget budget_;
  Recording recording_;
  double seconds_ = 0;
};

}  // namespace npusim
