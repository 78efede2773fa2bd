#pragma once

#include <deque>

#include "fabric/run_context.hpp"
#include "machines/gpnpu/hardware/flow.hpp"
#include "machines/gpnpu/hardware/stall_tracker.hpp"

namespace npusim::gpnpu {

/// One step of a region, for one unit.
struct Command {
  const Region* region = nullptr;
  int64_t step = 0;
  int64_t index = 0;  ///< Among all the core's steps.
  /// What the scoreboard must show before it starts.
  int64_t needs_loads = 0;
  int64_t needs_executed = 0;
  int64_t needs_stores = 0;
};

inline std::ostream& operator<<(std::ostream& out, const Command& command) {
  return out << "step " << command.index;
}

using CommandQueue = sc_core::sc_fifo<Command>;

inline size_t steps_of(const Program& program) {
  size_t steps = 0;
  for (const Region& region : program.regions) steps += steps_of(region);
  return steps;
}

/// What the units of one core share: the scoreboard, the running streams and the cycle count.
struct CoreState {
  CoreState(RunContext& context, const Parameters& chip, const Program& program)
      : context(context),
        chip(chip),
        program(program),
        watchdog(context.watchdog),
        clock(context.clock),
        loads("finished loads", watchdog),
        executed("executed steps", watchdog),
        stores("finished stores", watchdog),
        weights(program.weights, watchdog, flows_changed),
        stalls(clock, steps_of(program)) {}

  Flow* flow_of(const Transfer& transfer) {
    return transfer.stream == kNoStream ? nullptr : &flows[transfer.stream];
  }

  RunContext& context;
  const Parameters& chip;
  const Program& program;
  Watchdog& watchdog;
  Clock clock;

  Counter loads;
  Counter executed;
  Counter stores;
  /// Held by the loader or the storer for a whole command, except while it waits for DDR.
  sc_core::sc_mutex edge;

  sc_core::sc_event flows_changed;
  std::deque<Flow> flows;  ///< Of the running region.
  Flow weights;
  int64_t weights_start = 0;  ///< The running region's part of that flow.
  int64_t weights_end = 0;
  bool keeps_weights = false;  ///< A later slice of the running branch needs them again.

  Bytes ddr_base;  ///< Where this core's part of DDR begins.
  StallTracker stalls;
};

}  // namespace npusim::gpnpu
