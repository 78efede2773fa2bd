#pragma once

#include "fabric/memory/ddr_parameters.hpp"
#include "fabric/memory/external_memory.hpp"
#include "fabric/server.hpp"

namespace npusim {

/// External memory as a latency and a rate. It has no rows or banks, so give it sustained rates.
class Ddr : public ExternalMemory {
 public:
  Ddr(const sc_core::sc_module_name& name, RunContext& context, const DdrParameters& parameters);

 private:
  struct Channel {
    double bandwidth;
    Probe probe;
    Server server = {};
    sc_core::sc_time busy = {};
  };

  void serve(const Request& request, const sc_core::sc_time& arrival) override;
  sc_core::sc_time busy(Direction direction) const override {
    return channels_[static_cast<size_t>(direction)].busy;
  }

  DdrParameters parameters_;
  std::array<Channel, 2> channels_;
  Server shared_bus_;
};

}  // namespace npusim
