#pragma once

#include "machines/gpnpu/hardware/link_dma.hpp"
#include "machines/gpnpu/hardware/loop_skipper.hpp"
#include "machines/gpnpu/hardware/region_memo.hpp"
#include "machines/gpnpu/hardware/skip_cache.hpp"
#include "machines/gpnpu/hardware/stall_tracker.hpp"

namespace npusim::gpnpu {

/// Runs a core's jobs. It unrolls each region's loops into commands for the loader, the array and
/// the storer, with the dependencies that their buffers need. A region starts when the one before
/// has stored everything.
class Sequencer : public sc_core::sc_module {
 public:
  /// How the last job ended.
  struct Outcome {
    Bookmark reached;
    bool has_lost_weights_back = true;
    Cycles at;
    std::vector<Owned> ledger;  ///< The core's, up to then.
  };

  sc_core::sc_fifo_out<Command> to_loader{"to_loader"};
  sc_core::sc_fifo_out<Command> to_array{"to_array"};
  sc_core::sc_fifo_out<Command> to_storer{"to_storer"};
  sc_core::sc_port<Counter> executed{"executed"};
  sc_core::sc_port<Counter> stored{"stored"};
  sc_core::sc_port<StreamTable> streams{"streams"};
  sc_core::sc_port<StallTracker> stalls{"stalls"};
  sc_core::sc_port<Teamwork, 1, sc_core::SC_ZERO_OR_MORE_BOUND> team{"team"};
  sc_core::sc_port<LoopSkipper> skipper{"skipper"};

  SC_HAS_PROCESS(Sequencer);
  Sequencer(const sc_core::sc_module_name& name, RunContext& context, const Parameters& chip,
            int64_t core);

  /// Starts a job. The sequencer must have no other, and `on_end` must not wait.
  void submit(CoreJob job, std::function<void()> on_end);
  /// The first place where the job can still stop.
  Bookmark next_stop() const { return job_.program->after(at_); }
  /// Ends the job at `place`, and saves to DDR the tensors that it still needs. A team's cores must
  /// all be given the same place.
  void stop_at(Bookmark place) { stop_ = place; }

  const Outcome& outcome() const { return outcome_; }

 private:
  void serve();
  void run_job();
  void begin_job();
  size_t run_or_skip_regions();
  void pass_over(const Region& region);
  void run_branch(size_t first, size_t end);
  void run_region(size_t index, bool keeps_weights);
  int64_t run_steps(size_t index, int64_t first_weight, bool keeps_weights);
  void dispatch(const Region& region, int64_t step, int64_t first_weight, bool keeps_weights);
  void drain();
  void move_carried_tensors(Direction direction, size_t region);
  void signal();
  void wait_for_team();

  RunContext& context_;
  int64_t core_;
  bool is_only_core_;
  Cycles launch_;
  Bytes ocm_;
  Probe probe_;
  Counter submitted_;
  CoreJob job_;
  std::function<void()> on_end_;
  Outcome outcome_;
  Bookmark at_;  ///< The start of what it is running.
  Bookmark stop_;
  std::vector<size_t> first_steps_;  ///< Of each region, in the ledger.
  int64_t weights_end_ = 0;          ///< Where the running region's weights end in their flow.
  bool has_signalled_ = false;       ///< It has signalled, and not yet waited for the team.
  int64_t loads_ = 0;
  int64_t steps_ = 0;
  int64_t stores_ = 0;
  std::optional<SkipCache> skip_cache_;
  std::optional<RegionMemo> memo_;
};

}  // namespace npusim::gpnpu
