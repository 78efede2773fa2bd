#pragma once

#include "machines/gpnpu/hardware/ddr_dma.hpp"
#include "machines/gpnpu/hardware/ocm.hpp"
#include "machines/gpnpu/hardware/pe_array.hpp"
#include "machines/gpnpu/hardware/sequencer.hpp"
#include "machines/gpnpu/hardware/tile_dma.hpp"

namespace npusim::gpnpu {

/// One core's units, the channels between them, and their wiring.
class Core : public sc_core::sc_module {
 public:
  /// `link` is null on a chip that has none. Otherwise `link_dma->peers` is left to be bound.
  Core(const sc_core::sc_module_name& name, RunContext& context, const Parameters& chip, Link* link,
       int64_t number);

  StreamTable streams;
  StallTracker stalls;
  sc_core::sc_mutex edge_lock{"edge_lock"};

  Sequencer sequencer;
  TileDma loader;
  TileDma storer;
  ArrayLink broadcast;
  PeArray array;
  Ocm ocm;
  DdrDma ddr_dma;
  std::unique_ptr<LinkDma> link_dma;

 private:
  void join(RunContext& context, Link& link, Link::End& end);
};

}  // namespace npusim::gpnpu
