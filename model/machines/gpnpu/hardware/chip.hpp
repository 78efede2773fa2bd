#pragma once

#include <memory>
#include <vector>

#include "fabric/chip_model.hpp"
#include "fabric/tlm/arbiter.hpp"
#include "machines/gpnpu/program.hpp"

namespace npusim::gpnpu {

class Core;

/// The cores behind one outward memory socket. Each runs the program once for each job. The
/// parameters and the program must outlive the chip.
class Chip : public ChipModel {
 public:
  tlm::tlm_initiator_socket<> memory{"memory"};

  Chip(const sc_core::sc_module_name& name, RunContext& context, const Parameters& chip,
       const Program& program);
  ~Chip() override;

  void run_job() override { run_job_at(Bytes()); }
  /// The same, with the job's memory from `base` on.
  void run_job_at(Bytes base);
  std::optional<double> share_done() const override;
  tlm::tlm_initiator_socket<>* memory_socket() override { return &memory; }

 private:
  void declare_statistics(RunContext& context) const;
  const Core& last_to_finish() const;

  Bytes ddr_size_;
  std::vector<std::unique_ptr<Core>> cores_;
  std::unique_ptr<Arbiter> arbiter_;
};

}  // namespace npusim::gpnpu
