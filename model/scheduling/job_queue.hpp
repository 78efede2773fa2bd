#pragma once

#include <set>

#include "scheduling/schedule.hpp"

namespace npusim {

/// Releases a scenario's jobs into a schedule, and keeps those that wait in the order of its
/// policy. A job is known by its place in the schedule.
class JobQueue {
 public:
  JobQueue(const CompiledScenario& scenario, Schedule& schedule);

  /// Of the jobs whose chains begin in the first `seconds`, the next to arrive.
  std::optional<Cycles> next_arrival(double seconds) const;
  void release_arrivals(Cycles now, double seconds);
  /// Releases the jobs that follow a finished one.
  void release_followers(size_t job, Cycles now);

  /// The most urgent waiting job, among the streams that are not `passed_over`.
  std::optional<size_t> first(const std::vector<bool>& passed_over) const;
  void add(size_t job) { waiting_[schedule_.jobs[job].stream].insert(place_of(job)); }
  void remove(size_t job) { waiting_[schedule_.jobs[job].stream].erase(place_of(job)); }
  /// By the policy alone, and lower is more urgent. A job pre-empts only one with a higher rank.
  int64_t rank_of(size_t job) const;

 private:
  /// The rank, and then the job, as jobs are numbered in the order of their release.
  using Place = std::pair<int64_t, size_t>;

  Place place_of(size_t job) const { return {rank_of(job), job}; }
  std::optional<Cycles> next_arrival(size_t stream, double seconds) const;
  void release(size_t stream, Cycles origin, Cycles now);

  const CompiledScenario& scenario_;
  const std::vector<Scenario::Stream>& streams_;
  Schedule& schedule_;
  std::vector<int64_t> released_;  ///< Of each stream.
  std::vector<std::set<Place>> waiting_;
};

}  // namespace npusim
