#pragma once

#include "machines/gpnpu/hardware/array_link.hpp"

namespace npusim::gpnpu {

/// Moves tiles between the OCM and the array's edge in one direction, one command at a time.
class TileDma : public sc_core::sc_module {
 public:
  CommandQueue commands;
  ArrayLink link;

  SC_HAS_PROCESS(TileDma);
  /// `direction` is at the OCM: a loader reads.
  TileDma(const sc_core::sc_module_name& name, CoreState& core, Direction direction);

 private:
  void run();
  void move(const Transfer& transfer, const Command& command);

  CoreState& core_;
  Direction direction_;
  Probe probe_ = core_.context.probe(name());
};

}  // namespace npusim::gpnpu
