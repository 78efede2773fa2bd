#pragma once

#include "config/config.hpp"
#include "fabric/memory/dram_controller.hpp"
#include "machines/dram_report.hpp"
#include "results/request_log.hpp"

namespace npusim {

/// A config's DRAM, without other masters. Refuses a config that has no device.
DdrParameters dram_of(const Config& config);

/// Runs requests through a DRAM alone, with no chip before it.
class Replay {
 public:
  explicit Replay(DdrParameters ddr);

  /// Call this in the order in which the requests reach the controller.
  void add(const DramRequest& request);
  /// The report's efficiency counts the clocks up to the last read or write command.
  DramReport finish();

 private:
  void offer_held();

  DdrParameters ddr_;
  DramController controller_;
  DramRequest held_{0, 0};  ///< Held back, so that a request that continues it can be joined to it.
  int64_t offers_ = 0;
};

}  // namespace npusim
