#include "machines/gpnpu/hardware/core.hpp"

namespace npusim::gpnpu {

Core::Core(const sc_core::sc_module_name& name, RunContext& context, const Parameters& chip,
           Link* link, int64_t number)
    : sc_module(name),
      streams(context.watchdog),
      stalls(context.clock),
      sequencer("sequencer", context, chip, number),
      loader("loader", context, chip, Direction::read),
      storer("storer", context, chip, Direction::write),
      broadcast("broadcast", context.watchdog),
      array("array", context, chip, broadcast),
      ocm("ocm", context, chip),
      ddr_dma("ddr_dma", context, chip) {
  sequencer.to_loader(loader.commands);
  sequencer.to_array(array.commands);
  sequencer.to_storer(storer.commands);
  sequencer.executed(array.executed);
  sequencer.stored(storer.finished);
  sequencer.streams(streams);
  sequencer.stalls(stalls);
  for (TileDma* dma : {&loader, &storer}) {
    dma->executed(array.executed);
    dma->edge(edge_lock);
    dma->streams(streams);
    dma->stalls(stalls);
    dma->link.array.bind(array.edge);
  }
  array.loaded(loader.finished);
  array.stored(storer.finished);
  array.streams(streams);
  array.stalls(stalls);
  broadcast.array.bind(array.weights_in);
  ddr_dma.streams(streams);
  for (MemoryPort* port : {&loader.link.ocm, &storer.link.ocm, &broadcast.ocm, &ddr_dma.ocm})
    context.connect(port->socket, ocm.socket);
  if (link == nullptr) return;
  link_dma = std::make_unique<LinkDma>("link_dma", chip);
  join(context, *link, link->end_at(number));
}

void Core::join(RunContext& context, Link& link, Link::End& end) {
  sequencer.team(*link_dma);
  ddr_dma.team(*link_dma);
  link_dma->streams(streams);
  link_dma->signals(end.signals);
  context.connect(link_dma->link.socket, link.socket);
  context.connect(link_dma->ocm.socket, ocm.socket);
  context.connect(end.ocm.socket, ocm.socket);
}

}  // namespace npusim::gpnpu
