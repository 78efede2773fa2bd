#pragma once

#include <deque>
#include <functional>
#include <tlm>

#include "fabric/timed_queue.hpp"
#include "fabric/tlm/payload_pool.hpp"

namespace npusim {

/// An approximately timed TLM-2.0 initiator. It works with any target that keeps the base protocol.
class MemoryPort : public sc_core::sc_module, private tlm::tlm_bw_transport_if<> {
 public:
  tlm::tlm_initiator_socket<> socket;

  SC_HAS_PROCESS(MemoryPort);
  explicit MemoryPort(const sc_core::sc_module_name& name);

  /// Does not block. `on_done` is called from a method process, and must not wait.
  void request(const Access& access, std::function<void()> on_done);
  /// The same for any size, in as many transactions as it takes. The target must answer them in
  /// order.
  void transfer(Access access, std::function<void()> on_done);

 private:
  void issue();
  void deliver();
  void end_request(const sc_core::sc_time& delay);
  tlm::tlm_sync_enum nb_transport_bw(tlm::tlm_generic_payload& payload, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) override;
  void invalidate_direct_mem_ptr(sc_dt::uint64 /*start*/, sc_dt::uint64 /*end*/) override {}

  PayloadPool pool_;
  std::deque<Payload*> waiting_;
  const tlm::tlm_generic_payload* open_request_ = nullptr;
  sc_core::sc_time next_request_at_;
  sc_core::sc_event may_issue_;
  TimedQueue<Payload*> responses_;
};

}  // namespace npusim
