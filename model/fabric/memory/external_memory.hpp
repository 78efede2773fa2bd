#pragma once

#include <array>

#include "fabric/run_context.hpp"
#include "fabric/tlm/memory_target.hpp"

namespace npusim {

/// What lies behind a chip's socket. Every kind declares the same statistics, so a report need not
/// know which one it ran on.
class ExternalMemory : public MemoryTarget {
 protected:
  ExternalMemory(const sc_core::sc_module_name& name, RunContext& context, int64_t depth);

  void count(const Access& access) { moved_[static_cast<size_t>(access.direction)] += access.size; }
  virtual sc_core::sc_time busy(Direction direction) const = 0;

  const Clock& clock_;

 private:
  std::array<Bytes, 2> moved_;
};

}  // namespace npusim
