#include "machines/gpnpu/hardware/link.hpp"

namespace npusim::gpnpu {

Link::Link(const sc_core::sc_module_name& name, RunContext& context, const Parameters& chip)
    : MemoryTarget(name, chip.cores * (2 * chip.ddr_outstanding + 1)),
      chip_(chip),
      clock_(context.clock),
      map_{chip.ocm, chip.cores},
      probe_(context.probe(this->name())) {
  for (int64_t core = 0; core < chip.cores; ++core)
    ends_.push_back(std::make_unique<End>(fmt::format("ocm{}", core), context.watchdog));
  using Unit = Statistic::Unit;
  context.declare(*this, "busy", Unit::cycles, "The link carries something",
                  [this] { return clock_.cycles(bus_.busy()); });
  context.declare(*this, "gathered_bytes", Unit::bytes, "Of halos and gathered tensors",
                  [this] { return gathered_; });
  context.declare(*this, "weight_bytes", Unit::bytes, "Of weights, once for all their receivers",
                  [this] { return weights_; });
  context.declare(*this, "signal_bytes", Unit::bytes, "Of the barriers' signals",
                  [this] { return signalled_; });
  SC_METHOD(deliver);
  sensitive << crossing_.due();
  dont_initialize();
}

void Link::serve(const Request& request, const sc_core::sc_time& arrival) {
  const Access access = access_of(*request.payload);
  const std::vector<int64_t>& team = ends_[request.port]->team;
  const int64_t rank = access.address.count() / map_.window.count();
  const Access in_ocm{access.direction, access.address % map_.window, access.size};
  const auto respond = [this, request] { finish(request, time_now()); };
  if (access.address == map_.mailbox()) {
    cross(access.size, signalled_, "signal", [this, &team, sender = request.port, respond] {
      for (const int64_t core : team) {
        if (core != sender) ends_[core]->signals.add();
      }
      respond();
    });
  } else if (rank >= count_of(team)) {
    finish(request, arrival, tlm::TLM_ADDRESS_ERROR_RESPONSE);
  } else if (access.direction == Direction::read) {
    ends_[team[rank]]->ocm.request(
        in_ocm, [this, size = access.size, respond] { cross(size, gathered_, "gather", respond); });
  } else {
    cross(access.size, weights_, "weights",
          [this, request, rank, in_ocm] { write_to_all(request, rank, in_ocm); });
  }
}

void Link::write_to_all(const Request& request, int64_t last_rank, const Access& in_ocm) {
  const auto left = std::make_shared<int64_t>(last_rank);
  for (int64_t rank = 1; rank <= last_rank; ++rank) {
    ends_[ends_[request.port]->team[rank]]->ocm.request(in_ocm, [this, request, left] {
      if (--*left == 0) finish(request, time_now());
    });
  }
}

sc_core::sc_time Link::time_for(Bytes bytes) const {
  // One tick more, so that rounding never beats the bandwidth.
  return clock_.of_seconds(bytes.real() / chip_.link_bandwidth) + sc_core::sc_time::from_value(1);
}

void Link::add_skipped(Bytes gathered, Bytes weights) {
  gathered_ += gathered;
  weights_ += weights;
  bus_.busy() += time_for(gathered + weights);
}

void Link::cross(Bytes bytes, Bytes& counted, std::string_view label,
                 std::function<void()> arrived) {
  counted += bytes;
  const sc_core::sc_time busy = time_for(bytes);
  const sc_core::sc_time done = bus_.reserve(time_now(), busy);
  probe_.add(done - busy, done, label);
  crossing_.push(std::move(arrived), done + clock_.of_seconds(chip_.link_latency));
}

void Link::deliver() {
  while (const auto arrived = crossing_.pop()) (*arrived)();
}

}  // namespace npusim::gpnpu
