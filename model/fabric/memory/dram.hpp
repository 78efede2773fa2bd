#pragma once

#include <deque>

#include "fabric/memory/dram_controller.hpp"
#include "fabric/memory/external_memory.hpp"

namespace npusim {

/// External memory with banks, rows and refresh, as a TLM-2.0 target. Reads are answered in their
/// order, and so are writes.
class Dram : public ExternalMemory {
 public:
  SC_HAS_PROCESS(Dram);
  Dram(const sc_core::sc_module_name& name, RunContext& context, DdrParameters parameters);

 private:
  struct Open {
    Request request;
    sc_core::sc_time arrival;
    int64_t bursts = 0;  ///< Bursts not yet answered.
    int64_t answered_at = 0;
  };
  /// One direction's requests. Reads have the even numbers, and writes the odd ones.
  struct Lane {
    Probe probe;
    std::deque<Open> open = {};
    int64_t finished = 0;
    int64_t bursts = 0;
    sc_core::sc_time busy = {};
    sc_core::sc_time finished_at = {};
  };

  void serve(const Request& request, const sc_core::sc_time& arrival) override;
  sc_core::sc_time busy(Direction direction) const override {
    return lanes_[static_cast<size_t>(direction)].busy;
  }
  sc_core::sc_time time_of_bursts(int64_t bursts) const {
    return time_of(ratio(bursts * parameters_.device->burst_clocks, parameters_.channels));
  }
  void schedule();
  void finish_answered(Lane& lane);
  sc_core::sc_time time_of(double clocks) const {
    return clock_.of_seconds(clocks * parameters_.device->period);
  }

  DdrParameters parameters_;
  DramController controller_;
  std::array<Lane, 2> lanes_;
  sc_core::sc_event due_;
  int64_t due_at_ = 0;
};

}  // namespace npusim
