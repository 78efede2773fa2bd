#include "fabric/tlm/protocol_monitor.hpp"

namespace npusim {

using sc_core::sc_time;

ProtocolMonitor::ProtocolMonitor(const sc_core::sc_module_name& name, RunContext& context)
    : sc_module(name) {
  in.register_nb_transport_fw(this, &ProtocolMonitor::forward);
  out.register_nb_transport_bw(this, &ProtocolMonitor::backward);
  context.declare(*this, "checked_bytes", Statistic::Unit::bytes,
                  "Of transactions that kept the protocol to their end",
                  [this] { return completed_; });
}

void ProtocolMonitor::require(bool holds, std::string_view breach) const {
  assert_law(holds, "{}: the TLM-2.0 base protocol is broken by {}", name(), breach);
}

tlm::tlm_sync_enum ProtocolMonitor::forward(Transaction& payload, tlm::tlm_phase& phase,
                                            sc_time& delay) {
  require(phase == tlm::BEGIN_REQ || phase == tlm::END_RESP, "a target's phase from an initiator");
  see(payload, phase, delay);
  return returned(out->nb_transport_fw(payload, phase, delay), payload, phase, delay);
}

tlm::tlm_sync_enum ProtocolMonitor::backward(Transaction& payload, tlm::tlm_phase& phase,
                                             sc_time& delay) {
  require(phase == tlm::END_REQ || phase == tlm::BEGIN_RESP, "an initiator's phase from a target");
  see(payload, phase, delay);
  return returned(in->nb_transport_bw(payload, phase, delay), payload, phase, delay);
}

tlm::tlm_sync_enum ProtocolMonitor::returned(tlm::tlm_sync_enum status, const Transaction& payload,
                                             const tlm::tlm_phase& phase, const sc_time& delay) {
  if (status == tlm::TLM_UPDATED) see(payload, phase, delay);
  if (status == tlm::TLM_COMPLETED && phases_.count(&payload) > 0)
    see(payload, tlm::END_RESP, delay);
  return status;
}

void ProtocolMonitor::see(const Transaction& payload, const tlm::tlm_phase& phase,
                          const sc_time& delay) {
  const sc_time at = sc_core::sc_time_stamp() + delay;
  unsigned& latest = phases_[&payload];
  require(unsigned{phase} > latest && (latest > 0 || phase == tlm::BEGIN_REQ),
          "a phase out of order");
  latest = phase;
  if (phase == tlm::BEGIN_REQ) {
    require(payload.has_mm(), "a payload with no memory manager");
    require(payload.get_response_status() == tlm::TLM_INCOMPLETE_RESPONSE, "a stale response");
    require(request_.is_free(at), "a request before the last one ended");
    request_.open = &payload;
    return;
  }
  request_.end(payload, at);
  if (phase == tlm::BEGIN_RESP) {
    require(response_.is_free(at), "a response before the last one ended");
    response_.open = &payload;
  }
  if (phase != tlm::END_RESP) return;
  response_.end(payload, at);
  require(payload.get_response_status() != tlm::TLM_INCOMPLETE_RESPONSE, "a missing response");
  phases_.erase(&payload);
  completed_ += Bytes(payload.get_data_length());
}

}  // namespace npusim
