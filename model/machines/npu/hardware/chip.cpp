// The cores behind one memory socket.
#include "fabric/chip_model.hpp"
#include "fabric/tlm/arbiter.hpp"
#include "machines/npu/hardware/core.hpp"

namespace npusim::npu {
namespace {

/// A core with a thread that runs one program on it.
class Runner : public sc_core::sc_module {
 public:
  Core core;
  /// Its ledger at its end.
  std::vector<decltype(Core::ledger)::Totals> steps;

  SC_HAS_PROCESS(Runner);
  Runner(const sc_core::sc_module_name& name, RunContext& context, const Parameters& chip,
         std::function<void(Runner&)> job)
      : sc_module(name), core("npu", context, chip), job_(std::move(job)) {
    SC_THREAD(run);
  }

 private:
  void run() { job_(*this); }

  std::function<void(Runner&)> job_;
};

class Chip : public ChipModel {
 public:
  Chip(const sc_core::sc_module_name& name, RunContext& context, const Parameters& chip,
       const Program& program, int64_t runs)
      : ChipModel(name), finished_("finished cores", context.watchdog) {
    for (int64_t number = 0; number < chip.cores; ++number) {
      const auto job = [this, &program, runs, number](Runner& runner) {
        for (int64_t run = 0; run < runs; ++run)
          runner.core.run(program, program.ddr_size * number);
        runner.steps = runner.core.ledger.steps();
        last_ = &runner;
        finished_.add();
      };
      runners_.push_back(
          std::make_unique<Runner>(fmt::format("core{}", number).c_str(), context, chip, job));
    }
    if (chip.cores > 1) {
      arbiter_ = std::make_unique<Arbiter>("arbiter", chip.ddr_queue);
      for (const auto& runner : runners_)
        context.connect(runner->core.memory.ddr.socket, arbiter_->socket);
    }
    // The breakdown is that of the core which finishes last.
    for (size_t i = 0; i < kCategories.size(); ++i) {
      context.declare_category(kCategories.at(i), [this, i] {
        return mapped(last_->steps, [&](const auto& step) { return step.at(i); });
      });
    }
  }

  tlm::tlm_initiator_socket<>* memory_socket() override {
    return arbiter_ ? &arbiter_->out.socket : &runners_[0]->core.memory.ddr.socket;
  }
  void run_job() override { finished_.wait_for(count_of(runners_)); }

 private:
  Counter finished_;
  std::vector<std::unique_ptr<Runner>> runners_;
  const Runner* last_ = nullptr;
  std::unique_ptr<Arbiter> arbiter_;
};

}  // namespace

Simulation simulation_of(const Parameters& chip, const Program& program, int64_t runs) {
  return {chip.clock, DdrParameters(chip), [&chip, &program, runs](RunContext& context) {
            return std::make_unique<Chip>("chip", context, chip, program, runs);
          }};
}

double count_events(const Parameters& chip, const Program& program) {
  constexpr double of_a_burst = 3;
  double events = 0;
  for (const Task& task : program.tasks) {
    const auto bursts = [&](const Transfers& transfers, int64_t capacity) {
      const int64_t bytes = bytes_of(transfers);
      return ratio(bytes, capacity == 0 ? FetchUnit::burst_for(bytes, chip)
                                        : ReadQueue::burst_for(bytes, capacity, chip));
    };
    const ArrayWork& work = task.array;
    const double stripes = real(ceil_div(work.kernels.count, chip.kernels)) *
                           real(ceil_div(work.pixels(), chip.short_stripe()));
    events += real(task.times) * of_a_burst *
              (1 + stripes + bursts(task.weights, 0) +
               bursts(task.operand, chip.operand_queue * chip.atom) +
               bursts(task.input,
                      task.engine == Engine::array ? 0 : input_capacity_for(task.engine, chip)));
  }
  return events;
}

}  // namespace npusim::npu
