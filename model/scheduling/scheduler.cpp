#include "scheduling/scheduler.hpp"

namespace npusim {

Scheduler::Scheduler(RunContext& context, ScheduledCores& cores, const CompiledScenario& scenario,
                     Schedule& schedule)
    : cores_(cores),
      scenario_(scenario),
      schedule_(schedule),
      context_(context),
      clock_(context.clock),
      queue_(scenario, schedule) {
  for (int64_t number = 0; number < scenario.chip.cores; ++number)
    seats_.push_back(
        {scenario.residency_on(number), context.probe(fmt::format("jobs on core {}", number))});
  for (size_t stream = 0; stream < scenario.streams.size(); ++stream)
    always_has_the_chip_.push_back(scenario.always_has_the_chip(stream));
}

void Scheduler::run() {
  last_horizon_ = scenario_.horizon.value_or(scenario_.round * real(scenario_.most_rounds));
  run_rounds();
  const double horizon = scenario_.horizon.value_or(scenario_.round * real(schedule_.rounds()));
  schedule_.horizon = last_horizon_ = horizon;
  for (serve(horizon); finished_ < schedule_.jobs.size() || queue_.next_arrival(horizon);
       serve(horizon)) {
    const std::optional<Cycles> next = queue_.next_arrival(horizon);
    next ? wait(clock_.span(*next) - time_now(), part_ended_) : wait(part_ended_);
  }
}

void Scheduler::run_rounds() {
  for (Marks before = marks(0); schedule_.rounds() < scenario_.most_rounds;) {
    const Cycles start = clock_.now();
    const double horizon = scenario_.round * real(schedule_.rounds() + 1);
    serve_until(std::max(scenario_.cycles_in(horizon), start + Cycles(1)), horizon);
    schedule_.queue_lengths.push_back(queue_length_since(start));
    Marks after = marks(horizon);
    schedule_.has_settled =
        after.lost_weights == before.lost_weights && after.must_wake == before.must_wake &&
        after.steps_left <= before.steps_left && (before.steps_left == 0 || is_queue_steady());
    if (schedule_.has_settled || has_missed_in_an_overload() || keeps_growing()) return;
    before = std::move(after);
  }
}

/// Returns at `end` before it has looked at anything that happens then, so that the next round's
/// first arrivals compete with the jobs that wait.
void Scheduler::serve_until(Cycles end, double horizon) {
  round_end_ = end;
  while (time_now() < clock_.span(end)) {
    serve(horizon);
    const Cycles next = std::min(queue_.next_arrival(horizon).value_or(end), end);
    wait(clock_.span(next) - time_now(), part_ended_);
  }
  round_end_.reset();
}

void Scheduler::serve(double horizon) {
  queue_.release_arrivals(clock_.now(), horizon);
  if (skip_ && time_now() >= skip_->end) end_skip();
  for (const size_t job : std::exchange(ended_, {})) end_part(job);
  dispatch();
  for (const size_t job : std::exchange(between_parts_, {})) {
    const sc_core::sc_time awake = clock_.span(schedule_.jobs[job].stints.back().awake);
    if (time_now() >= awake) {
      begin_part(job);
    } else {
      between_parts_.push_back(job);
      part_ended_.notify(awake - time_now());
    }
  }
}

Scheduler::Marks Scheduler::marks(double horizon) const {
  Marks marks{-skipped_steps_, {}, {}};
  for (size_t stream = 0; stream < scenario_.streams.size() && horizon > 0; ++stream) {
    marks.steps_left += scenario_.source.jobs_within(horizon, scenario_.source.streams[stream]) *
                        scenario_.network_of(stream).steps;
  }
  for (int64_t number = 0; number < count_of(seats_); ++number) {
    marks.steps_left -= cores_.progress_of(number).steps;
    WeightResidency weights = seats_[number].weights;
    if (scenario_.idle_cores_forget && is_asleep(seats_[number])) weights.lose_all();
    marks.lost_weights.push_back(weights.all_lost());
    marks.must_wake.push_back(!scenario_.waking.zero() && is_asleep(seats_[number]));
  }
  return marks;
}

double Scheduler::queue_length_since(Cycles start) const {
  const Cycles now = clock_.now();
  double waited = 0;
  for (const ScheduledJob& job : schedule_.jobs)
    waited +=
        std::max((job.is_finished ? job.end() : now) - std::max(job.ready, start), Cycles()).real();
  return waited / (now - start).real();
}

/// A job that waits for DDR may stand at the same step in two rounds, and yet be further behind.
bool Scheduler::is_queue_steady() const {
  constexpr double rounding = 1e-4;
  const std::vector<double>& lengths = schedule_.queue_lengths;
  return lengths.back() <= lengths.end()[-2] * (1 + rounding);
}

/// After a miss in an overload, more rounds would only make the queue longer.
bool Scheduler::has_missed_in_an_overload() const {
  return load_of(scenario_, schedule_).busiest > 1 &&
         any_of(schedule_.jobs, [&](const ScheduledJob& job) {
           return job.is_finished ? job.end() > job.due : clock_.now() >= job.due;
         });
}

/// A queue that grows steadily for this long will not settle. A user's horizon gives it more time.
bool Scheduler::keeps_growing() const {
  constexpr int64_t enough_rounds = 8;
  return !scenario_.horizon && schedule_.rounds() >= enough_rounds && schedule_.queue_growth() > 0;
}

double Scheduler::share_done() const {
  const double horizon = scenario_.horizon.value_or(
      scenario_.round * real(std::min(schedule_.rounds() + 1, scenario_.most_rounds)));
  return static_cast<double>(finished_) / scenario_.source.jobs_within(horizon);
}

bool Scheduler::is_asleep(const Seat& seat) const {
  return !seat.job && (!seat.last_end || clock_.now() - *seat.last_end > scenario_.waking);
}

/// Goes through the waiting jobs by urgency. One that cannot start claims the cores that it will
/// get, so that no less urgent job takes them.
void Scheduler::dispatch() {
  std::vector<bool> claimed(seats_.size());
  std::vector<bool> passed_over(scenario_.streams.size());
  std::vector<size_t> claimants;
  while (const std::optional<size_t> job = queue_.first(passed_over)) {
    const size_t stream = schedule_.jobs[*job].stream;
    const std::vector<int64_t> cores = cores_for(*job, claimed);
    if (count_of(cores) < scenario_.network_of(stream).team_size) {
      for (const int64_t number : scenario_.streams[stream].cores) claimed[number] = true;
      passed_over[stream] = true;
      continue;
    }
    queue_.remove(*job);
    if (!any_of(cores, [&](int64_t number) { return seats_[number].job.has_value(); })) {
      start(*job, cores);
      continue;
    }
    claimants.push_back(*job);
    for (const int64_t number : cores) {
      claimed[number] = true;
      if (const std::optional<size_t> running = seats_[number].job) stop(*running);
    }
  }
  for (const size_t job : claimants) queue_.add(job);
}

/// The cores for a job: as many as it needs, or all that it can get. Free cores come first, those
/// with most of its weights before others; then those that are about to be free; then those of the
/// least urgent jobs that it may pre-empt.
std::vector<int64_t> Scheduler::cores_for(size_t job, const std::vector<bool>& claimed) const {
  const CompiledScenario::Stream& stream = scenario_.streams[schedule_.jobs[job].stream];
  const int64_t needed = scenario_.networks[stream.network].team_size;
  std::vector<std::tuple<int, int64_t, int64_t>> offers;
  for (const int64_t number : stream.cores) {
    const Seat& seat = seats_[number];
    if (claimed[number]) continue;
    if (!seat.job) {
      offers.emplace_back(0, needed > 1 ? 0 : seat.weights.lost(stream.network, 0).count(), number);
    } else if (seat.is_stopping) {
      offers.emplace_back(1, 0, number);
    } else if (scenario_.source.preempts && queue_.rank_of(*seat.job) > queue_.rank_of(job)) {
      offers.emplace_back(2, -queue_.rank_of(*seat.job), number);
    }
  }
  std::sort(offers.begin(), offers.end());
  offers.resize(std::min(count_of(offers), needed));
  return mapped(offers, [](const auto& offer) { return std::get<2>(offer); });
}

void Scheduler::start(size_t job, std::vector<int64_t> team) {
  Cycles awake = clock_.now();
  for (const int64_t number : team) {
    if (is_asleep(seats_[number])) {
      awake = clock_.now() + scenario_.waking;
      if (scenario_.idle_cores_forget) seats_[number].weights.lose_all();
    }
    seats_[number].job = job;
    seats_[number].ddr_before = cores_.progress_of(number).ddr;
  }
  schedule_.jobs[job].stints.push_back({std::move(team), clock_.now(), awake});
  between_parts_.push_back(job);
}

const CompiledScenario::Part& Scheduler::part_of(size_t job) const {
  return scenario_.network_of(schedule_.jobs[job].stream).part_at(schedule_.jobs[job].position);
}

/// Of the job's cores, those that its present part uses.
std::vector<int64_t> Scheduler::working_cores(size_t job) const {
  std::vector<int64_t> cores = schedule_.jobs[job].stints.back().cores;
  cores.resize(part_of(job).team_size);
  return cores;
}

/// The most that one of its cores must fetch again for the job's present part.
Bytes Scheduler::lost_weights_of(size_t job) const {
  const size_t network = scenario_.streams[schedule_.jobs[job].stream].network;
  const std::vector<int64_t> cores = working_cores(job);
  Bytes most;
  for (int64_t rank = 0; rank < count_of(cores); ++rank)
    most = std::max(most, seats_[cores[rank]].weights.lost(network, rank));
  return std::min(most, part_of(job).footprint.weights);
}

void Scheduler::begin_part(size_t job) {
  ScheduledJob& record = schedule_.jobs[job];
  const CompiledScenario::Part& part = part_of(job);
  if (repeats_its_run_alone(job)) {
    skip_ = {job, time_now() + clock_.span(part.alone)};
    part_ended_.notify(clock_.span(part.alone));
    return;
  }
  // Lost weights and saved tensors make it slower than alone.
  const Cycles longest = part.alone * 2;
  const ScheduledCores::Order given{
      part,           working_cores(job),
      record.reached, lost_weights_of(job),
      record.ready,   is_undisturbed_for(job, longest) && ends_in_this_round(longest)};
  record.lost_weights += given.lost_weights * count_of(given.team);
  cores_.start(given, [this, job] {
    ended_.push_back(job);
    // A delta later, so that all cores which come free at this moment are seen together.
    part_ended_.notify(sc_core::SC_ZERO_TIME);
  });
  if (seats_[given.team[0]].is_stopping) stop_cores(job);
}

/// Whether a job has the chip to itself now, and keeps it for so many cycles.
bool Scheduler::is_undisturbed_for(size_t job, Cycles cycles) const {
  const auto is_busy = [&](const Seat& seat) {
    return seat.is_stopping || seat.job.value_or(job) != job;
  };
  if (any_of(seats_, is_busy)) return false;
  if (always_has_the_chip_[schedule_.jobs[job].stream]) return true;
  const std::optional<Cycles> next = queue_.next_arrival(last_horizon_);
  return !next || *next > clock_.now() + cycles;
}

/// The end of a round looks at how far each job has come, which skipping would hide.
bool Scheduler::ends_in_this_round(Cycles cycles) const {
  return !round_end_ || clock_.now() + cycles < *round_end_;
}

/// Whether a part would take as long as when it ran alone, and so can be skipped.
bool Scheduler::repeats_its_run_alone(size_t job) const {
  const ScheduledJob& record = schedule_.jobs[job];
  const CompiledScenario::Network& network = scenario_.network_of(record.stream);
  const Cycles alone = part_of(job).alone;
  const bool may_skip =
      network.length > 1 ||
      (network.is_steady && (scenario_.must_skip_jobs || ends_in_this_round(alone)));
  return scenario_.may_skip && may_skip && !(Bookmark() < record.reached) &&
         lost_weights_of(job).zero() && is_undisturbed_for(job, alone);
}

void Scheduler::end_skip() {
  const size_t job = std::exchange(skip_, std::nullopt).value().job;
  const CompiledScenario::Part& part = part_of(job);
  ++schedule_.skipped[&part];
  context_.skipped += part.alone;
  const size_t network = scenario_.streams[schedule_.jobs[job].stream].network;
  const std::vector<int64_t> cores = working_cores(job);
  skipped_steps_ += part.steps;
  for (int64_t rank = 0; rank < count_of(cores); ++rank)
    seats_[cores[rank]].weights.has_run(network, rank, true);
  schedule_.jobs[job].ddr += part.shared_traffic.bytes("memory.read_bytes") +
                             part.shared_traffic.bytes("memory.written_bytes");
  move_on(job, part.end);
}

void Scheduler::stop(size_t job) {
  const std::vector<int64_t>& team = schedule_.jobs[job].stints.back().cores;
  if (seats_[team[0]].is_stopping) return;
  for (const int64_t number : team) seats_[number].is_stopping = true;
  if (!contains(between_parts_, job) && !skip_) stop_cores(job);
}

/// Stops a job at the first place that none of its cores has passed.
void Scheduler::stop_cores(size_t job) {
  Bookmark place;
  for (const int64_t number : working_cores(job)) place = std::max(place, cores_.next_stop(number));
  for (const int64_t number : working_cores(job)) cores_.stop_at(number, place);
}

void Scheduler::end_part(size_t job) {
  const std::vector<int64_t> cores = working_cores(job);
  const size_t network = scenario_.streams[schedule_.jobs[job].stream].network;
  for (int64_t rank = 0; rank < count_of(cores); ++rank)
    seats_[cores[rank]].weights.has_run(network, rank,
                                        cores_.progress_of(cores[rank]).has_lost_weights_back);
  schedule_.jobs[job].spare += cores_.progress_of(cores[0]).spare;
  move_on(job, cores_.progress_of(cores[0]).reached);
}

/// A job keeps its cores from one part to the next, unless it was told to stop.
void Scheduler::move_on(size_t job, Bookmark reached) {
  ScheduledJob& record = schedule_.jobs[job];
  const bool is_part_done = !(reached < part_of(job).end);
  record.reached = is_part_done ? Bookmark() : reached;
  record.position += is_part_done ? 1 : 0;
  if (is_part_done && record.position == scenario_.network_of(record.stream).first_token)
    record.first_token = clock_.now();
  record.is_finished = record.position == scenario_.network_of(record.stream).length;
  if (record.is_finished || seats_[record.stints.back().cores[0]].is_stopping)
    return end_stint(job);
  between_parts_.push_back(job);
}

void Scheduler::end_stint(size_t job) {
  ScheduledJob& record = schedule_.jobs[job];
  ScheduledJob::Stint& stint = record.stints.back();
  stint.end = clock_.now();
  for (int64_t rank = 0; rank < count_of(stint.cores); ++rank) {
    Seat& seat = seats_[stint.cores[rank]];
    seat.job.reset();
    seat.last_end = stint.end;
    seat.is_stopping = false;
    record.ddr += cores_.progress_of(stint.cores[rank]).ddr - seat.ddr_before;
    if (seat.probe.is_on())
      seat.probe.add(
          clock_.span(stint.start), clock_.span(stint.end),
          fmt::format("{} #{}", scenario_.source.streams[record.stream].name, record.number + 1));
  }
  if (!record.is_finished) return queue_.add(job);
  ++finished_;
  queue_.release_followers(job, clock_.now());
}

std::vector<Cycles> Scheduler::mean_ledger(std::vector<Cycles> sum, size_t idle) const {
  for (const auto& [part, times] : schedule_.skipped) {
    for (size_t owner = 0; owner < sum.size(); ++owner) {
      sum[owner] += part->owned.at(owner) * times;
      sum[idle] -= part->owned.at(owner) * times;
    }
  }
  // What one owner's mean leaves over goes on to the next, so that they still add up.
  Cycles left_over;
  for (Cycles& cycles : sum) {
    if (cycles.zero()) continue;
    left_over += cycles;
    cycles = left_over / scenario_.chip.cores;
    left_over -= cycles * scenario_.chip.cores;
  }
  return sum;
}

}  // namespace npusim
