#include "machines/gpnpu/hardware/ddr_dma.hpp"

namespace npusim::gpnpu {

DdrDma::DdrDma(const sc_core::sc_module_name& name, RunContext& context, const Parameters& chip)
    : sc_module(name), context_(context), chip_(chip) {
  for (Engine& engine : engines_) engine.slots.resize(chip.ddr_outstanding);
  context.declare(*this, "moved_bytes", Statistic::Unit::bytes, "To and from DDR",
                  [this] { return streams->ddr_bytes; });
}

void DdrDma::end_of_elaboration() {
  SC_METHOD(schedule);
  sensitive << streams->changed;
  dont_initialize();
}

int64_t DdrDma::ready_bytes(Flow& flow) {
  const int64_t room = flow.room();
  if (room == 0 || flow.stream.crosses_link()) return 0;
  if (flow.burst == 0) flow.burst = burst_of(flow.stream, chip_).count();
  const int64_t bytes = std::min(room, flow.burst);
  if (&flow != &streams->weights()) return bytes;
  const StreamTable::WeightPart& part = streams->weight_part();
  if (part.sharers == 1) return std::min(bytes, part.end - flow.asked());
  if (streams->job().rank > 0) return 0;
  return std::min({bytes, part.end - flow.asked(), team->room_for_weights()});
}

Flow* DdrDma::choose(bool writes, Engine& engine) {
  Flow& weights = streams->weights();
  std::deque<Flow>& flows = streams->flows;
  const size_t candidates = flows.size() + 1;
  for (size_t tried = 0; tried < candidates; ++tried) {
    engine.turn = engine.turn + 1 >= candidates ? 0 : engine.turn + 1;
    Flow& flow = engine.turn == 0 ? weights : flows[engine.turn - 1];
    const bool ahead = &flow == &weights && streams->are_weights_ahead();
    if (flow.stream.writes == writes && !ahead && ready_bytes(flow) > 0) return &flow;
  }
  if (writes) return nullptr;
  if (ready_bytes(streams->refill()) > 0) return &streams->refill();
  return ready_bytes(weights) > 0 ? &weights : nullptr;
}

void DdrDma::schedule() {
  if (!streams->has_job()) return;
  for (const bool writes : {false, true}) {
    Engine& engine = engines_[writes ? 1 : 0];
    for (Burst& burst : engine.slots) {
      if (burst.flow != nullptr) continue;
      Flow* const flow = choose(writes, engine);
      if (flow == nullptr) break;
      launch(*flow, burst);
    }
  }
  if (streams->job().rank > 0 && streams->weights().room() > 0 &&
      streams->weight_part().sharers > 1)
    team->ask_for_weights();
}

void DdrDma::launch(Flow& flow, Burst& burst) {
  const Stream& stream = flow.stream;
  const Span in_ddr{streams->job().ddr_base + stream.far.address, stream.far.size};
  const Bytes position(flow.asked());
  const Bytes size(ready_bytes(flow));
  const Bytes moved(stream.in_ddr_at(flow.asked()));
  const Bytes coded =
      std::max(Bytes(stream.in_ddr_at(flow.asked() + size.count())) - moved, Bytes(1));
  // A stream that goes over its tensor again wraps around, and never leaves its span.
  const Bytes offset = std::min(moved % in_ddr.size, in_ddr.size - std::min(coded, in_ddr.size));
  const bool is_shared = &flow == &streams->weights() && streams->weight_part().sharers > 1;
  burst = {&flow,
           {stream.writes ? Direction::write : Direction::read, in_ddr.address + offset, coded},
           {stream.writes ? Direction::read : Direction::write,
            stream.buffer.address + Bytes(flow.issued) % stream.buffer.size, size},
           is_shared ? std::optional(team->reserve_for_weights(size)) : std::nullopt};
  if (context_.follows_addresses && !stream.strides.is_straight()) {
    const Extent extent{in_ddr, stream.strides, position, size};
    burst.in_ddr.extents = std::make_shared<const std::vector<Extent>>(1, extent);
  }
  flow.issued += size.count();
  streams->moved += size;

  (stream.writes ? ocm : ddr).request(stream.writes ? burst.in_ocm : burst.in_ddr, [this, &burst] {
    const bool writes = burst.flow->stream.writes;
    (writes ? ddr : ocm).request(writes ? burst.in_ddr : burst.in_ocm, [this, &burst] {
      complete(burst);
    });
  });
}

void DdrDma::complete(Burst& burst) {
  Flow& flow = *std::exchange(burst.flow, nullptr);
  (flow.stream.writes ? flow.emptied : flow.filled).add(burst.in_ocm.size.count());
  streams->ddr_bytes[streams->running_region] += burst.in_ddr.size;
  if (burst.on_link) team->send_weights(*burst.on_link);
  schedule();
}

}  // namespace npusim::gpnpu
