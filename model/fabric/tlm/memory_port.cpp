#include "fabric/tlm/memory_port.hpp"

#include "core/errors.hpp"
#include "fabric/tlm/phases.hpp"

namespace npusim {

using sc_core::sc_time;

MemoryPort::MemoryPort(const sc_core::sc_module_name& name) : sc_module(name), socket("socket") {
  socket.bind(static_cast<tlm_bw_transport_if&>(*this));
  SC_METHOD(issue);
  sensitive << may_issue_;
  dont_initialize();
  SC_METHOD(deliver);
  sensitive << responses_.due();
  dont_initialize();
}

void MemoryPort::request(const Access& access, std::function<void()> on_done) {
  Payload& payload = pool_.take(access);
  payload.on_done = std::move(on_done);
  waiting_.push_back(&payload);
  issue();
}

void MemoryPort::transfer(Access access, std::function<void()> on_done) {
  for (; access.size > kLargestAccess; access.size -= kLargestAccess) {
    request({access.direction, access.address, kLargestAccess, access.extents, access.skipped},
            [] {});
    access.address += kLargestAccess;
    access.skipped += kLargestAccess;
  }
  access.size = std::max(access.size, Bytes(1));
  request(access, std::move(on_done));
}

void MemoryPort::issue() {
  while (!waiting_.empty() && open_request_ == nullptr) {
    if (next_request_at_ > time_now()) {
      may_issue_.notify(next_request_at_ - time_now());
      return;
    }
    Payload* const payload = waiting_.front();
    waiting_.pop_front();
    open_request_ = payload;
    tlm::tlm_phase phase = tlm::BEGIN_REQ;
    sc_time delay;
    const tlm::tlm_sync_enum status = socket->nb_transport_fw(*payload, phase, delay);
    const bool completed = status == tlm::TLM_COMPLETED;
    if (status == tlm::TLM_ACCEPTED || (!completed && is_ignorable(phase))) continue;
    end_request(delay);
    if (!completed && phase == tlm::END_REQ) continue;
    responses_.push(payload, time_now() + delay);
    if (completed) continue;
    phase = tlm::END_RESP;
    socket->nb_transport_fw(*payload, phase, delay);
  }
}

void MemoryPort::end_request(const sc_time& delay) {
  open_request_ = nullptr;
  next_request_at_ = time_now() + delay;
}

tlm::tlm_sync_enum MemoryPort::nb_transport_bw(tlm::tlm_generic_payload& payload,
                                               tlm::tlm_phase& phase, sc_time& delay) {
  if (is_ignorable(phase)) return tlm::TLM_ACCEPTED;
  // A response also ends its request.
  if (&payload == open_request_) {
    end_request(delay);
    may_issue_.notify(delay);
  }
  if (phase != tlm::BEGIN_RESP) return tlm::TLM_ACCEPTED;
  responses_.push(static_cast<Payload*>(&payload), time_now() + delay);
  return tlm::TLM_COMPLETED;
}

void MemoryPort::deliver() {
  while (const auto due = responses_.pop()) {
    Payload& payload = **due;
    if (!payload.is_response_ok()) {
      fail_simulation("{}: {} for {} bytes at {:#x}", name(), payload.get_response_string(),
                      payload.get_data_length(), payload.get_address());
    }
    const std::function<void()> on_done = std::move(payload.on_done);
    payload.release();
    on_done();
  }
}

}  // namespace npusim
