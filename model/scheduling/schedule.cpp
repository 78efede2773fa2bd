#include "scheduling/schedule.hpp"

#include <bitset>
#include <unordered_set>

#include "core/errors.hpp"
#include "machines/jobs.hpp"

namespace npusim {
namespace {

using CoreSet = std::bitset<64>;

std::vector<int64_t> cores_of(const Scenario::Stream& stream, int64_t cores) {
  if (stream.cores.empty()) return sequence<int64_t>(0, cores);
  if (stream.cores.back() >= cores)
    throw CannotRun(
        Diagnostic{"cannot-run",
                   fmt::format("stream {} is bound to core {}, but the chip has {}",
                               quote(stream.name), stream.cores.back(), counted(cores, "core")),
                   "", "cores are numbered from 0"}
            .at(stream.place));
  return stream.cores;
}

std::vector<TypicalJob> typical_jobs(const CompiledScenario& scenario, const Schedule& schedule) {
  std::vector<TypicalJob> jobs(scenario.streams.size());
  std::vector<double> finished(jobs.size());
  const Cycles warm_up = end_of_warm_up(scenario, schedule);
  for (const ScheduledJob& job : schedule.jobs) {
    if (!job.is_finished || job.origin < warm_up) continue;
    jobs[job.stream].cycles += (job.busy() - job.spare).real();
    jobs[job.stream].ddr_bytes += job.ddr.real();
    jobs[job.stream].waking += job.waking().real();
    ++finished[job.stream];
  }
  for (size_t i = 0; i < jobs.size(); ++i) {
    jobs[i] = finished[i] > 0
                  ? TypicalJob{jobs[i].cycles / finished[i], jobs[i].ddr_bytes / finished[i],
                               jobs[i].waking / finished[i]}
                  : TypicalJob{scenario.network_of(i).alone.real(), 0};
  }
  return jobs;
}

/// One stream's use of the cores.
struct CoreDemand {
  CoreSet allowed;
  int64_t team = 1;
  double jobs_at_once = 0;
  double share_done = 1;

  /// Of the `available` cores, how many in `set` it keeps busy however it is placed.
  double forced_into(CoreSet set, CoreSet available) const {
    const auto elsewhere = static_cast<int64_t>((allowed & available & ~set).count());
    const auto in_all = static_cast<int64_t>((allowed & available).count());
    return jobs_at_once * share_done *
           real(std::max<int64_t>(std::min(team, in_all) - elsewhere, 0));
  }
};

/// The streams' sets, and as many of their unions and intersections as are quick to go through.
std::vector<CoreSet> sets_worth_checking(const std::vector<CoreDemand>& demands, CoreSet all) {
  constexpr size_t most = 2048;
  std::vector<CoreSet> own;
  for (const CoreDemand& demand : demands) append_once(own, demand.allowed);
  std::vector<CoreSet> sets = own;
  append_once(sets, all);
  std::unordered_set<CoreSet> known(sets.begin(), sets.end());
  for (size_t i = 0; i < sets.size() && sets.size() < most; ++i) {
    for (const CoreSet other : own) {
      for (const CoreSet set : {sets[i] | other, sets[i] & other}) {
        if (set.any() && known.insert(set).second) sets.push_back(set);
      }
    }
  }
  return sets;
}

std::pair<double, CoreSet> busiest_of(const std::vector<CoreSet>& sets, CoreSet available,
                                      const std::vector<CoreDemand>& demands) {
  std::pair<double, CoreSet> busiest{0, {}};
  for (CoreSet set : sets) {
    if ((set &= available).none()) continue;
    double busy = 0;
    for (const CoreDemand& demand : demands) busy += demand.forced_into(set, available);
    busy /= static_cast<double>(set.count());
    if (busy > busiest.first) busiest = {busy, set};
  }
  return busiest;
}

/// Slows the streams of the most overloaded set down until it is just full, and goes on with the
/// other cores.
void share_out_overloads(std::vector<CoreDemand> demands, CoreSet available, Load& load) {
  const std::vector<CoreSet> sets = sets_worth_checking(demands, available);
  for (;;) {
    const auto [busy, set] = busiest_of(sets, available, demands);
    load.busiest = std::max(load.busiest, busy);
    if (busy <= 1) return;
    for (size_t i = 0; i < demands.size(); ++i) {
      if (demands[i].forced_into(set, available) == 0) continue;
      demands[i].share_done /= busy;
      load.share_done[i] = std::min(load.share_done[i], demands[i].share_done);
      const auto used = static_cast<int64_t>((demands[i].allowed & set).count());
      demands[i].team -= std::min(used, demands[i].team);
    }
    available &= ~set;
  }
}

}  // namespace

CompiledScenario::CompiledScenario(const Scenario& source, ChipFacts chip)
    : source(source), chip(std::move(chip)) {
  if (const Die* die = this->chip.die) {
    waking = cycles_in(die->technology().idling.wake_seconds);
    idle_cores_forget = die->technology().idling.loses_memory();
  }
  for (const Scenario::Stream& stream : source.streams)
    streams.push_back({0, cores_of(stream, this->chip.cores)});
}

void CompiledScenario::add_networks(const std::function<Network(const Workload&)>& compile) {
  std::map<std::string, size_t> by_hash;
  for (size_t i = 0; i < streams.size(); ++i) {
    const Scenario::Stream& stream = source.streams[i];
    const auto [known, is_new] = by_hash.try_emplace(stream.workload.hash, networks.size());
    streams[i].network = known->second;
    try {
      if (is_new) networks.push_back(compile(stream.workload));
    } catch (const CannotRun& refusal) {
      throw CannotRun(refusal.diagnostic().at(stream.place));
    }
  }
}

void CompiledScenario::Part::take_from(const Statistics& run_alone) {
  alone = run_alone.cycles("cycles");
  shared_traffic = run_alone.starting_with("memory.");
  shared_traffic.include("", run_alone.starting_with("chip.link."));
}

void CompiledScenario::Network::add(const Block& block, Part part, const Statistics& alone) {
  part.take_from(alone);
  length += block.times;
  team_size = std::max(team_size, part.team_size);
  this->alone += part.alone * block.times;
  steps += part.steps * real(block.times);
  events += part.events;
  written += alone.bytes("memory.written_bytes") * block.times;
  for (const char* bus : {"memory.read_busy", "memory.write_busy", "chip.link.busy"})
    on_shared_buses += alone.has(bus) ? alone.cycles(bus) * block.times : Cycles();
  parts[block.number] = std::move(part);
}

void CompiledScenario::Network::finish(const Workload& workload, std::vector<Block> blocks,
                                       const std::map<int64_t, Profile>& courses,
                                       const ChipFacts& chip) {
  route = route_of(workload, std::move(blocks));
  course = course_along(route, courses);
  for (const Step& step : route) {
    for (const Block& block : step.blocks)
      first_token += step.phase < RequestPhase::decode ? step.times * block.times : 0;
  }
  is_steady = !chip.ddr.device || seconds(alone, chip.clock) >= chip.ddr.device->steady_seconds();
}

const CompiledScenario::Part& CompiledScenario::Network::part_at(int64_t position) const {
  for (const Step& step : route) {
    int64_t each_time = 0;
    for (const Block& block : step.blocks) each_time += block.times;
    if (position >= each_time * step.times) {
      position -= each_time * step.times;
      continue;
    }
    position %= each_time;
    for (const Block& block : step.blocks) {
      if ((position -= block.times) < 0) return parts.at(block.number);
    }
  }
  fail_simulation("a job ran past the end of its network");
}

bool CompiledScenario::always_has_the_chip(size_t stream) const {
  return network_of(stream).team_size == chip.cores && !can_be_preempted(stream);
}

bool CompiledScenario::can_be_preempted(size_t stream) const {
  return any_of(sequence<size_t>(0, streams.size()), [&](size_t other) {
    return source.can_preempt(other, stream) && share_a_core(stream, other);
  });
}

bool CompiledScenario::share_a_core(size_t stream, size_t other) const {
  return any_of(streams[stream].cores,
                [&](int64_t core) { return contains(streams[other].cores, core); });
}

WeightResidency CompiledScenario::residency_on(int64_t core) const {
  std::vector<Footprint> programs(networks.size());
  Bytes kept;
  for (const Stream& stream : streams) {
    if (!contains(stream.cores, core)) continue;
    kept = std::max(kept, networks[stream.network].kept);
    // Of a network's parts, the largest overwrites the most.
    Footprint& largest = programs[stream.network];
    for (const auto& [number, part] : networks[stream.network].parts) {
      if (part.footprint.working + part.footprint.weights > largest.working + largest.weights)
        largest = part.footprint;
    }
  }
  WeightResidency residency(programs, chip.ocm - kept);
  if (idle_cores_forget) residency.lose_all();
  return residency;
}

Cycles ScheduledJob::busy() const {
  Cycles sum;
  for (const Stint& stint : stints) sum += stint.end - stint.start;
  return sum;
}

Cycles ScheduledJob::waking() const {
  Cycles sum;
  for (const Stint& stint : stints) sum += stint.awake - stint.start;
  return sum;
}

double Schedule::queue_growth() const {
  constexpr int64_t rounds_seen = 4;
  if (has_settled || rounds() <= rounds_seen) return 0;
  const auto growth = [&](int64_t ago) {
    return queue_lengths.end()[-1 - ago] - queue_lengths.end()[-2 - ago];
  };
  for (int64_t ago = 0; ago < rounds_seen; ++ago) {
    if (growth(ago) <= 0) return 0;
  }
  return 2 * growth(0) >= growth(rounds_seen - 1) ? growth(0) : 0;
}

Cycles end_of_warm_up(const CompiledScenario& scenario, const Schedule& schedule) {
  return schedule.rounds() > 1 ? scenario.cycles_in(scenario.round) : Cycles();
}

Load load_of(const CompiledScenario& scenario, const Schedule& schedule) {
  const int64_t cores = scenario.chip.cores;
  Load load;
  load.jobs = typical_jobs(scenario, schedule);
  std::vector<CoreDemand> demands(scenario.streams.size());
  for (size_t i = 0; i < demands.size(); ++i) {
    CoreDemand& demand = demands[i];
    for (const int64_t core : scenario.streams[i].cores) demand.allowed.set(core);
    demand.team = scenario.network_of(i).team_size;
    demand.jobs_at_once = scenario.source.streams[i].jobs_a_second() * load.jobs[i].cycles /
                          scenario.chip.clock.real();
    load.by_stream.push_back(demand.jobs_at_once * ratio(demand.team, cores));
    load.chip += load.by_stream.back();
    // Cores that are too few for another team stay idle.
    const double own =
        demand.jobs_at_once / real(count_of(scenario.streams[i].cores) / demand.team);
    load.busiest = std::max(load.busiest, own);
    load.share_done.push_back(1 / std::max(own, 1.0));
  }
  share_out_overloads(demands, ~CoreSet() >> (64 - cores), load);
  return load;
}

}  // namespace npusim
