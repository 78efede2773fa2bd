#pragma once

#include "fabric/tlm/memory_port.hpp"
#include "fabric/tlm/memory_target.hpp"

namespace npusim {

/// Passes the requests of several initiators on to one target, first come, first served.
class Arbiter : public MemoryTarget {
 public:
  MemoryPort out{"out"};

  Arbiter(const sc_core::sc_module_name& name, int64_t depth) : MemoryTarget(name, depth) {}

 private:
  void serve(const Request& request, const sc_core::sc_time& /*arrival*/) override {
    out.request(access_of(*request.payload), [this, request] { finish(request, time_now()); });
  }
};

}  // namespace npusim
