#pragma once

#include <deque>
#include <optional>

#include "machines/gpnpu/hardware/command.hpp"
#include "machines/gpnpu/hardware/flow.hpp"

namespace npusim::gpnpu {

/// The channel between a core's DMAs and the units on the array's side: the running streams, and
/// how far each end has come. The sequencer opens and closes them.
class StreamTable : public sc_core::sc_interface {
 public:
  /// A segment of the weights' flow that `sharers` cores share. Its `number` is the same on each.
  struct WeightPart {
    int64_t number = 0;
    int64_t end = 0;
    int64_t sharers = 1;
  };

  explicit StreamTable(Watchdog& watchdog) : watchdog_(watchdog) {}

  /// Starts to fetch the job's weights, from `first_weight` on. The job must outlive `end_job`.
  void begin_job(const CoreJob& job, int64_t first_weight);
  /// Replaces the running streams. The weights up to `weights_needed` are now as urgent as they.
  void open(const std::vector<Stream>& streams, int64_t weights_needed);
  /// Stops fetching weights, and waits for those under way. False if some lost ones are still
  /// missing.
  bool end_job();

  bool has_job() const { return job_ != nullptr; }
  const CoreJob& job() const { return *job_; }
  Flow& weights() { return *weights_; }
  /// Brings back the resident weights that another job overwrote.
  Flow& refill() { return *refill_; }
  /// Of the running region's weights, those that are yet to be asked for. Negative once the DMA
  /// fetches for later regions.
  int64_t urgent_weights() const { return weights_needed_ - weights_->asked(); }
  bool are_weights_ahead() const { return urgent_weights() <= 0; }
  /// The part that the next request for weights falls in.
  const WeightPart& weight_part();

  std::deque<Flow> flows;  ///< Of the running region.
  sc_core::sc_event changed;
  size_t running_region = 0;
  std::vector<Bytes> ddr_bytes;  ///< Moved while each region ran.
  Bytes moved;                   ///< To and from DDR, in all jobs so far, before any compression.

 private:
  Watchdog& watchdog_;
  const CoreJob* job_ = nullptr;
  Stream lost_weights_;
  std::optional<Flow> weights_;
  std::optional<Flow> refill_;
  int64_t weights_needed_ = 0;
  WeightPart part_;
};

}  // namespace npusim::gpnpu
