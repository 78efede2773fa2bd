#pragma once

#include "machines/gpnpu/hardware/core_state.hpp"

namespace npusim::gpnpu {

/// Unrolls each region's loops into commands for the loader, the array and the storer, with the
/// dependencies that their buffers need. A region starts when the one before has stored everything.
class Sequencer : public sc_core::sc_module {
 public:
  sc_core::sc_fifo_out<Command> to_loader{"to_loader"};
  sc_core::sc_fifo_out<Command> to_array{"to_array"};
  sc_core::sc_fifo_out<Command> to_storer{"to_storer"};

  SC_HAS_PROCESS(Sequencer);
  Sequencer(const sc_core::sc_module_name& name, CoreState& core);

  /// Runs the program once more, in DDR from `base` on.
  void start(Bytes base);
  /// Of the steps of its first job.
  double share_done() const;
  Counter& finished_jobs() { return finished_; }
  Cycles finished_at() const { return finished_at_; }
  /// Up to the end of its last job.
  const std::vector<Owned>& steps() const { return owned_; }

 private:
  void serve();
  void run();
  void run_branch(size_t first, size_t end);
  void run_region(size_t index);
  void open_streams(const Region& region);
  void dispatch(const Region& region);
  void drain();

  CoreState& core_;
  Probe probe_ = core_.context.probe(name());
  int64_t loads_ = 0;
  int64_t steps_ = 0;
  int64_t stores_ = 0;
  std::vector<size_t> first_steps_;  ///< Of each region.
  std::vector<Owned> owned_;
  Counter started_{"started jobs", core_.watchdog};
  Counter finished_{"finished jobs", core_.watchdog};
  Cycles finished_at_;
};

}  // namespace npusim::gpnpu
