#include "fabric/harness.hpp"

#include "core/log.hpp"
#include "core/stopwatch.hpp"
#include "fabric/chip_model.hpp"
#include "fabric/kernel_scope.hpp"
#include "fabric/memory/ddr.hpp"
#include "fabric/memory/dram.hpp"
#include "fabric/memory/pcie_link.hpp"

namespace npusim {
namespace {

/// Runs the job, and reads the clock when it ends.
class Host : public sc_core::sc_module {
 public:
  SC_HAS_PROCESS(Host);
  Host(const sc_core::sc_module_name& name, RunContext& context, ChipModel& chip)
      : sc_module(name), clock_(context.clock), chip_(chip) {
    SC_THREAD(run);
  }

  std::optional<Cycles> finished_at;

 private:
  void run() {
    chip_.run_job();
    finished_at = clock_.now();
  }

  const Clock& clock_;
  ChipModel& chip_;
};

std::unique_ptr<MemoryTarget> memory_for(const Simulation& simulation, RunContext& context) {
  if (const auto* ddr = std::get_if<DdrParameters>(&simulation.memory)) {
    if (ddr->device) return std::make_unique<Dram>("memory", context, *ddr);
    return std::make_unique<Ddr>("memory", context, *ddr);
  }
  if (const auto* link = std::get_if<PcieParameters>(&simulation.memory))
    return std::make_unique<PcieLink>("memory", context, *link);
  return nullptr;
}

/// Runs until nothing is left to do, in slices that grow until each takes a noticeable real time.
void run_showing_progress(const ChipModel& chip, const Clock& clock) {
  const Stopwatch whole;
  sc_core::sc_time slice = clock.span(Cycles(int64_t{1} << 16));
  sc_core::sc_start(sc_core::SC_ZERO_TIME);
  while (sc_core::sc_pending_activity()) {
    const Stopwatch stopwatch;
    const sc_core::sc_time left = sc_core::sc_max_time() - time_now();
    const sc_core::sc_time idle = sc_core::sc_time_to_pending_activity();
    sc_core::sc_start(idle + std::min(slice, left - idle), sc_core::SC_EXIT_ON_STARVATION);
    if (stopwatch.seconds() < 0.1 && slice < left / 4) slice *= 2;
    if (time_now() == sc_core::sc_max_time()) return;
    if (whole.seconds() < 0.5) continue;
    log_progress([&] {
      const std::optional<double> share = chip.share_done();
      return fmt::format("{} cycles are simulated{}", with_commas(clock.now().count()),
                         share ? fmt::format(", about {:.0f}% of this job", 100 * *share) : "");
    });
  }
}

const DramDevice* device_of(const Simulation& simulation) {
  const auto* ddr = std::get_if<DdrParameters>(&simulation.memory);
  return ddr != nullptr ? ddr->device.get() : nullptr;
}

/// Skipping gains nothing on a short job. An event costs more where a DRAM device serves it.
bool is_worth_skipping_in(const Simulation& simulation) {
  return simulation.events > (device_of(simulation) != nullptr ? 5'000 : 50'000);
}

Statistics run_to_the_end(const Simulation& simulation, RunContext& context) {
  const auto* ddr = std::get_if<DdrParameters>(&simulation.memory);
  context.follows_addresses = ddr != nullptr && (ddr->device || context.requests != nullptr);
  const std::unique_ptr<ChipModel> chip = simulation.build(context);
  const std::unique_ptr<MemoryTarget> memory = memory_for(simulation, context);
  if (memory) context.connect(*chip->memory_socket(), memory->socket);
  Host host("host", context, *chip);
  run_showing_progress(*chip, context.clock);
  if (!host.finished_at) {
    fail_simulation("deadlock at {}:{}{}", time_now().to_string(), chip->describe_waits(),
                    context.watchdog.describe());
  }
  Statistics statistics = context.read_statistics();
  statistics.traffic = context.traffic.profile(context.clock.span(*host.finished_at),
                                               seconds(*host.finished_at, simulation.clock));
  statistics.add({"cycles",
                  Statistic::Unit::cycles,
                  "The kernel's clock when the job ended",
                  {host.finished_at->real()}});
  statistics.add({std::string(kSkippedCycles),
                  Statistic::Unit::cycles,
                  "Those that repeat simulated ones, and were skipped",
                  {context.skipped.real()}});
  return statistics;
}

}  // namespace

Statistics Harness::simulate(const Simulation& simulation, bool skips, Timeline* timeline,
                             RequestLog* requests) {
  const Stopwatch stopwatch;
  Statistics statistics;
  in_fresh_kernel([&] {
    RunContext context(simulation.clock, timeline, options_.checks_protocol);
    context.requests = requests;
    context.may_remember = skips;
    context.is_long = is_worth_skipping_in(simulation);
    context.may_skip = skips && context.is_long;
    if (const DramDevice* device = device_of(simulation))
      context.shortest_repeat = context.clock.of_seconds(device->steady_seconds());
    statistics = run_to_the_end(simulation, context);
  });
  if (timeline != nullptr) timeline->end_simulation(statistics.cycles("cycles"));
  if (requests != nullptr)
    requests->start += seconds(statistics.cycles("cycles"), simulation.clock);
  seconds_ += stopwatch.seconds();

  const Cycles owned = total_of(statistics.breakdown());
  assert_law(owned == statistics.cycles("cycles"),
             "the ledger holds {} cycles, and the clock shows {}", owned.count(),
             statistics.cycles("cycles").count());
  return statistics;
}

}  // namespace npusim
