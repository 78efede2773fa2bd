#include "machines/gpnpu/hardware/link_dma.hpp"

namespace npusim::gpnpu {

LinkDma::LinkDma(const sc_core::sc_module_name& name, const Parameters& chip)
    : sc_module(name),
      chip_(chip),
      map_{chip.ocm, chip.cores},
      weight_slots_(chip.ddr_outstanding) {}

void LinkDma::end_of_elaboration() {
  SC_METHOD(gather);
  sensitive << streams->changed;
  dont_initialize();
}

void LinkDma::signal() {
  signals_due_ += count_of(streams->job().team) - 1;
  link.request({Direction::write, map_.mailbox(), LinkMap::kSignalBytes},
               [this] { signalled_.notify(); });
  wait(signalled_);
}

void LinkDma::wait_for_signals() { signals->wait_for(signals_due_); }

int64_t LinkDma::room_for_weights() {
  const StreamTable::WeightPart& part = streams->weight_part();
  int64_t room = std::numeric_limits<int64_t>::max();
  for (int64_t rank = 1; rank < part.sharers; ++rank) {
    StreamTable& sharer = peer(rank);
    if (!sharer.has_job() || sharer.weight_part().number != part.number) return 0;
    room = std::min(room, sharer.weights().room());
  }
  return room;
}

Access LinkDma::reserve_for_weights(Bytes size) {
  const int64_t last_rank = streams->weight_part().sharers - 1;
  const Flow& first = peer(1).weights();
  const Bytes in_ocm = first.stream.buffer.address + Bytes(first.issued % first.capacity());
  for (int64_t rank = 1; rank <= last_rank; ++rank) {
    StreamTable& sharer = peer(rank);
    const int64_t end = sharer.weight_part().end;
    sharer.weights().issued += size.count();
    if (sharer.weights().asked() == end) sharer.changed.notify();
  }
  return {Direction::write, map_.address_of(last_rank, in_ocm), size};
}

void LinkDma::send_weights(const Access& on_link) {
  WeightBurst& burst = unsent_.emplace_back(WeightBurst{on_link, {}});
  for (int64_t rank = 1; rank <= on_link.address.count() / map_.window.count(); ++rank)
    burst.filled.push_back(&peer(rank).weights().filled);
  send_next_weights();
}

void LinkDma::send_next_weights() {
  for (; weight_slots_ > 0 && !unsent_.empty(); unsent_.pop_front()) {
    --weight_slots_;
    link.request(unsent_.front().on_link, [this, burst = unsent_.front()] {
      for (Counter* counter : burst.filled) counter->add(burst.on_link.size.count());
      ++weight_slots_;
      send_next_weights();
    });
  }
}

void LinkDma::gather() {
  std::deque<Flow>& flows = streams->flows;
  // The streams take turns, until a whole round finds none with room.
  for (size_t passed = 0; passed < flows.size() && in_flight_ < chip_.ddr_outstanding;) {
    Flow& flow = flows[++turn_ % flows.size()];
    const bool is_ready = flow.stream.crosses_link() && flow.room() > 0;
    if (is_ready) launch(flow);
    passed = is_ready ? 0 : passed + 1;
  }
}

void LinkDma::launch(Flow& flow) {
  const Stream& stream = flow.stream;
  Bytes offset(flow.asked());
  auto source = stream.sources.begin();
  for (; offset >= source->bytes; ++source) offset -= source->bytes;
  const Bytes size =
      std::min({Bytes(flow.room()), burst_of(stream, chip_), source->bytes - offset});
  // A stream that goes over its tensor again wraps around, and never leaves the OCM.
  const Bytes at = std::min(stream.far.address + offset % stream.far.size, chip_.ocm - size);
  const Access arrival{Direction::write,
                       stream.buffer.address + Bytes(flow.issued % flow.capacity()), size};
  flow.issued += size.count();
  ++in_flight_;
  link.request({Direction::read, map_.address_of(source->rank, at), size}, [this, &flow, arrival] {
    ocm.request(arrival, [this, &flow, bytes = arrival.size.count()] {
      --in_flight_;
      flow.filled.add(bytes);
      gather();
    });
  });
}

}  // namespace npusim::gpnpu
