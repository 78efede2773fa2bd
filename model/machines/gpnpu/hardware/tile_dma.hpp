#pragma once

#include "fabric/run_context.hpp"
#include "machines/gpnpu/hardware/array_link.hpp"
#include "machines/gpnpu/hardware/stall_tracker.hpp"

namespace npusim::gpnpu {

/// Moves tiles between the OCM and the array's edge in one direction, one command at a time.
class TileDma : public sc_core::sc_module {
 public:
  CommandQueue commands;
  Counter finished;  ///< Commands.
  ArrayLink link;
  sc_core::sc_port<Counter> executed{"executed"};
  /// Held for a whole command, except while it waits for a stream.
  sc_core::sc_port<sc_core::sc_mutex_if> edge{"edge"};
  sc_core::sc_port<StreamTable> streams{"streams"};
  sc_core::sc_port<StallTracker> stalls{"stalls"};

  SC_HAS_PROCESS(TileDma);
  /// `direction` is at the OCM: a loader reads.
  TileDma(const sc_core::sc_module_name& name, RunContext& context, const Parameters& chip,
          Direction direction);

 private:
  void run();
  void move(const Transfer& transfer, const Command& command);

  Direction direction_;
  sc_core::sc_time latency_;
  Probe probe_;
};

}  // namespace npusim::gpnpu
