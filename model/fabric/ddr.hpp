#pragma once

#include <array>

#include "fabric/clock.hpp"
#include "fabric/ddr_parameters.hpp"
#include "fabric/memory_target.hpp"
#include "fabric/probe.hpp"

namespace npusim {

/// External memory as a latency and a rate. It has no rows or banks, so give it sustained rates.
class Ddr : public MemoryTarget {
 public:
  Ddr(const sc_core::sc_module_name& name, const DdrParameters& parameters, const Clock& clock);

  Bytes moved(Direction direction) const { return channel(direction).moved; }
  Cycles busy(Direction direction) const { return clock_.cycles(channel(direction).busy); }

 private:
  struct Channel {
    double bandwidth;
    Server server;
    sc_core::sc_time busy;
    Bytes moved;
  };

  void serve(const Request& request, const sc_core::sc_time& arrival) override;
  const Channel& channel(Direction direction) const {
    return channels_[static_cast<size_t>(direction)];
  }

  DdrParameters parameters_;
  Clock clock_;
  std::array<Channel, 2> channels_;
  Server shared_bus_;
  std::array<Probe, 2> probes_{{{"DDR reads", clock_}, {"DDR writes", clock_}}};
};

}  // namespace npusim
