#include "fabric/memory/ddr.hpp"

namespace npusim {

Ddr::Ddr(const sc_core::sc_module_name& name, RunContext& context, const DdrParameters& parameters)
    : ExternalMemory(name, context, parameters.ddr_queue),
      parameters_(parameters),
      channels_{{{parameters.read_left(), context.probe("DDR reads")},
                 {parameters.write_bandwidth, context.probe("DDR writes")}}} {
  constexpr int64_t usual_burst = 64;
  log_in_bursts_of(usual_burst, 1 / context.clock.frequency().real());
  for (const Direction direction : {Direction::read, Direction::write})
    include_in(context.totals, direction, channels_[static_cast<size_t>(direction)].busy);
}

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
  channel.probe.add(done - busy, done, "transfer");
  channel.busy += busy;
  count(access);
  log_transfer(access, done - busy, done);
  const bool is_posted = parameters_.posts_writes && access.direction == Direction::write;
  finish(request, done + clock_.of_seconds(is_posted ? 0 : parameters_.ddr_latency));
}

}  // namespace npusim
