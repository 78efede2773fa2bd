#pragma once

#include <limits>

#include "fabric/memory/ddr_parameters.hpp"

namespace npusim {

/// Neighbouring bursts of one channel, which are offered to it in rising order.
struct BurstRun {
  static constexpr int64_t kOthers = -1;

  int64_t first = 0;
  int64_t count = 0;
  bool writes = false;
  int64_t since = 0;  ///< The clock from which it waits.
  int64_t request = kOthers;
  /// A short run over several banks is queued burst by burst, so that one which must wait for its
  /// row does not hold up the others.
  bool goes_singly = false;
};

/// The steady traffic of other masters on one channel. Their streams take turns. Each goes through
/// a buffer of its own in the upper half of the memory, and every second one writes.
class OtherMasters {
 public:
  explicit OtherMasters(const DdrParameters& ddr)
      : device_(*ddr.device),
        streams_(ddr.background_streams),
        bursts_(ceil_div(ddr.background_burst, device_.burst_bytes)),
        period_(ddr.background > 0 ? real(bursts_ * device_.burst_bytes * ddr.channels) /
                                         ddr.background / device_.period
                                   : 0),
        due_(period_ > 0 ? 0 : std::numeric_limits<int64_t>::max()) {}

  /// When the next request is made.
  int64_t due() const { return due_; }

  BurstRun next() {
    const int64_t stream = made_ % streams_;
    const int64_t half = device_.row.values * device_.banks() * device_.column.values / 2;
    // Buffers begin at unrelated banks and columns, as an allocator would leave them.
    constexpr double golden_section = 0.6180339887;
    const int64_t start =
        saturate(std::fmod(real(stream) * golden_section, 1) * real(half)) / bursts_;
    const BurstRun run{half + (start + made_ / streams_) * bursts_ % half, bursts_, stream % 2 == 1,
                       due()};
    pass(1);
    return run;
  }

  /// Counts as served the requests made during `clocks` in which the chip left the channel alone,
  /// except the last few, which may still be under way.
  void skip(int64_t clocks) {
    if (period_ > 0) pass(std::max<int64_t>(saturate(real(clocks) / period_) - 2 * streams_, 0));
  }

 private:
  void pass(int64_t requests) { due_ = saturate(real(made_ += requests) * period_); }
  const DramDevice& device_;
  int64_t streams_;
  int64_t bursts_;
  double period_;  ///< Clocks between requests, or 0 for none.
  int64_t due_;
  int64_t made_ = 0;
};

}  // namespace npusim
