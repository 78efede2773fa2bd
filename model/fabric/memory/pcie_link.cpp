#include "fabric/memory/pcie_link.hpp"

namespace npusim {

PcieLink::PcieLink(const sc_core::sc_module_name& name, RunContext& context,
                   const PcieParameters& parameters)
    : ExternalMemory(name, context, std::numeric_limits<int64_t>::max()),
      parameters_(parameters),
      down_probe_(context.probe("link, from the host")),
      up_probe_(context.probe("link, to the host")) {
  include_in(context.totals, Direction::read, down_.busy());
  include_in(context.totals, Direction::write, up_.busy());
}

sc_core::sc_time PcieLink::duration(Bytes wire_bytes) const {
  return clock_.of_seconds(wire_bytes.real() / parameters_.raw_rate()) +
         sc_core::sc_time::from_value(1);
}

void PcieLink::serve(const Request& request, const sc_core::sc_time& arrival) {
  const Access access = access_of(*request.payload);
  const bool reads = access.direction == Direction::read;
  count(access);
  if (reads) {
    // Requests slip in between the packets of a write, so they take room but do not queue.
    const int64_t requests =
        ceil_div(access.size.count(), PcieParameters::kLargestReadRequest.count());
    up_.reserve(arrival, duration(PcieParameters::kPacketOverhead * requests));
  }
  const sc_core::sc_time busy = duration(parameters_.on_the_wire(access.size));
  const sc_core::sc_time sent = (reads ? down_ : up_).reserve(arrival, busy);
  if (const double stalled = parameters_.share_of_writes_that_stalls_reads(); !reads && stalled > 0)
    down_.reserve(arrival, busy * stalled);
  (reads ? down_probe_ : up_probe_).add(sent - busy, sent, "transfer");
  finish(request, sent + clock_.of_seconds(parameters_.link_latency));
}

}  // namespace npusim
