#pragma once

#include <memory>
#include <vector>

#include "fabric/chip_model.hpp"
#include "fabric/counter.hpp"
#include "fabric/tlm/arbiter.hpp"
#include "machines/gpnpu/hardware/categories.hpp"
#include "machines/gpnpu/hardware/command.hpp"

namespace npusim::gpnpu {

class Core;
class Link;
class LoopSkipper;

/// The cores behind one outward memory socket, with a link between their OCMs where they split
/// frames. A subclass gives them their jobs.
class Chip : public ChipModel {
 public:
  tlm::tlm_initiator_socket<> memory{"memory"};

  ~Chip() override;
  tlm::tlm_initiator_socket<>* memory_socket() override { return &memory; }

 protected:
  Chip(const sc_core::sc_module_name& name, RunContext& context, Parameters chip);

  /// Gives each core of `job.team` its part of `job.program`. They must have no other job. `on_end`
  /// is called once all have ended, and must not wait.
  void submit(const CoreJob& job, const std::function<void()>& on_end);
  Core& core(int64_t number) const { return *cores_[number]; }
  /// Declares the run's breakdown, which is read from `ledger` when the simulation has ended.
  void declare_breakdown(RunContext& context, const std::vector<Category>& categories,
                         const std::function<const std::vector<Owned>&()>& ledger) const;

  const Parameters chip_;

 private:
  std::unique_ptr<Link> link_;
  std::unique_ptr<LoopSkipper> skipper_;
  std::vector<std::unique_ptr<Core>> cores_;
  std::unique_ptr<Arbiter> arbiter_;
};

/// Runs one program for each job: on every core, or split over its team. Cores that a team leaves
/// out are not built. The program must outlive the chip.
class OneProgramChip : public Chip {
 public:
  OneProgramChip(const sc_core::sc_module_name& name, RunContext& context, const Parameters& chip,
                 const Program& program);

  void run_job() override { run_job_at(Bytes()); }
  /// The same, with the job's memory from `base` on.
  void run_job_at(Bytes base);
  std::optional<double> share_done() const override;

 private:
  const std::vector<Owned>& deciding_ledger() const;

  const Program& program_;
  Counter finished_;
};

}  // namespace npusim::gpnpu
