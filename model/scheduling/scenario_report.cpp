#include "scheduling/scenario_report.hpp"

#include "io/text.hpp"
#include "machines/dram_report.hpp"
#include "machines/reporting.hpp"
#include "scheduling/horizon.hpp"
#include "scheduling/scenario_power.hpp"
#include "scheduling/scenario_tokens.hpp"
#include "technology/power_report.hpp"

namespace npusim {
namespace {

/// Sums over one stream's jobs.
struct StreamTally {
  int64_t jobs = 0;
  int64_t missed = 0;
  int64_t left_over = 0;  ///< Unfinished at the horizon.
  int64_t preemptions = 0;
  double latency = 0;
  Cycles worst_latency;
  Bytes lost_weights;
};

class ScenarioReporter {
 public:
  ScenarioReporter(Result& result, const ScenarioRun& run)
      : result_(result),
        chip_(run.scenario.chip),
        run_(run),
        source_(run.scenario.source),
        load_(load_of(run.scenario, run.schedule)),
        horizon_(run.schedule.horizon),
        tallies_(source_.streams.size()) {
    for (const ScheduledJob& job : run.schedule.jobs) {
      add(job, tallies_[job.stream]);
      add(job, all_);
    }
    on_ddr_ = ddr_load({});
    strain_ = std::max(load_.busiest, on_ddr_);
    // A queue that keeps growing shows a limit that these loads do not, such as the link.
    if (const double growth = run.schedule.queue_growth(); growth > 0 && !is_overload())
      strain_ = 1 + growth / source_.jobs_within(run.scenario.round);
    const double beyond_cores = load_.busiest > 1 ? ddr_load(load_.share_done) : strain_;
    for (double& share : load_.share_done) share /= std::max(beyond_cores, 1.0);
    blames_the_backlog_ = is_overload() && all_.missed == 0;
    const bool asks_for_a_part = source_.horizon && run.schedule.rounds() == 0;
    if (!run.schedule.has_settled && !asks_for_a_part)
      proved_latency_ = proved_latency(run.scenario);
  }

  void report(const Config& config) {
    result_.statistics.accumulate(run_.statistics);
    result_.cycles = run_.statistics.cycles("cycles");
    result_.breakdown = run_.statistics.breakdown();
    add_external_traffic(result_);
    add_summary();
    ScenarioPower spent = chip_.die != nullptr ? power() : ScenarioPower();
    add_streams(spent.millijoules_of_a_job);
    add_tokens(result_, run_.scenario, run_.schedule, jobs_done_by_stream());
    add_schedule();
    add_notes();
    if (!chip_.has_a_link) add_dram(result_, config, chip_.ddr);
    if (chip_.die != nullptr)
      add_power_and_area(result_, *chip_.die, spent.duty, std::move(spent.millijoules),
                         !is_overload());
  }

 private:
  void add(const ScheduledJob& job, StreamTally& tally) const {
    ++tally.jobs;
    tally.missed += job.end() > job.due ? 1 : 0;
    tally.left_over += job.end() > run_.scenario.cycles_in(horizon_) ? 1 : 0;
    tally.preemptions += count_of(job.stints) - 1;
    tally.latency += (job.end() - job.origin).real();
    tally.worst_latency = std::max(tally.worst_latency, job.end() - job.origin);
    tally.lost_weights += job.lost_weights;
  }

  double milliseconds(double cycles) const { return 1e3 * cycles / chip_.clock.real(); }
  int64_t missed_of(const StreamTally& tally) const {
    return blames_the_backlog_ ? tally.left_over : tally.missed;
  }
  bool is_overload() const { return strain_ > 1; }
  bool covers_the_period() const {
    return !is_overload() && (run_.schedule.has_settled || proved_latency_);
  }
  /// An overload has its answer, however short the horizon.
  bool may_miss_more() const { return !is_overload() && !covers_the_period(); }
  double jobs_done_a_second(size_t stream) const {
    return source_.streams[stream].jobs_a_second() * load_.share_done[stream];
  }
  double frames_done_a_second() const {
    double frames = 0;
    for (size_t i = 0; i < tallies_.size(); ++i) {
      const Scenario::Stream& stream = source_.streams[i];
      frames += stream.after ? 0 : jobs_done_a_second(i) * real(stream.workload.batch());
    }
    return frames;
  }

  /// The DDR traffic of one second, as a multiple of all that the run moved. `shares` gives the
  /// part of each stream's jobs that counts; if it is empty, all count.
  double ddr_traffic_a_second(const std::vector<double>& shares) const {
    double bytes = 0;
    for (size_t i = 0; i < tallies_.size(); ++i)
      bytes += source_.streams[i].jobs_a_second() * load_.jobs[i].ddr_bytes *
               (shares.empty() ? 1 : shares[i]);
    const Statistics& all = run_.statistics;
    return bytes /
           std::max(all.number("memory.read_bytes") + all.number("memory.written_bytes"), 1.0);
  }

  /// The seconds for which the run's traffic took up the DDR. A device is also taken up while the
  /// chip waits for its rows, its refreshes and other masters.
  double ddr_seconds() const {
    const Statistics& all = run_.statistics;
    if (chip_.has_a_link)
      return seconds(std::max(all.cycles("memory.read_busy"), all.cycles("memory.write_busy")),
                     chip_.clock);
    if (chip_.ddr.device) {
      double clocks = 0;
      for (const DramCount& use : kDramTimes)
        clocks += all.number(fmt::format("memory.{}", use.name));
      return clocks * chip_.ddr.device->period / real(chip_.ddr.channels);
    }
    const double read = all.number("memory.read_bytes");
    const double written = all.number("memory.written_bytes");
    return std::max(
        {read / chip_.ddr.read_left(), written / chip_.ddr.write_bandwidth,
         chip_.ddr.shared_bandwidth > 0 ? (read + written) / chip_.ddr.shared_left() : 0});
  }

  /// The share of its time that the DDR needs for the traffic of `ddr_traffic_a_second`.
  double ddr_load(const std::vector<double>& shares) const {
    return std::min(ddr_seconds(), seconds(run_.statistics.cycles("cycles"), chip_.clock)) *
           ddr_traffic_a_second(shares);
  }

  /// The share of the time in which the DDR carries the data of the jobs that get done.
  double ddr_use() const {
    if (!chip_.ddr.device) return ddr_load(load_.share_done);
    const Cycles busy =
        run_.statistics.cycles("memory.read_busy") + run_.statistics.cycles("memory.write_busy");
    return seconds(busy, chip_.clock) * ddr_traffic_a_second(load_.share_done);
  }

  /// A stream's part of the load, on the cores or on the DDR, whichever is the busier.
  double load_of_stream(size_t stream) const {
    if (on_ddr_ <= load_.chip) return load_.by_stream[stream];
    std::vector<double> only_this(tallies_.size());
    only_this[stream] = 1;
    return ddr_load(only_this);
  }

  std::string summary_of_misses() const {
    std::string seen = with_commas(missed_of(all_));
    if (!may_miss_more()) return seen;
    return all_.missed > 0 ? seen + " within the horizon, and perhaps more after it"
                           : "unknown: none within the horizon, but a later job may be late";
  }

  void add_summary() {
    constexpr std::array policies{"priority", "earliest deadline", "arrival"};
    result_.scenario = {
        fmt::format("{}, by {}, {} pre-emption", counted(count_of(source_.streams), "stream"),
                    policies.at(static_cast<size_t>(source_.policy)),
                    source_.preempts ? "with" : "without"),
        milliseconds(all_.worst_latency.real())};
    std::vector<std::string> precisions;
    for (size_t i = 0; i < tallies_.size(); ++i) {
      const Workload& workload = source_.streams[i].workload;
      result_.workload.macs =
          checked_add(result_.workload.macs, checked_mul(workload.macs(), tallies_[i].jobs));
      result_.masked_macs += masked_macs_of(workload) * tallies_[i].jobs;
      result_.skipped_zeros += zeros_skipped_in(workload, chip_.sparsity) * tallies_[i].jobs;
      append_once(precisions, precisions_of(workload.graph, chip_.precision));
    }
    result_.workload.precision = join(precisions, ", ");
    result_.fps = source_.frames_a_second() / strain_;
    const bool is_uneven = load_.busiest > load_.chip * (1 + 1e-9);
    append(
        result_.figures,
        {{{"load", "Load", Style::percent}, std::max(load_.chip, on_ddr_)},
         {{"core_load", chip_.die != nullptr ? "Cores' load" : "Chip's load", Style::percent},
          load_.chip},
         {{"ddr_load", chip_.has_a_link ? "Link's load" : "DDR's load", Style::percent}, on_ddr_},
         {{"busiest_load", "Busiest cores", is_uneven ? Style::percent : Style::hidden},
          load_.busiest},
         {{"jobs", "Jobs", Style::count}, all_.jobs},
         {{"missed", "Missed deadlines", may_miss_more() ? Style::hidden : Style::count},
          missed_of(all_)},
         {{"missed_summary", "Missed deadlines", may_miss_more() ? Style::text : Style::hidden},
          summary_of_misses()},
         {{"horizon_ms", "Horizon, ms", Style::number}, 1e3 * horizon_},
         datum("ddr_use", ddr_use()),
         {{"lost_weight_bytes", "Weights lost", chip_.keeps_weights ? Style::bytes : Style::hidden},
          all_.lost_weights.count()},
         datum("missed_share", ratio(missed_of(all_), all_.jobs)),
         datum("whole_period", covers_the_period()),
         datum("overloaded", is_overload()),
         datum("offered_fps", source_.frames_a_second())});
    if (proved_latency_)
      result_.figures.push_back(
          {{"latency_bound_ms", "Latency bound, ms", Style::number}, 1e3 * *proved_latency_});
  }

  std::vector<double> jobs_done_by_stream() const {
    return mapped(sequence<size_t>(0, tallies_.size()),
                  [&](size_t i) { return jobs_done_a_second(i); });
  }

  void add_streams(const std::vector<double>& millijoules) {
    Table& table = result_.layers;
    const Style of_power = millijoules.empty() ? Style::hidden : Style::number;
    table = {"streams",
             {{"name", "Stream"},
              {"workload", "Workload"},
              {"after", "", Style::hidden},
              {"jobs_per_second", "Jobs/s", Style::number},
              {"load", "Load", Style::percent},
              {"alone_ms", "Alone, ms", Style::number},
              {"busy_ms", "Busy", Style::number},
              {"mean_latency_ms", "Mean latency", Style::number},
              {"worst_latency_ms", "Worst", Style::number},
              {"deadline_ms", "Deadline", Style::number},
              {"jobs", "Jobs", Style::count},
              {"missed", may_miss_more() ? "Missed so far" : "Missed", Style::count},
              {"preemptions", "Pre-empted", source_.preempts ? Style::count : Style::hidden},
              {"energy_mj", "mJ a job", of_power},
              {"power_mw", "mW", of_power},
              {"ddr_bytes_per_job", "", Style::hidden}}};
    for (size_t i = 0; i < tallies_.size(); ++i) {
      const Scenario::Stream& stream = source_.streams[i];
      const StreamTally& tally = tallies_[i];
      table.add_row({{"name", stream.name},
                     {"workload", stream.workload.name},
                     {"after", stream.after ? Value(source_.streams[*stream.after].name) : Value()},
                     {"jobs_per_second", stream.jobs_a_second()},
                     {"load", load_of_stream(i)},
                     {"alone_ms", milliseconds(run_.scenario.network_of(i).alone.real())},
                     {"busy_ms", milliseconds(load_.jobs[i].cycles)},
                     {"mean_latency_ms", milliseconds(tally.latency / real(tally.jobs))},
                     {"worst_latency_ms", milliseconds(tally.worst_latency.real())},
                     {"deadline_ms", 1e3 * stream.deadline},
                     {"jobs", tally.jobs},
                     {"missed", missed_of(tally)},
                     {"preemptions", tally.preemptions},
                     {"ddr_bytes_per_job", saturate(load_.jobs[i].ddr_bytes)}});
      if (millijoules.empty()) continue;
      table.at(i, "energy_mj") = millijoules[i];
      table.at(i, "power_mw") = millijoules[i] * jobs_done_a_second(i);
    }
  }

  /// A row for each stint and core, in the order of their starts.
  void add_schedule() {
    Table table{"schedule",
                {{"stream", "Stream"},
                 {"job", "Job", Style::count},
                 {"core", "Core", Style::count},
                 {"ready_ms", "Ready, ms", Style::number},
                 {"start_ms", "Start", Style::number},
                 {"end_ms", "End", Style::number},
                 {"due_ms", "Due", Style::number},
                 {"late", "Late"}}};
    table.is_detail = true;
    std::vector<std::pair<const ScheduledJob::Stint*, const ScheduledJob*>> stints;
    for (const ScheduledJob& job : run_.schedule.jobs) {
      for (const ScheduledJob::Stint& stint : job.stints) stints.emplace_back(&stint, &job);
    }
    std::stable_sort(stints.begin(), stints.end(),
                     [](const auto& a, const auto& b) { return a.first->start < b.first->start; });
    for (const auto& [stint, job] : stints) {
      for (const int64_t core : stint->cores)
        table.add_row({{"stream", source_.streams[job->stream].name},
                       {"job", job->number + 1},
                       {"core", core},
                       {"ready_ms", milliseconds(job->ready.real())},
                       {"start_ms", milliseconds(stint->start.real())},
                       {"end_ms", milliseconds(stint->end.real())},
                       {"due_ms", milliseconds(job->due.real())},
                       {"late", job->end() > job->due}});
    }
    result_.tables.push_back(std::move(table));
  }

  static std::string time_text(double seconds) {
    return seconds >= 10 ? to_text(seconds, Style::number) + " s"
                         : to_text(1e3 * seconds, Style::number) + " ms";
  }

  std::string note_on_the_horizon() const {
    const double period = source_.common_period();
    const std::string start = "Jobs arrive for a horizon of " + time_text(horizon_);
    if (source_.horizon)
      return fmt::format("{}, as the scenario asks. The rates' common period is {}.", start,
                         time_text(period));
    if (run_.schedule.rounds() == 0)
      return fmt::format(
          "{}, as the rates' common period of {} would take long to simulate. A stream with a "
          "longer period than the horizon arrives at its start.",
          start, time_text(period));
    return fmt::format("{}, which is {} of the rates{}.", start,
                       counted(std::llround(horizon_ / period), "common period"),
                       run_.schedule.has_settled && !is_overload()
                           ? ". The last leaves the chip as it found it, so later ones are alike"
                           : "");
  }

  Diagnostic warning_of_unseen_jobs() const {
    const double period = source_.common_period();
    const bool is_a_part = run_.schedule.rounds() == 0;
    const bool can_be_asked = source_.jobs_within(period) <= real(limits::kScenarioJobs);
    return {"part-of-period",
            fmt::format("{}, so the missed deadlines and the worst latency are lower bounds",
                        is_a_part ? fmt::format("the horizon covers {} of the rates' common period "
                                                "of {}",
                                                time_text(horizon_), time_text(period))
                                  : "the schedule has not settled within the horizon"),
            "",
            can_be_asked ? "set a longer 'horizon'" : "round the rates to a shorter common period"};
  }

  void add_notes() {
    std::vector<std::string>& notes = result_.notes;
    if (is_overload())
      notes.push_back(fmt::format(
          "This is an overload: the chip gets through {} of the {} FPS that arrive. The queue "
          "grows "
          "without end, so the latencies hold only for this horizon.{}",
          to_text(frames_done_a_second(), Style::number),
          to_text(source_.frames_a_second(), Style::number),
          blames_the_backlog_ ? " No deadline has passed yet, but some must, so the jobs that are "
                                "unfinished at the horizon count as missed."
                              : ""));
    notes.push_back(note_on_the_horizon());
    if (proved_latency_)
      notes.push_back(fmt::format(
          "A later job may be slower than any here, but none is late: however the arrivals fall, "
          "the chip is idle again within {}.",
          time_text(*proved_latency_)));
    if (may_miss_more()) result_.warnings.push_back(warning_of_unseen_jobs());
    notes.emplace_back(
        "A latency runs from the arrival at the start of a job's chain to the job's end. Cycles "
        "are "
        "the mean over the cores. The scheduler and its host take no time. No schedule was "
        "validated.");
  }

  /// The writes are scaled by themselves, since weights that the first round fetches are only
  /// reads.
  DramUse dram_use_a_second() const {
    double of_a_second = 0;
    double of_the_run = 0;
    for (size_t i = 0; i < tallies_.size(); ++i) {
      const double written = run_.scenario.network_of(i).written.real();
      of_a_second += written * jobs_done_a_second(i);
      of_the_run += written * real(tallies_[i].jobs);
    }
    const DramUse all = dram_use_of(run_.statistics, chip_.ddr);
    const DramUse scaled = all.times(ddr_traffic_a_second(load_.share_done));
    const double bytes = scaled.read + scaled.written;
    const double written = std::min(all.written * of_a_second / std::max(of_the_run, 1.0), bytes);
    return {bytes - written, written, scaled.activated};
  }

  ScenarioPower power() const {
    return power_of(run_, load_.jobs,
                    {jobs_done_by_stream(), frames_done_a_second(), dram_use_a_second()});
  }

  Result& result_;
  const ChipFacts& chip_;
  const ScenarioRun& run_;
  const Scenario& source_;
  Load load_;
  double horizon_;
  std::vector<StreamTally> tallies_;
  StreamTally all_;
  double on_ddr_ = 0;
  std::optional<double> proved_latency_;  ///< Set where the schedule was not seen to settle.
  double strain_ = 0;                     ///< The load of whatever limits the chip most.
  /// Deadlines are so long that an overload has not made any job late yet.
  bool blames_the_backlog_ = false;
};

}  // namespace

void report_scenario(Result& result, const Config& config, const ScenarioRun& run) {
  ScenarioReporter(result, run).report(config);
}

}  // namespace npusim
