#pragma once

#include "fabric/memory/external_memory.hpp"
#include "fabric/memory/pcie_parameters.hpp"
#include "fabric/server.hpp"

namespace npusim {

/// Host memory behind a PCIe link, as a device sees it. The two directions work at once, but a
/// read's request shares the way up with writes, and waits behind them.
class PcieLink : public ExternalMemory {
 public:
  PcieLink(const sc_core::sc_module_name& name, RunContext& context,
           const PcieParameters& parameters);

 private:
  void serve(const Request& request, const sc_core::sc_time& arrival) override;
  sc_core::sc_time busy(Direction direction) const override {
    // The last writes may have reserved a stall that no read lives to see.
    return direction == Direction::read ? down_.busy() - down_.backlog(sc_core::sc_time_stamp())
                                        : up_.busy();
  }
  sc_core::sc_time duration(Bytes wire_bytes) const;

  PcieParameters parameters_;
  Server down_;
  Server up_;
  Probe down_probe_;
  Probe up_probe_;
};

}  // namespace npusim
