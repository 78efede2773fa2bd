#include "machines/gpnpu/hardware/scheduler.hpp"

#include "machines/gpnpu/hardware/core.hpp"
#include "machines/gpnpu/hardware/simulation.hpp"

namespace npusim::gpnpu {
namespace {

WeightResidency residency_on(int64_t core, const CompiledScenario& scenario, Bytes ocm) {
  std::vector<const Program*> programs(scenario.networks.size());
  for (const CompiledScenario::Stream& stream : scenario.streams) {
    if (contains(stream.cores, core))
      programs[stream.network] = &scenario.networks[stream.network].program;
  }
  return {programs, ocm};
}

}  // namespace

ScheduledChip::ScheduledChip(const sc_core::sc_module_name& name, RunContext& context,
                             const Parameters& chip, const CompiledScenario& scenario,
                             Schedule& schedule)
    : Chip(name, context, chip),
      scenario_(scenario),
      schedule_(schedule),
      clock_(context.clock),
      queue_(scenario, schedule) {
  for (int64_t number = 0; number < chip.cores; ++number)
    seats_.push_back({residency_on(number, scenario, chip.ocm),
                      context.probe(fmt::format("jobs on core {}", number))});
  // Behind a job's own memory, each of its cores has room to save its OCM.
  for (const CompiledScenario::Network& network : scenario.networks)
    ddr_stride_ = std::max(ddr_stride_, network.program.ddr_size + chip.ocm * chip.cores);
  declare_breakdown(context, categories_with(chip.splits_frames(), true),
                    [this]() -> const std::vector<Owned>& { return ledger_; });
}

void ScheduledChip::run_job() {
  double horizon = 0;
  for (Marks before = marks(0); schedule_.rounds() < scenario_.most_rounds;) {
    const Cycles start = clock_.now();
    horizon = scenario_.round * real(schedule_.rounds() + 1);
    serve_until(std::max(scenario_.cycles_in(horizon), start + Cycles(1)), horizon);
    schedule_.queue_lengths.push_back(queue_length_since(start));
    Marks after = marks(horizon);
    schedule_.has_settled = after.lost_weights == before.lost_weights &&
                            after.steps_left <= before.steps_left &&
                            (before.steps_left == 0 || is_queue_steady());
    if (schedule_.has_settled || has_missed_in_an_overload()) break;
    before = std::move(after);
  }
  for (serve(horizon); finished_ < schedule_.jobs.size() || queue_.next_arrival(horizon);
       serve(horizon)) {
    const std::optional<Cycles> next = queue_.next_arrival(horizon);
    next ? wait(clock_.span(*next) - sc_core::sc_time_stamp(), stint_ended_) : wait(stint_ended_);
  }
  close_the_ledger();
}

/// Returns at `end` before it has looked at anything that happens then, so that the next round's
/// first arrivals compete with the jobs that wait.
void ScheduledChip::serve_until(Cycles end, double horizon) {
  while (sc_core::sc_time_stamp() < clock_.span(end)) {
    serve(horizon);
    const Cycles next = std::min(queue_.next_arrival(horizon).value_or(end), end);
    wait(clock_.span(next) - sc_core::sc_time_stamp(), stint_ended_);
  }
}

void ScheduledChip::serve(double horizon) {
  queue_.release_arrivals(clock_.now(), horizon);
  for (const size_t job : std::exchange(ended_, {})) end_stint(job);
  dispatch();
}

ScheduledChip::Marks ScheduledChip::marks(double horizon) const {
  Marks marks;
  for (size_t stream = 0; stream < scenario_.streams.size() && horizon > 0; ++stream) {
    const Program& program = scenario_.network_of(stream).program;
    const double jobs = scenario_.source.jobs_within(horizon, scenario_.source.streams[stream]);
    for (int64_t rank = 0; rank < program.team_size(); ++rank)
      marks.steps_left += jobs * program.of_rank(rank).steps();
  }
  for (int64_t number = 0; number < chip_.cores; ++number) {
    marks.steps_left -= real(core(number).array.executed.value());
    marks.lost_weights.push_back(seats_[number].weights.all_lost());
  }
  return marks;
}

double ScheduledChip::queue_length_since(Cycles start) const {
  const Cycles now = clock_.now();
  double waited = 0;
  for (const ScheduledJob& job : schedule_.jobs)
    waited +=
        std::max((job.is_finished ? job.end() : now) - std::max(job.ready, start), Cycles()).real();
  return waited / (now - start).real();
}

/// A job that waits for DDR may stand at the same step in two rounds, and yet be further behind.
bool ScheduledChip::is_queue_steady() const {
  constexpr double rounding = 1e-4;
  const std::vector<double>& lengths = schedule_.queue_lengths;
  return lengths.back() <= lengths.end()[-2] * (1 + rounding);
}

/// More rounds would then only make the queue longer.
bool ScheduledChip::has_missed_in_an_overload() const {
  return load_of(scenario_, schedule_, chip_.cores).busiest > 1 &&
         any_of(schedule_.jobs, [&](const ScheduledJob& job) {
           return job.is_finished ? job.end() > job.due : clock_.now() >= job.due;
         });
}

std::optional<double> ScheduledChip::share_done() const {
  const double horizon =
      scenario_.round * real(std::min(schedule_.rounds() + 1, scenario_.most_rounds));
  return static_cast<double>(finished_) / scenario_.source.jobs_within(horizon);
}

/// Goes through the waiting jobs by urgency. One that cannot start claims the cores that it will
/// get, so that no less urgent job takes them.
void ScheduledChip::dispatch() {
  std::vector<bool> claimed(seats_.size());
  std::vector<bool> passed_over(scenario_.streams.size());
  std::vector<size_t> claimants;
  while (const std::optional<size_t> job = queue_.first(passed_over)) {
    const size_t stream = schedule_.jobs[*job].stream;
    const std::vector<int64_t> cores = cores_for(*job, claimed);
    if (count_of(cores) < scenario_.network_of(stream).program.team_size()) {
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

/// As many as it needs, or all that it can get. Free cores come first, those with most of its
/// weights before others; then those that are about to be free; then those of the least urgent jobs
/// that it may pre-empt.
std::vector<int64_t> ScheduledChip::cores_for(size_t job, const std::vector<bool>& claimed) const {
  const CompiledScenario::Stream& stream = scenario_.streams[schedule_.jobs[job].stream];
  const int64_t needed = scenario_.networks[stream.network].program.team_size();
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

void ScheduledChip::start(size_t job, std::vector<int64_t> team) {
  ScheduledJob& record = schedule_.jobs[job];
  const size_t network = scenario_.streams[record.stream].network;
  CoreJob given;
  given.program = &scenario_.networks[network].program;
  given.ddr_base = ddr_stride_ * team[0];
  given.from = record.reached;
  given.first_name = scenario_.networks[network].first_name;
  for (int64_t rank = 0; rank < count_of(team); ++rank) {
    Seat& seat = seats_[team[rank]];
    seat.job = job;
    seat.ddr_before = core(team[rank]).ddr_dma.moved();
    given.lost_weights = std::max(given.lost_weights, seat.weights.lost(network, rank));
  }
  record.lost_weights += given.lost_weights * count_of(team);
  record.stints.push_back({team, clock_.now()});
  given.team = std::move(team);
  submit(given, [this, job] {
    ended_.push_back(job);
    // A delta later, so that all cores which come free at this moment are seen together.
    stint_ended_.notify(sc_core::SC_ZERO_TIME);
  });
}

/// At the first place that none of its cores has passed.
void ScheduledChip::stop(size_t job) {
  const std::vector<int64_t>& team = schedule_.jobs[job].stints.back().cores;
  if (seats_[team[0]].is_stopping) return;
  Bookmark place;
  for (const int64_t number : team) place = std::max(place, core(number).sequencer.next_stop());
  for (const int64_t number : team) {
    core(number).sequencer.stop_at(place);
    seats_[number].is_stopping = true;
  }
}

void ScheduledChip::end_stint(size_t job) {
  ScheduledJob& record = schedule_.jobs[job];
  ScheduledJob::Stint& stint = record.stints.back();
  const size_t network = scenario_.streams[record.stream].network;
  stint.end = clock_.now();
  for (int64_t rank = 0; rank < count_of(stint.cores); ++rank) {
    const Core& own = core(stint.cores[rank]);
    Seat& seat = seats_[stint.cores[rank]];
    seat.weights.has_run(network, rank, own.sequencer.outcome().has_lost_weights_back);
    seat.job.reset();
    seat.is_stopping = false;
    record.reached = own.sequencer.outcome().reached;
    record.ddr += own.ddr_dma.moved() - seat.ddr_before;
    if (seat.probe.is_on())
      seat.probe.add(
          clock_.span(stint.start), clock_.span(stint.end),
          fmt::format("{} #{}", scenario_.source.streams[record.stream].name, record.number + 1));
  }
  record.is_finished = !(record.reached < scenario_.networks[network].program.end());
  if (!record.is_finished) return queue_.add(job);
  ++finished_;
  queue_.release_followers(job, clock_.now());
}

void ScheduledChip::close_the_ledger() {
  Owned all;
  for (int64_t number = 0; number < chip_.cores; ++number) {
    for (const Owned& step : core(number).stalls.steps())
      std::transform(all.begin(), all.end(), step.begin(), all.begin(), std::plus<>());
  }
  // What one owner's mean leaves over goes on to the next, so that they still add up.
  Owned& mean = ledger_.emplace_back();
  Cycles left_over;
  for (size_t owner = 0; owner < kOwners; ++owner) {
    if (all.at(owner).zero()) continue;
    left_over += all.at(owner);
    mean.at(owner) = left_over / chip_.cores;
    left_over -= mean.at(owner) * chip_.cores;
  }
}

Simulation simulation_of(const Parameters& chip, const CompiledScenario& scenario,
                         Schedule& schedule) {
  return {chip.clock, DdrParameters(chip), [&](RunContext& context) {
            return std::make_unique<ScheduledChip>("chip", context, chip, scenario, schedule);
          }};
}

}  // namespace npusim::gpnpu
