#pragma once

#include <deque>

#include "fabric/cycle_ledger.hpp"
#include "fabric/run_context.hpp"
#include "machines/gpnpu/hardware/categories.hpp"
#include "machines/gpnpu/hardware/flow.hpp"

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

/// Owns the cycles in which the array issues nothing. They are DDR's while some unit is stuck on
/// DDR and none is moving data on the chip, and otherwise the OCM's.
class StallTracker {
 public:
  explicit StallTracker(const Clock& clock) : ledger(clock, Category::data_ocm) {}

  template <typename Wait>
  void on_ddr(Wait wait) {
    during(stuck_, wait);
  }
  template <typename Wait>
  void moving(Wait wait) {
    during(moving_, wait);
  }
  /// The array itself is stuck on DDR, whatever the other units do.
  template <typename Wait>
  void array_on_ddr(Wait wait) {
    during(array_stuck_, wait);
  }

  CycleLedger<Category, kCategories.size()> ledger;

 private:
  template <typename Wait>
  void during(int& count, Wait wait) {
    ++count;
    update();
    wait();
    --count;
    update();
  }

  void update() {
    const bool external = array_stuck_ > 0 || (stuck_ > 0 && moving_ == 0);
    if (external != external_)
      ledger.set_reason(external ? Category::data_external : Category::data_ocm);
    external_ = external;
  }

  int stuck_ = 0;
  int moving_ = 0;
  int array_stuck_ = 0;
  bool external_ = false;
};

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
        stalls(clock) {}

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

  sc_core::sc_event flows_changed;
  std::deque<Flow> flows;  ///< Of the running region.
  Flow weights;
  int64_t weights_start = 0;  ///< The running region's part of that flow.
  int64_t weights_end = 0;

  Bytes ddr_base;  ///< Where this core's part of DDR begins.
  StallTracker stalls;
};

}  // namespace npusim::gpnpu
