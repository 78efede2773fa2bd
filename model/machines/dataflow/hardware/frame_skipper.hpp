#pragma once

#include <deque>

#include "fabric/cycle_ledger.hpp"
#include "fabric/skipping/steady_loop.hpp"
#include "machines/dataflow/hardware/pipeline.hpp"

namespace npusim::dataflow {

using Ledger = CycleLedger<Category, kCategories.size()>;

/// Takes frames out of the middle of a long batch, once one context's pipeline runs steadily.
class FrameSkipper {
 public:
  /// `is_prefetching` says whether the next context's weights still take a share of the link.
  FrameSkipper(RunContext& run, const Pipeline& pipeline, Ledger& ledger,
               std::function<bool()> is_prefetching);

  /// Waits for the time of the skipped frames. Call this once the pipeline has run empty.
  void make_up();

 private:
  /// A set of stages connected by streams. A context may hold several, each with its own pace.
  struct Strand {
    std::vector<StreamStage*> stages;
    SteadyLoop loop;
    bool is_steady = false;
    Ledger::Totals owned_before{};  ///< When its present window began.
    Totals::Counts counts_before{};

    bool is_done() const;
    double frame_time() const { return loop.window_time().to_double() / real(loop.window()); }
    int64_t frames_to_spare() const;
  };

  void end_frame(Strand& strand, size_t stage);
  void restart();
  void skip_windows_of(const Strand& slowest);

  RunContext& run_;
  const Pipeline& pipeline_;
  Ledger& ledger_;
  std::function<bool()> is_prefetching_;
  std::deque<Strand> strands_;
  Cycles skipped_;
  Ledger::Totals skipped_owned_{};
};

}  // namespace npusim::dataflow
