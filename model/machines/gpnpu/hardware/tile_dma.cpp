#include "machines/gpnpu/hardware/tile_dma.hpp"

namespace npusim::gpnpu {

TileDma::TileDma(const sc_core::sc_module_name& name, RunContext& context, const Parameters& chip,
                 Direction direction)
    : sc_module(name),
      commands("commands", static_cast<int>(chip.command_queue)),
      finished(direction == Direction::read ? "finished loads" : "finished stores",
               context.watchdog),
      link("link", context.watchdog),
      direction_(direction),
      latency_(context.clock.span(chip.port_latency)),
      probe_(context.probe(this->name())) {
  SC_THREAD(run);
}

void TileDma::run() {
  const bool loads = direction_ == Direction::read;
  for (;;) {
    const Command command = commands.read();
    const Region& region = *command.region;
    executed->wait_for(command.needs_executed);
    const sc_core::sc_time start = time_now();
    stalls->moving([&] {
      wait(latency_);
      if (loads == region.buffering.stores_lead) wait(sc_core::SC_ZERO_TIME);
      edge->lock();
    });
    for (const Transfer& transfer : loads ? region.loads : region.stores) {
      if (region.loops.happens(transfer.cadence, command.step)) move(transfer, command);
    }
    edge->unlock();
    probe_.since(start, loads ? "load" : "store");
    finished.add();
  }
}

void TileDma::move(const Transfer& transfer, const Command& command) {
  stalls->works_for(
      direction_ == Direction::read ? StallTracker::Unit::loader : StallTracker::Unit::storer,
      transfer.stage);
  const Movement movement = movement_of(transfer, direction_, command, *streams[0]);
  const auto starved = [&](int64_t position) {
    edge->unlock();
    if (movement.flow->stream.exclusive) executed->wait_for(command.index);
    stalls->stuck_on(movement.flow->stream, [&] { movement.flow->wait_for(position); });
    stalls->moving([&] { edge->lock(); });
  };
  link.move(movement, starved, [&](double, bool paced) {
    const auto finish = [&] { link.finish(); };
    paced ? stalls->stuck_on(movement.flow->stream, finish) : stalls->moving(finish);
  });
}

}  // namespace npusim::gpnpu
