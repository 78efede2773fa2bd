#include "fabric/tlm/register_target.hpp"

#include <cstring>

#include "fabric/tlm/phases.hpp"

namespace npusim {

using sc_core::sc_time;

RegisterTarget::RegisterTarget(const sc_core::sc_module_name& name, uint64_t bytes)
    : sc_module(name), words_(bytes / kWordBytes) {
  socket.bind(static_cast<tlm_fw_transport_if&>(*this));
  SC_METHOD(execute_arrivals);
  sensitive << arrivals_.due();
  dont_initialize();
  SC_METHOD(end_response);
  sensitive << response_ended_;
  dont_initialize();
}

tlm::tlm_response_status RegisterTarget::execute(Transaction& payload) {
  const uint64_t offset = payload.get_address();
  if (offset >= size() || offset % kWordBytes != 0) return tlm::TLM_ADDRESS_ERROR_RESPONSE;
  // A width of 0 is what a payload has until it is set, so it is taken for no streaming.
  const unsigned width = payload.get_streaming_width();
  if (payload.get_data_length() != kWordBytes || (width != 0 && width < kWordBytes))
    return tlm::TLM_BURST_ERROR_RESPONSE;
  if (payload.get_byte_enable_ptr() != nullptr) return tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE;
  if (payload.get_command() == tlm::TLM_IGNORE_COMMAND) return tlm::TLM_OK_RESPONSE;
  if (payload.get_data_ptr() == nullptr) return tlm::TLM_GENERIC_ERROR_RESPONSE;

  if (payload.is_read()) {
    std::memcpy(payload.get_data_ptr(), &word(offset), kWordBytes);
    return tlm::TLM_OK_RESPONSE;
  }
  uint32_t value = 0;
  std::memcpy(&value, payload.get_data_ptr(), kWordBytes);
  if (!is_plain_storage(offset))
    return obey(offset, value) ? tlm::TLM_OK_RESPONSE : tlm::TLM_COMMAND_ERROR_RESPONSE;
  word(offset) = value;
  return tlm::TLM_OK_RESPONSE;
}

void RegisterTarget::b_transport(Transaction& payload, sc_time& delay) {
  // The hardware changes registers too, so an initiator that runs ahead of simulated time must wait
  // out its delay to see the right values.
  if (delay != sc_core::SC_ZERO_TIME) sc_core::wait(delay);
  delay = sc_core::SC_ZERO_TIME;
  payload.set_response_status(execute(payload));
}

tlm::tlm_sync_enum RegisterTarget::nb_transport_fw(Transaction& payload, tlm::tlm_phase& phase,
                                                   sc_time& delay) {
  if (phase == tlm::BEGIN_REQ) arrivals_.push(&payload, time_now() + delay);
  if (phase != tlm::END_RESP) return tlm::TLM_ACCEPTED;
  response_ended_.notify(delay);
  return tlm::TLM_COMPLETED;
}

void RegisterTarget::execute_arrivals() {
  while (const auto payload = arrivals_.pop()) {
    (*payload)->set_response_status(execute(**payload));
    executed_.push_back(*payload);
  }
  respond();
}

void RegisterTarget::end_response() {
  response_is_open_ = false;
  respond();
}

void RegisterTarget::respond() {
  if (response_is_open_ || executed_.empty()) return;
  Transaction& payload = *executed_.front();
  executed_.pop_front();
  response_is_open_ = true;
  tlm::tlm_phase phase = tlm::BEGIN_RESP;
  sc_time delay;
  const tlm::tlm_sync_enum status = socket->nb_transport_bw(payload, phase, delay);
  if (ends_response(status, phase)) response_ended_.notify(delay);
}

unsigned RegisterTarget::transport_dbg(Transaction& payload) {
  unsigned char* const data = payload.get_data_ptr();
  if (data == nullptr || payload.get_command() == tlm::TLM_IGNORE_COMMAND) return 0;
  auto* const bytes = reinterpret_cast<unsigned char*>(words_.data());
  unsigned done = 0;
  for (uint64_t at = payload.get_address(); at < size() && done < payload.get_data_length();
       ++at, ++done) {
    if (payload.is_read()) {
      data[done] = bytes[at];
    } else if (is_plain_storage(at - at % kWordBytes)) {
      bytes[at] = data[done];
    } else {
      break;
    }
  }
  return done;
}

bool RegisterTarget::get_direct_mem_ptr(Transaction& /*payload*/, tlm::tlm_dmi& refused) {
  refused.init();
  refused.allow_read_write();
  return false;
}

}  // namespace npusim
