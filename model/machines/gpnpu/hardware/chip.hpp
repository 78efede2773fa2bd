#pragma once

#include <memory>
#include <vector>

#include "fabric/arbiter.hpp"
#include "fabric/watchdog.hpp"
#include "machines/gpnpu/hardware/measurements.hpp"

namespace npusim::gpnpu {

class Core;

/// The cores behind one outward memory socket. Each runs the program once for each job. The
/// parameters and the program must outlive the chip.
class Chip : public sc_core::sc_module {
 public:
  tlm::tlm_initiator_socket<> memory{"memory"};

  Chip(const sc_core::sc_module_name& name, const Parameters& chip, const Program& program,
       Watchdog& watchdog);
  ~Chip() override;

  /// Returns when every core is done. Call it from a thread.
  void run_job(Bytes base);
  /// All but the DDR's figures.
  Measurements measurements() const;

 private:
  Bytes ddr_size_;
  std::vector<std::unique_ptr<Core>> cores_;
  std::unique_ptr<Arbiter> arbiter_;
};

}  // namespace npusim::gpnpu
