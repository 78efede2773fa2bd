#pragma once

#include <optional>
#include <string>
#include <vector>

#include "workloads/workload.hpp"

namespace npusim {

/// Networks that share one chip, each run again and again. A job is one run of a stream's workload.
/// Times are in seconds.
struct Scenario {
  /// Which waiting job goes first. Of equal ones, that which has waited longest.
  enum class Policy { priority, deadline, arrival };

  struct Stream {
    std::string name;
    std::string place;  ///< Where the scenario file defines it.
    Workload workload;
    /// The stream that this one follows: each of its jobs releases `count` of this one's as it
    /// ends. If unset, `count` jobs arrive together `rate` times a second, and each begins a chain.
    std::optional<size_t> after;
    double rate = 0;  ///< With `after`, the rate of the chain's first stream.
    int64_t count = 1;
    int64_t jobs_a_period = 1;   ///< Its count, times those of the streams before it.
    double phase = 0;            ///< Of its arrivals, within their period.
    double deadline = 0;         ///< From the arrival that began the chain.
    int64_t priority = 0;        ///< A higher one goes first.
    std::vector<int64_t> cores;  ///< The cores that may run it. Empty for all.

    double jobs_a_second() const { return rate * real(jobs_a_period); }
  };

  std::string name;
  std::string hash;
  std::vector<Stream> streams;
  Policy policy = Policy::priority;
  bool preempts = false;
  /// Whether the simulation may skip blocks and jobs that no other job can disturb.
  bool skips_ahead = true;
  std::optional<double> horizon;  ///< How long jobs arrive, where the user says so.
  std::vector<std::string> files;

  /// The time after which the arrivals repeat.
  double common_period() const;
  size_t start_of_chain(size_t stream) const;
  /// Whether a job of the stream `urgent` could ever stop one of `running` on a core of both.
  bool can_preempt(size_t urgent, size_t running) const;
  /// The jobs of a stream whose chains begin in the first `seconds`. Its first arrival always
  /// counts.
  double jobs_within(double seconds, const Stream& stream) const;
  double jobs_within(double seconds) const;
  /// The frames that arrive each second, in the streams that begin a chain.
  double frames_a_second() const;
};

}  // namespace npusim
