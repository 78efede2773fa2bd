#pragma once

#include "fabric/clock.hpp"
#include "fabric/server.hpp"
#include "fabric/tlm/memory_port.hpp"
#include "fabric/tlm/memory_target.hpp"
#include "machines/cube/parameters.hpp"

namespace npusim::cube {

/// The compiler knows what the L2 holds. Accesses from here up hit, and those below go on to DDR.
constexpr Bytes kL2Base(int64_t{1} << 48);

/// Each port has a bandwidth limit of its own, and a further limit holds for all ports together.
class L2 : public MemoryTarget {
 public:
  MemoryPort ddr{"ddr"};

  L2(const sc_core::sc_module_name& name, const Parameters& chip);

 private:
  void serve(const Request& request, const sc_core::sc_time& arrival) override;

  const Parameters& chip_;
  Clock clock_;
  std::vector<Server> ports_;
  Server shared_;
};

}  // namespace npusim::cube
