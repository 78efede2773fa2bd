#include "fabric/harness.hpp"

#include "core/stopwatch.hpp"
#include "fabric/chip_model.hpp"
#include "fabric/kernel_scope.hpp"
#include "fabric/memory/ddr.hpp"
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
  if (const auto* ddr = std::get_if<DdrParameters>(&simulation.memory))
    return std::make_unique<Ddr>("memory", context, *ddr);
  if (const auto* link = std::get_if<PcieParameters>(&simulation.memory))
    return std::make_unique<PcieLink>("memory", context, *link);
  return nullptr;
}

Statistics run_to_the_end(const Simulation& simulation, RunContext& context) {
  const std::unique_ptr<ChipModel> chip = simulation.build(context);
  const std::unique_ptr<MemoryTarget> memory = memory_for(simulation, context);
  if (memory) context.connect(*chip->memory_socket(), memory->socket);
  Host host("host", context, *chip);
  sc_core::sc_start();
  if (!host.finished_at) {
    fail_simulation("deadlock at {}:{}{}", sc_core::sc_time_stamp().to_string(),
                    chip->describe_waits(), context.watchdog.describe());
  }
  Statistics statistics = context.read_statistics();
  statistics.add({"cycles",
                  Statistic::Unit::cycles,
                  "The kernel's clock when the job ended",
                  {host.finished_at->real()}});
  return statistics;
}

}  // namespace

Statistics Harness::simulate(const Simulation& simulation, Timeline* timeline) {
  const Stopwatch stopwatch;
  Statistics statistics;
  in_fresh_kernel([&] {
    RunContext context(simulation.clock, timeline, options_.checks_protocol);
    statistics = run_to_the_end(simulation, context);
  });
  if (timeline != nullptr) timeline->end_simulation();
  seconds_ += stopwatch.seconds();

  const Cycles owned = total_of(statistics.breakdown());
  assert_law(owned == statistics.cycles("cycles"),
             "the ledger holds {} cycles, and the clock shows {}", owned.count(),
             statistics.cycles("cycles").count());
  return statistics;
}

}  // namespace npusim
