#include "machines/cube/hardware/l2.hpp"

namespace npusim::cube {

L2::L2(const sc_core::sc_module_name& name, const Parameters& chip)
    : MemoryTarget(name, std::numeric_limits<int64_t>::max()),
      chip_(chip),
      clock_(chip.clock),
      ports_(2 * chip.cores) {}

void L2::serve(const Request& request, const sc_core::sc_time& arrival) {
  const Access access = access_of(*request.payload);
  const double width = access.direction == Direction::read
                           ? chip_.l2_read_width
                           : std::min(chip_.l2_write_width, chip_.ub_width);
  const sc_core::sc_time moved =
      std::max(ports_[request.port].reserve(arrival, clock_.span(access.size.real() / width)),
               shared_.reserve(arrival, clock_.span(access.size.real() / chip_.l2_shared_width)));
  const auto answer = [this, request, moved] {
    finish(request, std::max(moved, time_now()) + clock_.span(chip_.l2_latency));
  };
  if (access.address >= kL2Base) {
    answer();
  } else {
    ddr.request(access, answer);
  }
}

}  // namespace npusim::cube
