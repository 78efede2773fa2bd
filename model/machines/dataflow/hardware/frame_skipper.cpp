#include "machines/dataflow/hardware/frame_skipper.hpp"

#include <set>

namespace npusim::dataflow {

FrameSkipper::FrameSkipper(RunContext& run, const Pipeline& pipeline, Ledger& ledger,
                           std::function<bool()> is_prefetching)
    : run_(run), pipeline_(pipeline), ledger_(ledger), is_prefetching_(std::move(is_prefetching)) {
  if (!run.may_skip) return;
  std::set<StreamStage*> seen;
  for (StreamStage* first : pipeline.stages()) {
    if (!seen.insert(first).second) continue;
    std::vector<StreamStage*> stages{first};
    for (size_t i = 0; i < stages.size(); ++i) {
      for (StreamStage* neighbour : stages[i]->neighbours()) {
        if (seen.insert(neighbour).second) stages.push_back(neighbour);
      }
    }
    Strand& strand = strands_.emplace_back(Strand{stages, SteadyLoop(stages.size(), 1)});
    for (size_t i = 0; i < stages.size(); ++i)
      stages[i]->on_frame = [this, &strand, i] { end_frame(strand, i); };
  }
}

bool FrameSkipper::Strand::is_done() const {
  return all_of(stages, [](const StreamStage* stage) { return stage->done(); });
}

int64_t FrameSkipper::Strand::frames_to_spare() const {
  int64_t frames = std::numeric_limits<int64_t>::max();
  for (const StreamStage* stage : stages) frames = std::min(frames, stage->frames_not_begun() - 1);
  return frames;
}

void FrameSkipper::end_frame(Strand& strand, size_t stage) {
  const SteadyLoop::Finding finding = strand.loop.end_turn(stage);
  // The other strands have the link to themselves from now on.
  if (strand.is_done()) return restart();
  if (finding == SteadyLoop::Finding::none) return;
  strand.is_steady = finding == SteadyLoop::Finding::steady;
  const auto allows_a_skip = [&](const Strand& other) {
    return other.is_done() || (other.is_steady && other.frame_time() <= strand.frame_time());
  };
  if (is_prefetching_()) {
    restart();
  } else if (all_of(strands_, allows_a_skip)) {
    skip_windows_of(strand);
  }
  strand.owned_before = ledger_.totals();
  strand.counts_before = run_.totals.read();
}

void FrameSkipper::restart() {
  for (Strand& strand : strands_) {
    strand.loop.restart();
    strand.is_steady = false;
  }
}

/// Skips whole windows of the slowest strand, as many as every strand has frames for. The other
/// strands skip the frames that they would finish in the same time.
void FrameSkipper::skip_windows_of(const Strand& slowest) {
  const double window_time = slowest.loop.window_time().to_double();
  int64_t windows = slowest.frames_to_spare() / slowest.loop.window();
  for (const Strand& strand : strands_) {
    if (&strand != &slowest && !strand.is_done())
      windows = std::min(
          windows, saturate(real(strand.frames_to_spare()) * strand.frame_time() / window_time));
  }
  if (windows <= 0) return;

  Bytes read;
  Bytes written;
  for (const Strand& strand : strands_) {
    if (strand.is_done()) continue;
    const int64_t frames = std::llround(real(windows) * window_time / strand.frame_time());
    for (StreamStage* stage : strand.stages) stage->skip(frames);
    read += pipeline_.frame_bytes(Direction::read, strand.stages) * frames;
    written += pipeline_.frame_bytes(Direction::write, strand.stages) * frames;
  }
  run_.totals.add(
      run_.totals.read().since(slowest.counts_before).memory_repeated(windows, read, written));
  const Cycles cycles(
      ceil_to_int(run_.clock.fractional_cycles(slowest.loop.window_time()) * real(windows)));
  const Ledger::Totals owned = in_proportion(ledger_.totals() - slowest.owned_before, cycles);
  for (size_t i = 0; i < owned.size(); ++i) skipped_owned_[i] += owned[i];
  skipped_ += cycles;
}

void FrameSkipper::make_up() {
  if (skipped_.zero()) return;
  sc_core::wait(ledger_.book(skipped_owned_));
  run_.skipped += skipped_;
}

}  // namespace npusim::dataflow
