#pragma once

#include <array>

#include "fabric/tlm/memory_port.hpp"
#include "machines/gpnpu/hardware/core_state.hpp"

namespace npusim::gpnpu {

/// Moves the running streams between DDR and the OCM in bursts, taking turns. Weights for later
/// regions are fetched only when nothing else is ready.
class DdrDma : public sc_core::sc_module {
 public:
  MemoryPort ddr{"ddr"};
  MemoryPort ocm{"ocm"};

  SC_HAS_PROCESS(DdrDma);
  DdrDma(const sc_core::sc_module_name& name, CoreState& core);

 private:
  struct Burst {
    Flow* flow = nullptr;  ///< Null while the slot is free.
    Access in_ddr;
    Access in_ocm;
  };

  /// One direction's requests in flight.
  struct Engine {
    std::vector<Burst> slots;
    size_t turn = 0;
  };

  void schedule();
  Flow* choose(bool writes, Engine& engine);
  int64_t ready_bytes(const Flow& flow) const;
  void launch(Flow& flow, Burst& burst);
  void complete(Burst& burst);

  CoreState& core_;
  std::array<Engine, 2> engines_;
};

}  // namespace npusim::gpnpu
