#include "fabric/ddr.hpp"

namespace npusim {
namespace {

constexpr int64_t kQueueDepth = 64;

}  // namespace

Ddr::Ddr(const sc_core::sc_module_name& name, const DdrParameters& parameters, const Clock& clock)
    : MemoryTarget(name, kQueueDepth),
      parameters_(parameters),
      clock_(clock),
      channels_{{{parameters.read_left(), {}, {}, {}}, {parameters.write_bandwidth, {}, {}, {}}}} {}

void Ddr::serve(const Request& request, const sc_core::sc_time& arrival) {
  const Access access = access_of(*request.payload);
  Channel& channel = channels_[static_cast<size_t>(access.direction)];
  // One tick more, so that rounding never beats the bandwidth.
  const auto duration = [&](double bandwidth) {
    return clock_.of_seconds(access.size.real() / bandwidth) + sc_core::sc_time::from_value(1);
  };
  sc_core::sc_time busy = duration(channel.bandwidth);
  sc_core::sc_time done = channel.server.reserve(arrival, busy);
  if (parameters_.shared_bandwidth > 0) {
    const sc_core::sc_time on_bus = duration(parameters_.shared_left());
    done = std::max(done, shared_bus_.reserve(arrival, on_bus));
    busy = std::max(busy, on_bus);
  }
  probes_[static_cast<size_t>(access.direction)].add(done - busy, done, "transfer");
  channel.busy += busy;
  channel.moved += access.size;
  finish(request, done + clock_.of_seconds(parameters_.ddr_latency));
}

}  // namespace npusim
