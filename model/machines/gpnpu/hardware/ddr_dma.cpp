#include "machines/gpnpu/hardware/ddr_dma.hpp"

namespace npusim::gpnpu {

DdrDma::DdrDma(const sc_core::sc_module_name& name, CoreState& core)
    : sc_module(name), core_(core) {
  for (Engine& engine : engines_) engine.slots.resize(core.chip.ddr_outstanding);
  SC_METHOD(schedule);
  sensitive << core.flows_changed;
  dont_initialize();
}

int64_t DdrDma::ready_bytes(const Flow& flow) const {
  const int64_t limit = flow.stream.writes
                            ? flow.ready()
                            : std::min(flow.granted, flow.emptied.value() + flow.capacity());
  if (limit <= flow.issued) return 0;
  const int64_t burst = burst_of(flow.stream, core_.chip).count();
  return std::min({limit - flow.issued, burst, flow.capacity() - flow.issued % flow.capacity()});
}

Flow* DdrDma::choose(bool writes, Engine& engine) {
  Flow& weights = core_.weights;
  const size_t candidates = core_.flows.size() + 1;
  for (size_t tried = 0; tried < candidates; ++tried) {
    engine.turn = engine.turn + 1 >= candidates ? 0 : engine.turn + 1;
    Flow& flow = engine.turn == 0 ? weights : core_.flows[engine.turn - 1];
    const bool ahead = &flow == &weights && weights.issued >= core_.weights_end;
    if (flow.stream.writes == writes && !ahead && ready_bytes(flow) > 0) return &flow;
  }
  return !writes && ready_bytes(weights) > 0 ? &weights : nullptr;
}

void DdrDma::schedule() {
  for (const bool writes : {false, true}) {
    Engine& engine = engines_[writes ? 1 : 0];
    for (Burst& burst : engine.slots) {
      if (burst.flow != nullptr) continue;
      Flow* const flow = choose(writes, engine);
      if (flow == nullptr) break;
      launch(*flow, burst);
    }
  }
}

void DdrDma::launch(Flow& flow, Burst& burst) {
  const Stream& stream = flow.stream;
  const Bytes position(flow.issued);
  const Bytes size(ready_bytes(flow));
  // A stream that goes over its tensor again wraps around, and never leaves its span.
  const Bytes offset =
      std::min(position % stream.ddr.size, stream.ddr.size - std::min(size, stream.ddr.size));
  burst = {&flow,
           {stream.writes ? Direction::write : Direction::read,
            core_.ddr_base + stream.ddr.address + offset, size},
           {stream.writes ? Direction::read : Direction::write,
            stream.buffer.address + position % stream.buffer.size, size}};
  if (core_.context.follows_addresses && !stream.strides.is_straight()) {
    const Extent extent{
        {core_.ddr_base + stream.ddr.address, stream.ddr.size}, stream.strides, position, size};
    burst.in_ddr.extents = std::make_shared<const std::vector<Extent>>(1, extent);
  }
  flow.issued += size.count();

  (stream.writes ? ocm : ddr).request(stream.writes ? burst.in_ocm : burst.in_ddr, [this, &burst] {
    const bool writes = burst.flow->stream.writes;
    (writes ? ddr : ocm).request(writes ? burst.in_ddr : burst.in_ocm, [this, &burst] {
      complete(burst);
    });
  });
}

void DdrDma::complete(Burst& burst) {
  Flow& flow = *std::exchange(burst.flow, nullptr);
  (flow.stream.writes ? flow.emptied : flow.filled).add(burst.in_ddr.size.count());
  schedule();
}

}  // namespace npusim::gpnpu
