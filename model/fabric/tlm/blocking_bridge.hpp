#pragma once

#include <tlm_utils/simple_initiator_socket.h>

#include "fabric/tlm/memory_target.hpp"
#include "fabric/tlm/payload_pool.hpp"

namespace npusim {

/// Passes approximately timed requests on by b_transport, for a loosely timed target. One call is
/// under way at a time, but the next does not wait for the delay that it annotates.
class BlockingBridge : public MemoryTarget {
 public:
  tlm_utils::simple_initiator_socket<BlockingBridge> out{"out"};

  SC_HAS_PROCESS(BlockingBridge);
  BlockingBridge(const sc_core::sc_module_name& name, int64_t depth) : MemoryTarget(name, depth) {
    SC_THREAD(forward);
  }

 private:
  void serve(const Request& request, const sc_core::sc_time& /*arrival*/) override {
    waiting_.push_back(request);
    arrived_.notify(sc_core::SC_ZERO_TIME);
  }

  void forward() {
    for (sc_core::sc_time latest;; waiting_.pop_front()) {
      while (waiting_.empty()) wait(arrived_);
      Payload& payload = pool_.take(access_of(*waiting_.front().payload));
      sc_core::sc_time delay;
      out->b_transport(payload, delay);
      latest = std::max(latest, time_now() + delay);
      finish(waiting_.front(), latest, payload.get_response_status());
      payload.release();
    }
  }

  PayloadPool pool_;
  std::deque<Request> waiting_;
  sc_core::sc_event arrived_;
};

}  // namespace npusim
