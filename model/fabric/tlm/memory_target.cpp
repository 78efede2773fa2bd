#include "fabric/tlm/memory_target.hpp"

#include "fabric/tlm/phases.hpp"

namespace npusim {

using sc_core::sc_time;

MemoryTarget::MemoryTarget(const sc_core::sc_module_name& name, int64_t depth)
    : sc_module(name), socket("socket"), free_slots_(depth) {
  socket.register_nb_transport_fw(this, &MemoryTarget::nb_transport_fw);
  SC_METHOD(advance);
  sensitive << events_.due();
  dont_initialize();
  SC_METHOD(admit_arrivals);
  sensitive << arrivals_.due();
  dont_initialize();
}

tlm::tlm_sync_enum MemoryTarget::nb_transport_fw(int port, tlm::tlm_generic_payload& payload,
                                                 tlm::tlm_phase& phase, sc_time& delay) {
  if (phase == tlm::END_RESP) {
    events_.push({nullptr, port}, time_now() + delay);
    return tlm::TLM_COMPLETED;
  }
  if (phase != tlm::BEGIN_REQ) return tlm::TLM_ACCEPTED;
  if (delay != sc_core::SC_ZERO_TIME) {
    arrivals_.push({&payload, port}, time_now() + delay);
    return tlm::TLM_ACCEPTED;
  }
  if (!take_slot_or_hold({&payload, port})) return tlm::TLM_ACCEPTED;
  serve({&payload, port}, time_now());
  phase = tlm::END_REQ;
  return tlm::TLM_UPDATED;
}

void MemoryTarget::admit_arrivals() {
  while (const auto request = arrivals_.pop()) {
    if (take_slot_or_hold(*request)) admit(*request);
  }
}

bool MemoryTarget::take_slot_or_hold(const Request& request) {
  if (free_slots_ == 0) {
    held_.push_back(request);
    return false;
  }
  --free_slots_;
  return true;
}

void MemoryTarget::admit(const Request& request) {
  tlm::tlm_phase phase = tlm::END_REQ;
  sc_time delay;
  socket[request.port]->nb_transport_bw(*request.payload, phase, delay);
  serve(request, time_now());
}

void MemoryTarget::finish(const Request& request, const sc_time& at,
                          tlm::tlm_response_status status) {
  request.payload->set_response_status(status);
  events_.push(request, at);
}

void MemoryTarget::advance() {
  while (const auto event = events_.pop()) {
    if (event->payload == nullptr) {
      retire(event->port);
    } else {
      ports_[event->port].waiting.push_back(event->payload);
    }
    respond(event->port);
  }
}

void MemoryTarget::respond(int port) {
  Responses& responses = ports_[port];
  while (!responses.open && !responses.waiting.empty()) {
    tlm::tlm_generic_payload& payload = *responses.waiting.front();
    responses.waiting.pop_front();
    responses.open = true;
    tlm::tlm_phase phase = tlm::BEGIN_RESP;
    sc_time delay;
    const tlm::tlm_sync_enum status = socket[port]->nb_transport_bw(payload, phase, delay);
    if (!ends_response(status, phase)) return;
    if (delay == sc_core::SC_ZERO_TIME) {
      retire(port);
    } else {
      events_.push({nullptr, port}, time_now() + delay);
    }
  }
}

void MemoryTarget::retire(int port) {
  ports_[port].open = false;
  if (held_.empty()) {
    ++free_slots_;
    return;
  }
  const Request next = held_.front();
  held_.pop_front();
  admit(next);
}

}  // namespace npusim
