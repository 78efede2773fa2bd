#pragma once

#include "fabric/clock.hpp"
#include "fabric/memory_target.hpp"
#include "fabric/pcie_parameters.hpp"
#include "fabric/probe.hpp"

namespace npusim {

/// Host memory behind a PCIe link, as a device sees it. The two directions work at once, and a
/// read's request shares the way up with writes.
class PcieLink : public MemoryTarget {
 public:
  PcieLink(const sc_core::sc_module_name& name, const PcieParameters& parameters,
           const Clock& clock);

  Bytes moved(Direction direction) const { return moved_[static_cast<size_t>(direction)]; }
  const sc_core::sc_time& busy(Direction direction) const {
    return direction == Direction::read ? down_.busy() : up_.busy();
  }

 private:
  void serve(const Request& request, const sc_core::sc_time& arrival) override;
  sc_core::sc_time duration(Bytes wire_bytes) const;

  PcieParameters parameters_;
  Clock clock_;
  Server down_;
  Server up_;
  std::array<Bytes, 2> moved_;
  Probe down_probe_{"link, from the host", clock_};
  Probe up_probe_{"link, to the host", clock_};
};

}  // namespace npusim
