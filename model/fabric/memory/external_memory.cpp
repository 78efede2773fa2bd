#include "fabric/memory/external_memory.hpp"

namespace npusim {

ExternalMemory::ExternalMemory(const sc_core::sc_module_name& name, RunContext& context,
                               int64_t depth)
    : MemoryTarget(name, depth), clock_(context.clock) {
  using Unit = Statistic::Unit;
  context.declare(*this, "read_bytes", Unit::bytes, "Read by the chip",
                  [this] { return moved_[static_cast<size_t>(Direction::read)]; });
  context.declare(*this, "written_bytes", Unit::bytes, "Written by the chip",
                  [this] { return moved_[static_cast<size_t>(Direction::write)]; });
  context.declare(*this, "read_busy", Unit::cycles, "Carrying the chip's reads",
                  [this] { return clock_.cycles(busy(Direction::read)); });
  context.declare(*this, "write_busy", Unit::cycles, "Carrying the chip's writes",
                  [this] { return clock_.cycles(busy(Direction::write)); });
}

}  // namespace npusim
