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
                            ? flow.filled.value()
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
  burst = {&flow, core_.ddr_base + stream.ddr.address + offset,
           stream.buffer.address + position % stream.buffer.size, size};
  flow.issued += size.count();

  const auto at_source = stream.writes ? burst.ocm_address : burst.ddr_address;
  (stream.writes ? ocm : ddr).request({Direction::read, at_source, size}, [this, &burst] {
    const bool writes = burst.flow->stream.writes;
    (writes ? ddr : ocm)
        .request({Direction::write, writes ? burst.ddr_address : burst.ocm_address, burst.size},
                 [this, &burst] { complete(burst); });
  });
}

void DdrDma::complete(Burst& burst) {
  Flow& flow = *std::exchange(burst.flow, nullptr);
  (flow.stream.writes ? flow.emptied : flow.filled).add(burst.size.count());
  schedule();
}

}  // namespace npusim::gpnpu
