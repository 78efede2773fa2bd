#pragma once

#include <tlm_utils/simple_initiator_socket.h>

#include "fabric/tlm/memory_port.hpp"
#include "machines/gpnpu/hardware/command.hpp"
#include "machines/gpnpu/hardware/stream_table.hpp"

namespace npusim::gpnpu {

/// Tells the array how a transaction's bytes are spread over its PEs.
struct TileExtension : tlm::tlm_extension<TileExtension> {
  EdgeTraffic traffic;
  Span lrm;

  tlm_extension_base* clone() const override { return new TileExtension(*this); }
  void copy_from(const tlm_extension_base& other) override {
    *this = static_cast<const TileExtension&>(other);
  }
};

/// One occurrence of a transfer.
struct Movement {
  Direction direction = Direction::read;  ///< At the OCM.
  Span buffer;
  int64_t offset = 0;  ///< Wraps around the buffer.
  int64_t bytes = 0;
  EdgeTraffic traffic;
  Span lrm;

  /// The range of a flow that it must wait for, if any.
  Flow* flow = nullptr;
  int64_t begin = 0;
  int64_t end = 0;
  bool advances_flow = true;
};

Movement movement_of(const Transfer& transfer, Direction direction, const Command& command,
                     StreamTable& streams);

/// A path between the OCM and the array, on which both ends work at once.
class ArrayLink : public sc_core::sc_module {
 public:
  MemoryPort ocm{"ocm"};
  tlm_utils::simple_initiator_socket<ArrayLink> array{"array"};

  ArrayLink(const sc_core::sc_module_name& name, Watchdog& watchdog);
  ~ArrayLink() override { payload_.clear_extension(&extension_); }

  /// Carries a movement out in parts, as far as its flow allows each time. Calls
  /// `starved(position)` to wait until the flow reaches a position, and `meanwhile(share, paced)`
  /// once a part is under way; that must call `finish`. A part that had to wait for its flow
  /// goes through at the flow's pace.
  template <typename Starved, typename Meanwhile>
  void move(const Movement& movement, Starved starved, Meanwhile meanwhile) {
    Flow* const flow = movement.flow;
    const int64_t whole = movement.end - movement.begin;
    if (flow == nullptr || whole == 0) {
      start(movement, 0, movement.bytes, 1);
      meanwhile(1.0, false);
      return;
    }
    // Half a ring at most, so that the DDR DMA can work on the other half.
    int64_t largest = flow->stream.is_ring() ? ceil_div(flow->capacity(), 2) : whole;
    if (flow->stream.writes) largest = std::min(largest, handover_of(whole));
    for (int64_t done = 0; done < whole;) {
      const int64_t position = movement.begin + done;
      const bool starves = flow->limit() <= position;
      if (starves) starved(position + 1);
      const int64_t part = std::min({whole - done, flow->limit() - position, largest});
      const int64_t from = scaled(movement.bytes, done, whole);
      done += part;
      start(movement, from, scaled(movement.bytes, done, whole) - from, ratio(part, whole));
      meanwhile(ratio(part, whole), starves && !flow->stream.exclusive);
      if (movement.advances_flow) flow->advance(part);
    }
  }

  /// Waits until both ends are done with the part that is under way.
  void finish();

 private:
  void start(const Movement& movement, int64_t from, int64_t bytes, double share);

  Payload payload_;
  TileExtension extension_;
  sc_core::sc_time array_done_at_;
  int64_t requests_ = 0;
  Counter responses_;
};

}  // namespace npusim::gpnpu
