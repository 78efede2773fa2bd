#pragma once

#include <vector>

#include "fabric/run_context.hpp"
#include "fabric/server.hpp"
#include "fabric/tlm/memory_target.hpp"
#include "machines/gpnpu/parameters.hpp"

namespace npusim::gpnpu {

/// On-chip memory. Lines are interleaved over single-ported banks, so a request waits for those
/// that other requests hold.
class Ocm : public MemoryTarget {
 public:
  Ocm(const sc_core::sc_module_name& name, RunContext& context, const Parameters& chip);

 private:
  Cycles busy() const;
  void serve(const Request& request, const sc_core::sc_time& arrival) override;

  const Parameters& chip_;
  Clock clock_;
  sc_core::sc_time one_cycle_;
  std::vector<Server> banks_;
  Bytes moved_;
};

}  // namespace npusim::gpnpu
