#pragma once

#include <array>

#include "machines/gpnpu/hardware/link_dma.hpp"

namespace npusim::gpnpu {

/// Moves the running streams between DDR and the OCM in bursts, taking turns. Weights for later
/// regions are fetched only when nothing else is ready.
class DdrDma : public sc_core::sc_module {
 public:
  MemoryPort ddr{"ddr"};
  MemoryPort ocm{"ocm"};
  sc_core::sc_port<StreamTable> streams{"streams"};
  sc_core::sc_port<Teamwork, 1, sc_core::SC_ZERO_OR_MORE_BOUND> team{"team"};

  SC_HAS_PROCESS(DdrDma);
  DdrDma(const sc_core::sc_module_name& name, RunContext& context, const Parameters& chip);

 private:
  struct Burst {
    Flow* flow = nullptr;  ///< Null while the slot is free.
    Access in_ddr;
    Access in_ocm;
    std::optional<Access> on_link;  ///< Of weights that other cores share.
  };

  /// One direction's requests in flight.
  struct Engine {
    std::vector<Burst> slots;
    size_t turn = 0;
  };

  void end_of_elaboration() override;
  void schedule();
  Flow* choose(bool writes, Engine& engine);
  int64_t ready_bytes(Flow& flow);
  void launch(Flow& flow, Burst& burst);
  void complete(Burst& burst);

  const RunContext& context_;
  const Parameters& chip_;
  std::array<Engine, 2> engines_;
};

}  // namespace npusim::gpnpu
