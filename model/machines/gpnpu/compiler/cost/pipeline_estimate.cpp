#include "machines/gpnpu/compiler/cost/pipeline_estimate.hpp"

#include "machines/gpnpu/compiler/cost/thresholds.hpp"

namespace npusim::gpnpu {
namespace {

using thresholds::kPlayedChunks;
using thresholds::kPlayedTiles;

/// The hardware's dependencies, for a few steps, with each command as one transfer.
class Playthrough {
 public:
  Playthrough(const TileRun& run, int64_t tiles, Buffering buffering, double latency)
      : buffering_(buffering), latency_(latency) {
    const int64_t chunks = std::min(run.chunks, kPlayedChunks);
    for (int64_t tile = 0; tile < tiles; ++tile) {
      for (int64_t chunk = 0; chunk < chunks; ++chunk)
        steps_[count_++] = {run.load.at(chunk, chunks), run.execute.at(chunk, chunks),
                            run.store.at(chunk, chunks)};
    }
  }

  double cycles() && {
    while (stored_ < count_) {
      execute_what_can();
      while (stored_ < executed_ && steps_[stored_].store == 0) ++stored_;
      if (loaded_ < count_ && steps_[loaded_].load == 0) {
        steps_[loaded_++].loaded_at = loader_free_;
        continue;
      }
      // The edge serves whichever of the two asks first.
      const int64_t frees_buffer = loaded_ - buffering_.loads;
      const double load_at =
          loaded_ == count_ || frees_buffer >= executed_
              ? HUGE_VAL
              : std::max(loader_free_, frees_buffer < 0 ? 0 : steps_[frees_buffer].executed_at);
      const double store_at =
          stored_ < executed_ ? std::max(storer_free_, steps_[stored_].executed_at) : HUGE_VAL;
      if (buffering_.stores_lead ? load_at < store_at : load_at <= store_at && load_at < HUGE_VAL) {
        loader_free_ = steps_[loaded_].loaded_at = cross_edge(load_at, steps_[loaded_].load);
        ++loaded_;
      } else if (store_at < HUGE_VAL) {
        storer_free_ = store_ends_[stores_done_++] = cross_edge(store_at, steps_[stored_++].store);
      }
    }
    return std::max(array_free_, storer_free_);
  }

 private:
  struct Step {
    double load;
    double execute;
    double store;
    double loaded_at = 0;
    double executed_at = 0;
  };

  double cross_edge(double asked_at, double cycles) {
    return edge_free_ = std::max(edge_free_, asked_at + latency_) + cycles;
  }

  void execute_what_can() {
    for (; executed_ < loaded_; ++executed_) {
      Step& step = steps_[executed_];
      const int64_t frees_buffer = step.store > 0 ? stores_begun_ - buffering_.stores : -1;
      if (frees_buffer >= stores_done_) return;
      array_free_ = step.executed_at =
          std::max(
              {array_free_, step.loaded_at, frees_buffer < 0 ? 0 : store_ends_[frees_buffer]}) +
          step.execute;
      stores_begun_ += step.store > 0 ? 1 : 0;
    }
  }

  Buffering buffering_;
  double latency_;
  std::array<Step, kPlayedChunks * kPlayedTiles> steps_;
  std::array<double, kPlayedChunks * kPlayedTiles> store_ends_;
  int64_t count_ = 0;
  int64_t loaded_ = 0;
  int64_t executed_ = 0;
  int64_t stored_ = 0;
  int64_t stores_begun_ = 0;
  int64_t stores_done_ = 0;
  double loader_free_ = 0;
  double array_free_ = 0;
  double storer_free_ = 0;
  double edge_free_ = 0;
};

/// Of a chunk that is neither a tile's first nor its last.
double inner_chunk_cycles(const TileRun& run, Buffering buffering, double latency) {
  const auto with_latency = [&](double cycles) { return cycles > 0 ? cycles + latency : 0; };
  const double load = run.load[Cadence::every_chunk];
  const double execute = run.execute[Cadence::every_chunk];
  const double store = run.store[Cadence::every_chunk];
  if (buffering.loads == 1 && buffering.stores == 1) return execute + with_latency(load + store);
  return std::max({execute, load + store, with_latency(load) + (buffering.loads == 1 ? execute : 0),
                   with_latency(store) + (buffering.stores == 1 ? execute : 0)});
}

}  // namespace

double pipeline_cycles(const TileRun& run, Buffering buffering, double port_latency) {
  const auto played = [&](int64_t tiles) {
    return Playthrough(run, tiles, buffering, port_latency).cycles();
  };
  double cycles = played(std::min(run.tiles, kPlayedTiles));
  const double skipped_chunks = real(std::max<int64_t>(run.chunks - kPlayedChunks, 0));
  const double inner = skipped_chunks * inner_chunk_cycles(run, buffering, port_latency);
  if (run.tiles > kPlayedTiles)
    cycles += real(run.tiles - kPlayedTiles) * (cycles - played(kPlayedTiles - 2)) / 2;
  return std::max({cycles + real(run.tiles) * inner, run.executing(), run.moving()});
}

}  // namespace npusim::gpnpu
