#include "machines/gpnpu/hardware/tile_dma.hpp"

namespace npusim::gpnpu {

TileDma::TileDma(const sc_core::sc_module_name& name, CoreState& core, Direction direction)
    : sc_module(name),
      commands("commands", static_cast<int>(core.chip.command_queue)),
      link("link", core.watchdog),
      core_(core),
      direction_(direction) {
  SC_THREAD(run);
}

void TileDma::run() {
  const bool loads = direction_ == Direction::read;
  for (;;) {
    const Command command = commands.read();
    const Region& region = *command.region;
    core_.executed.wait_for(command.needs_executed);
    const sc_core::sc_time start = sc_core::sc_time_stamp();
    core_.stalls.moving([&] {
      wait(core_.clock.span(core_.chip.port_latency));
      if (loads == region.buffering.stores_lead) wait(sc_core::SC_ZERO_TIME);
      core_.edge.lock();
    });
    for (const Transfer& transfer : loads ? region.loads : region.stores) {
      if (region.loops.happens(transfer.cadence, command.step)) move(transfer, command);
    }
    core_.edge.unlock();
    probe_.since(start, loads ? "load" : "store");
    (loads ? core_.loads : core_.stores).add();
  }
}

void TileDma::move(const Transfer& transfer, const Command& command) {
  core_.stalls.works_for(
      direction_ == Direction::read ? StallTracker::Unit::loader : StallTracker::Unit::storer,
      transfer.stage);
  const Movement movement = movement_of(transfer, direction_, command, core_);
  const auto starved = [&](int64_t position) {
    core_.edge.unlock();
    if (movement.flow->stream.exclusive) core_.executed.wait_for(command.index);
    core_.stalls.on_ddr([&] { movement.flow->wait_for(position); });
    core_.stalls.moving([&] { core_.edge.lock(); });
  };
  link.move(movement, starved, [&](double, bool paced) {
    const auto finish = [&] { link.finish(); };
    paced ? core_.stalls.on_ddr(finish) : core_.stalls.moving(finish);
  });
}

}  // namespace npusim::gpnpu
