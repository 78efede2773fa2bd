#include "scheduling/job_queue.hpp"

namespace npusim {

JobQueue::JobQueue(const CompiledScenario& scenario, Schedule& schedule)
    : scenario_(scenario),
      streams_(scenario.source.streams),
      schedule_(schedule),
      released_(streams_.size()),
      waiting_(streams_.size()) {}

std::optional<Cycles> JobQueue::next_arrival(size_t stream, double seconds) const {
  const Scenario::Stream& own = streams_[stream];
  if (own.after || real(released_[stream]) >= scenario_.source.jobs_within(seconds, own))
    return std::nullopt;
  return scenario_.cycles_in(own.phase + real(released_[stream] / own.count) / own.rate);
}

std::optional<Cycles> JobQueue::next_arrival(double seconds) const {
  std::optional<Cycles> soonest;
  for (size_t stream = 0; stream < streams_.size(); ++stream) {
    if (const auto next = next_arrival(stream, seconds))
      soonest = std::min(*next, soonest.value_or(*next));
  }
  return soonest;
}

void JobQueue::release_arrivals(Cycles now, double seconds) {
  for (size_t stream = 0; stream < streams_.size(); ++stream) {
    for (auto at = next_arrival(stream, seconds); at && *at <= now;
         at = next_arrival(stream, seconds))
      release(stream, *at, *at);
  }
}

void JobQueue::release_followers(size_t job, Cycles now) {
  for (size_t stream = 0; stream < streams_.size(); ++stream) {
    if (streams_[stream].after == schedule_.jobs[job].stream)
      release(stream, schedule_.jobs[job].origin, now);
  }
}

void JobQueue::release(size_t stream, Cycles origin, Cycles now) {
  const Cycles due = origin + scenario_.cycles_in(streams_[stream].deadline);
  for (int64_t copy = 0; copy < streams_[stream].count; ++copy) {
    schedule_.jobs.push_back({stream, released_[stream]++, origin, now, due});
    add(schedule_.jobs.size() - 1);
  }
}

std::optional<size_t> JobQueue::first(const std::vector<bool>& passed_over) const {
  std::optional<Place> best;
  for (size_t stream = 0; stream < waiting_.size(); ++stream) {
    if (passed_over[stream] || waiting_[stream].empty()) continue;
    const Place head = *waiting_[stream].begin();
    best = std::min(head, best.value_or(head));
  }
  return best ? std::optional(best->second) : std::nullopt;
}

int64_t JobQueue::rank_of(size_t job) const {
  const ScheduledJob& own = schedule_.jobs[job];
  switch (scenario_.source.policy) {
    case Scenario::Policy::priority:
      return -streams_[own.stream].priority;
    case Scenario::Policy::deadline:
      return own.due.count();
    case Scenario::Policy::arrival:
      break;
  }
  return 0;
}

}  // namespace npusim
