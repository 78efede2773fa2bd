#pragma once

#include "fabric/cycle_ledger.hpp"
#include "fabric/skipping/steady_loop.hpp"
#include "machines/dataflow/hardware/pipeline.hpp"

namespace npusim::dataflow {

using Ledger = CycleLedger<Category, kCategories.size()>;

/// Takes frames out of the middle of a long batch, once one context's pipeline runs steadily.
class FrameSkipper {
 public:
  /// `is_prefetching` says whether the next context's weights still take a share of the link.
  FrameSkipper(RunContext& run, const Pipeline& pipeline, Ledger& ledger, int64_t frames,
               std::function<bool()> is_prefetching);

  /// Lets the time of those frames pass. Call it once the pipeline has run empty.
  void make_up();

 private:
  void end_frame(size_t stage);
  void skip_windows();

  RunContext& run_;
  const Pipeline& pipeline_;
  Ledger& ledger_;
  int64_t frames_;
  std::function<bool()> is_prefetching_;
  SteadyLoop loop_;
  Ledger::Totals owned_before_{};  ///< When the present window began.
  Totals::Counts counts_before_;
  Cycles skipped_;
  Ledger::Totals skipped_owned_{};
};

}  // namespace npusim::dataflow
