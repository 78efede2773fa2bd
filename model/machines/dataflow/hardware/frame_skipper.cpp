#include "machines/dataflow/hardware/frame_skipper.hpp"

namespace npusim::dataflow {

FrameSkipper::FrameSkipper(RunContext& run, const Pipeline& pipeline, Ledger& ledger,
                           int64_t frames, std::function<bool()> is_prefetching)
    : run_(run),
      pipeline_(pipeline),
      ledger_(ledger),
      frames_(frames),
      is_prefetching_(std::move(is_prefetching)),
      loop_(pipeline.stages().size(), 1) {
  for (size_t i = 0; run.may_skip && i < pipeline.stages().size(); ++i)
    pipeline.stages()[i]->on_frame = [this, i] { end_frame(i); };
}

void FrameSkipper::end_frame(size_t stage) {
  if (!skipped_.zero()) return;
  const SteadyLoop::Finding finding = loop_.end_turn(stage);
  if (finding == SteadyLoop::Finding::none) return;
  if (is_prefetching_()) {
    loop_.restart();
  } else if (finding == SteadyLoop::Finding::steady) {
    skip_windows();
  }
  owned_before_ = ledger_.totals();
  counts_before_ = run_.totals.read();
}

void FrameSkipper::skip_windows() {
  int64_t begun = 0;
  for (const StreamStage* stage : pipeline_.stages())
    begun = std::max(begun, stage->frames_begun());
  const int64_t windows = (frames_ - begun - 1) / loop_.window();
  if (windows <= 0) return;
  const int64_t frames = windows * loop_.window();
  for (StreamStage* stage : pipeline_.stages()) stage->skip(frames);
  skipped_ = Cycles(ceil_to_int(run_.clock.fractional_cycles(loop_.window_time()) * real(windows)));
  skipped_owned_ = in_proportion(ledger_.totals() - owned_before_, skipped_);
  run_.totals.add(run_.totals.read()
                      .since(counts_before_)
                      .memory_repeated(windows, pipeline_.frame_bytes(Direction::read) * frames,
                                       pipeline_.frame_bytes(Direction::write) * frames));
}

void FrameSkipper::make_up() {
  if (skipped_.zero()) return;
  sc_core::wait(ledger_.book(skipped_owned_));
  run_.skipped += skipped_;
}

}  // namespace npusim::dataflow
