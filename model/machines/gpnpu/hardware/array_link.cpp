#include "machines/gpnpu/hardware/array_link.hpp"

#include "core/errors.hpp"

namespace npusim::gpnpu {

Movement movement_of(const Transfer& transfer, Direction direction, const Command& command,
                     StreamTable& streams) {
  const Loops& loops = command.region->loops;
  const int64_t count = loops.occurrences(transfer.cadence);
  const int64_t index = loops.occurrence(transfer.cadence, command.step);
  Movement movement{direction,
                    transfer.ocm,
                    scaled(transfer.bytes.count(), index, count),
                    share(transfer.bytes.count(), index, count),
                    transfer.edge_of(loops.is_leftover(command.step)),
                    transfer.lrm};
  const int64_t first_sweep = transfer.first_sweep_in(loops);
  if (transfer.stream != kNoStream && index < first_sweep) {
    movement.flow = &streams.flows[transfer.stream];
    movement.begin = movement.flow->claimed;
    movement.end = movement.flow->claimed +=
        share(movement.flow->stream.bytes.count(), index, first_sweep);
  }
  return movement;
}

ArrayLink::ArrayLink(const sc_core::sc_module_name& name, Watchdog& watchdog)
    : sc_module(name), responses_("OCM responses", watchdog) {
  payload_.set_extension(&extension_);
}

void ArrayLink::start(const Movement& movement, int64_t from, int64_t bytes, double share) {
  const Direction at_array =
      movement.direction == Direction::read ? Direction::write : Direction::read;
  // Rows take their time at the edge even when a tile holds no byte of a very small tensor.
  int64_t done = 0;
  do {
    const Bytes offset = Bytes(movement.offset + from + done) % movement.buffer.size;
    const Bytes size =
        std::min({Bytes(bytes - done), movement.buffer.size - offset, kLargestAccess});
    if (!size.zero()) {
      ++requests_;
      ocm.request({movement.direction, movement.buffer.address + offset, size},
                  [this] { responses_.add(); });
    }
    const double part = bytes == 0 ? share : share * ratio(size.count(), bytes);
    extension_.traffic = {movement.traffic.rows * part, movement.traffic.element_bytes,
                          movement.traffic.addresses * part};
    extension_.lrm = movement.lrm;
    describe(payload_, {at_array, movement.lrm.address, std::max(size, Bytes(1))});
    sc_core::sc_time delay;
    array->b_transport(payload_, delay);
    if (!payload_.is_response_ok())
      fail_simulation("{}: {}", name(), payload_.get_response_string());
    array_done_at_ = time_now() + delay;
    done += size.count();
  } while (done < bytes);
}

void ArrayLink::finish() {
  if (array_done_at_ > time_now()) wait(array_done_at_ - time_now());
  responses_.wait_for(requests_);
}

}  // namespace npusim::gpnpu
