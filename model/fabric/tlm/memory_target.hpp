#pragma once

#include <tlm_utils/multi_passthrough_target_socket.h>

#include <deque>
#include <vector>

#include "fabric/timed_queue.hpp"
#include "fabric/tlm/payload_pool.hpp"

namespace npusim {

/// The base protocol's target side, for any number of initiators. A subclass says when each request
/// is done. Requests beyond `depth` are held back by delaying END_REQ.
class MemoryTarget : public sc_core::sc_module {
 public:
  tlm_utils::multi_passthrough_target_socket<MemoryTarget> socket;

 protected:
  struct Request {
    tlm::tlm_generic_payload* payload;
    int port;
  };

  SC_HAS_PROCESS(MemoryTarget);
  MemoryTarget(const sc_core::sc_module_name& name, int64_t depth);

  /// Must lead to one call of `finish`.
  virtual void serve(const Request& request, const sc_core::sc_time& arrival) = 0;
  void finish(const Request& request, const sc_core::sc_time& at,
              tlm::tlm_response_status status = tlm::TLM_OK_RESPONSE);

 private:
  /// A socket carries one response at a time.
  struct Responses {
    std::deque<tlm::tlm_generic_payload*> waiting;
    bool open = false;
  };

  void end_of_elaboration() override { ports_.resize(socket.size()); }
  tlm::tlm_sync_enum nb_transport_fw(int port, tlm::tlm_generic_payload& payload,
                                     tlm::tlm_phase& phase, sc_core::sc_time& delay);
  void admit_arrivals();
  bool take_slot_or_hold(const Request& request);
  /// Ends a request on the backward path, and serves it.
  void admit(const Request& request);
  void advance();
  void respond(int port);
  void retire(int port);

  int64_t free_slots_;
  /// Requests whose annotated delay has yet to pass.
  TimedQueue<Request> arrivals_;
  std::deque<Request> held_;
  std::vector<Responses> ports_;
  /// Requests that are done. An entry with a null payload marks the end of a port's response.
  TimedQueue<Request> events_;
};

}  // namespace npusim
