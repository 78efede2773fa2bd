// The cores behind one memory socket.
#include "fabric/chip_model.hpp"
#include "fabric/tlm/arbiter.hpp"
#include "machines/npu/hardware/core.hpp"
#include "scheduling/scheduler.hpp"

namespace npusim::npu {
namespace {

class Chip : public ChipModel {
 public:
  tlm::tlm_initiator_socket<>* memory_socket() override {
    return arbiter_ ? &arbiter_->out.socket : &cores_[0]->memory.ddr.socket;
  }

 protected:
  Chip(const sc_core::sc_module_name& name, RunContext& context, const Parameters& chip)
      : ChipModel(name) {
    for (int64_t number = 0; number < chip.cores; ++number)
      cores_.push_back(
          std::make_unique<Core>(fmt::format("core{}", number).c_str(), context, chip));
    if (chip.cores == 1) return;
    arbiter_ = std::make_unique<Arbiter>("arbiter", chip.ddr_queue);
    for (const auto& core : cores_) context.connect(core->memory.ddr.socket, arbiter_->socket);
  }

  std::vector<std::unique_ptr<Core>> cores_;

 private:
  std::unique_ptr<Arbiter> arbiter_;
};

/// The breakdown is that of the core which finishes last.
class OneProgramChip : public Chip {
 public:
  OneProgramChip(const sc_core::sc_module_name& name, RunContext& context, const Parameters& chip,
                 const Program& program, int64_t runs)
      : Chip(name, context, chip),
        program_(program),
        runs_(runs),
        finished_("finished cores", context.watchdog) {
    for (size_t i = 0; i < kWorkingCategories; ++i) {
      context.declare_category(kCategories.at(i), [this, i] {
        return mapped(last_->ledger.steps(), [&](const auto& step) { return step.at(i); });
      });
    }
  }

  void run_job() override {
    for (int64_t number = 0; number < count_of(cores_); ++number) {
      cores_[number]->submit({&program_, {}, {runs_, 0}, program_.ddr_size * number},
                             [this, number] {
                               last_ = cores_[number].get();
                               finished_.add();
                             });
    }
    finished_.wait_for(count_of(cores_));
  }
  std::optional<double> share_done() const override {
    return ratio(cores_[0]->layers_done(), runs_ * count_of(program_.layers));
  }

 private:
  const Program& program_;
  int64_t runs_;
  Counter finished_;
  Core* last_ = nullptr;
};

/// The breakdown is the mean over the cores.
class ScheduledChip : public Chip, private ScheduledCores {
 public:
  ScheduledChip(const sc_core::sc_module_name& name, RunContext& context, const Parameters& chip,
                const CompiledScenario& scenario, const std::vector<Program>& programs,
                Schedule& schedule)
      : Chip(name, context, chip),
        programs_(programs),
        scheduler_(context, *this, scenario, schedule) {
    // Behind a job's own memory there is room to save the OCM.
    for (const Program& program : programs)
      ddr_stride_ = std::max(ddr_stride_, program.ddr_size + Bytes(chip.ocm));
    for (size_t i = 0; i < kCategories.size(); ++i)
      context.declare_category(kCategories.at(i), [this, i] { return mean_.at(i); });
  }

  void run_job() override {
    scheduler_.run();
    std::vector<Cycles> sum(kCategories.size());
    for (const auto& core : cores_) {
      for (const auto& step : core->ledger.steps())
        std::transform(sum.begin(), sum.end(), step.begin(), sum.begin(), std::plus<>());
    }
    mean_ = scheduler_.mean_ledger(sum, static_cast<size_t>(Category::idle));
  }
  std::optional<double> share_done() const override { return scheduler_.share_done(); }

 private:
  void start(const Order& order, const std::function<void()>& on_end) override {
    const int64_t core = order.team[0];
    cores_[core]->submit({&programs_[order.part.program], order.from, order.part.end,
                          ddr_stride_ * core, order.part.first_name},
                         on_end);
  }
  Bookmark next_stop(int64_t core) const override { return cores_[core]->next(); }
  void stop_at(int64_t core, Bookmark place) override { cores_[core]->stop_at(place); }
  Progress progress_of(int64_t core) const override {
    return {real(cores_[core]->layers_done()), cores_[core]->memory.moved_in_ddr(),
            cores_[core]->next(), true};
  }

  const std::vector<Program>& programs_;
  Scheduler scheduler_;
  Bytes ddr_stride_;  ///< Between the cores' parts of DDR.
  std::vector<Cycles> mean_;
};

}  // namespace

Simulation simulation_of(const Parameters& chip, const Program& program, int64_t runs) {
  return {chip.clock, DdrParameters(chip), [&chip, &program, runs](RunContext& context) {
            return std::make_unique<OneProgramChip>("chip", context, chip, program, runs);
          }};
}

Simulation simulation_of(const Parameters& chip, const CompiledScenario& scenario,
                         const std::vector<Program>& programs, Schedule& schedule) {
  return {chip.clock, DdrParameters(chip), [&](RunContext& context) {
            return std::make_unique<ScheduledChip>("chip", context, chip, scenario, programs,
                                                   schedule);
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
