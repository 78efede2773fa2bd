#include "scheduling/whole_chip.hpp"

#include "core/errors.hpp"
#include "fabric/chip_model.hpp"
#include "io/text.hpp"
#include "scheduling/scheduler.hpp"
#include "scheduling/simulate.hpp"

namespace npusim {
namespace {

using Network = CompiledScenario::Network;
using Part = CompiledScenario::Part;

/// Lets the times of the parts pass, as the scheduler starts them.
class TimedChip : public ChipModel, private ScheduledCores {
 public:
  TimedChip(const sc_core::sc_module_name& name, RunContext& context,
            const CompiledScenario& scenario, const std::vector<CategoryName>& categories,
            const std::vector<std::optional<Cycles>>& intervals, Schedule& schedule)
      : ChipModel(name),
        clock_(context.clock),
        scenario_(scenario),
        intervals_(intervals),
        schedule_(schedule),
        scheduler_(context, *this, scenario, schedule),
        ledger_(categories.size()) {
    for (size_t i = 0; i < categories.size(); ++i)
      context.declare_category(categories[i], [this, i] { return ledger_[i]; });
    SC_METHOD(end_part);
    sensitive << part_ended_;
    dont_initialize();
  }

  void run_job() override {
    scheduler_.run();
    ledger_.back() += clock_.now();
    ledger_ = scheduler_.mean_ledger(ledger_, ledger_.size() - 1);
  }
  std::optional<double> share_done() const override { return scheduler_.share_done(); }

 private:
  SC_HAS_PROCESS(TimedChip);

  void start(const Order& order, const std::function<void()>& on_end) override {
    const Part& part = order.part;
    const std::optional<Part>& swap = scenario_.networks[part.program].swap;
    Cycles time = take(part);
    progress_.spare = Cycles();
    if (swap && !order.lost_weights.zero()) {
      time += take(*swap);
    } else if (const std::optional<Cycles>& interval = intervals_[part.program]) {
      // It entered the chip when it arrived, behind the job before it.
      time = std::clamp(order.ready + part.alone - clock_.now(), std::min(*interval, time), time);
      overlap(part, part.alone - time);
      progress_.spare = time - std::min(*interval, time);
    }
    running_ = &part;
    on_end_ = on_end;
    part_ended_.notify(clock_.span(clock_.now() + time) - time_now());
  }

  Cycles take(const Part& part) {
    ++schedule_.skipped[&part];
    progress_.ddr += part.shared_traffic.bytes("memory.read_bytes") +
                     part.shared_traffic.bytes("memory.written_bytes");
    return part.alone;
  }

  /// Takes the cycles that a job shared with the one before off its categories. Those in which the
  /// chip works come last, and so give last.
  void overlap(const Part& part, Cycles shared) {
    ledger_.back() += shared;
    for (size_t i = 0; i + 1 < ledger_.size(); ++i) {
      const Cycles given = std::min(shared, part.owned[i]);
      ledger_[i] -= given;
      shared -= given;
    }
  }

  void end_part() {
    progress_.steps += running_->steps;
    progress_.reached = running_->end;
    on_end_();
  }

  Bookmark next_stop(int64_t /*core*/) const override { return running_->end; }
  void stop_at(int64_t /*core*/, Bookmark /*place*/) override {}
  Progress progress_of(int64_t /*core*/) const override { return progress_; }

  Clock clock_;
  const CompiledScenario& scenario_;
  const std::vector<std::optional<Cycles>>& intervals_;
  Schedule& schedule_;
  Scheduler scheduler_;
  std::vector<Cycles> ledger_;
  const Part* running_ = nullptr;
  std::function<void()> on_end_;
  sc_core::sc_event part_ended_;
  Progress progress_{0, {}, {}, true};
};

/// A part that cannot be stopped within. `network` is the number of its network.
Part part_of(size_t network, const Statistics& once, const WholeChip& chip) {
  Part part{network, 0, {1, 0}, 1, 1};
  part.events = 1;
  part.owned = mapped(once.breakdown(), [](const auto& category) { return category.second; });
  part.owned.resize(chip.categories.size() + 1);
  return part;
}

Network network_of(size_t number, const TimedNetwork& timed, const Workload& workload,
                   const WholeChip& chip) {
  Network network;
  std::vector<Block> blocks;
  std::map<int64_t, Profile> courses;
  for (const auto& [block, once] : timed.blocks) {
    Part part = part_of(number, once, chip);
    part.events = real(block.times);
    if (timed.swap) {
      // Each network takes all the memory, and so loses all its weights to any other.
      part.footprint.weights = std::max(timed.swap->bytes("memory.read_bytes"), Bytes(1));
      part.footprint.working = chip.facts.ocm - part.footprint.weights;
    }
    network.add(block, std::move(part), once);
    blocks.push_back(block);
    courses[block.number] = {};
  }
  network.finish(workload, std::move(blocks), courses, chip.facts);
  // The scheduler's own skipping would not let jobs overlap.
  network.is_steady = !timed.interval;
  if (timed.swap) {
    network.swap = part_of(number, *timed.swap, chip);
    network.swap->take_from(*timed.swap);
  }
  return network;
}

/// What the hosts do is not timed, and the report says so.
void add_hosts(Result& result, const Scenario& scenario, const std::vector<const Result*>& alone) {
  std::optional<double> least_share;
  for (size_t i = 0; i < alone.size(); ++i) {
    const std::string stream = "stream " + quote(scenario.streams[i].name);
    append(result.warnings, all_at(stream, alone[i]->warnings));
    if (alone[i]->scope.empty()) continue;
    result.host_macs += alone[i]->host_macs * saturate(result.layers.number(i, "jobs"));
    result.notes.push_back(fmt::format("The times of {} are of the {}.", stream, alone[i]->scope));
    least_share = std::min(least_share.value_or(1), alone[i]->timed_share());
    result.scope = "chip only";
  }
  if (least_share) result.figures.push_back(datum("timed_mac_share", *least_share));
}

}  // namespace

std::vector<CategoryName> with_idling(std::vector<CategoryName> categories, bool is_scenario) {
  if (is_scenario) categories.push_back(kNoJob);
  return categories;
}

bool has_several_networks(const Scenario& scenario) {
  return any_of(scenario.streams, [&](const Scenario::Stream& stream) {
    return stream.workload.hash != scenario.streams[0].workload.hash;
  });
}

Result run_on_the_whole_chip(const Config& config, const Scenario& scenario, Harness& harness,
                             const WholeChip& chip) {
  if (harness.records_requests())
    fail(
        "--dram-trace: on this machine a scenario simulates each workload only once; trace that "
        "run");
  for (const Scenario::Stream& stream : scenario.streams) {
    if (stream.cores.empty()) continue;
    throw CannotRun(
        Diagnostic{"cannot-run",
                   fmt::format("stream {} is bound to cores, but each job takes all of {}",
                               quote(stream.name), config.name),
                   "", "remove 'cores'"}
            .at(stream.place));
  }
  Scenario own = scenario;
  CompiledScenario compiled(own, chip.facts);
  std::vector<TimedNetwork> timed;
  compiled.add_networks([&](const Workload& workload) {
    const size_t number = timed.size();
    return network_of(number, timed.emplace_back(chip.time(workload)), workload, chip);
  });
  const auto intervals = mapped(timed, [](const TimedNetwork& one) { return one.interval; });
  const std::vector<CategoryName> categories = with_idling(chip.categories, true);
  Result result;
  result.machine = timed[0].alone.machine;
  report_scenario(
      result, config, simulate_schedule(compiled, own, harness, [&](Schedule& schedule) {
        return Simulation{chip.facts.clock, {}, [&](RunContext& context) {
                            return std::make_unique<TimedChip>("chip", context, compiled,
                                                               categories, intervals, schedule);
                          }};
      }));
  add_hosts(result, own, mapped(compiled.streams, [&](const CompiledScenario::Stream& stream) {
              return static_cast<const Result*>(&timed[stream.network].alone);
            }));
  if (scenario.preempts)
    result.notes.emplace_back(
        "On this machine a job is pre-empted only between its blocks, if it has any.");
  return result;
}

}  // namespace npusim
