#include "fabric/tlm/protocol_monitor.hpp"

#include "fabric/tlm/phases.hpp"

namespace npusim {

using sc_core::sc_time;

namespace {

ByteImage data_of(const tlm::tlm_generic_payload& payload) {
  const unsigned char* const data = payload.get_data_ptr();
  return data == nullptr ? ByteImage() : ByteImage(data, data + payload.get_data_length());
}

}  // namespace

ProtocolMonitor::ProtocolMonitor(const sc_core::sc_module_name& name, RunContext& context)
    : sc_module(name) {
  in.register_nb_transport_fw(this, &ProtocolMonitor::forward);
  in.register_b_transport(this, &ProtocolMonitor::blocking);
  in.register_transport_dbg(this, &ProtocolMonitor::debug);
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
  return relay(Sender::initiator, payload, phase, delay);
}

tlm::tlm_sync_enum ProtocolMonitor::backward(Transaction& payload, tlm::tlm_phase& phase,
                                             sc_time& delay) {
  return relay(Sender::target, payload, phase, delay);
}

tlm::tlm_sync_enum ProtocolMonitor::relay(Sender sender, Transaction& payload,
                                          tlm::tlm_phase& phase, sc_time& delay) {
  const tlm::tlm_phase sent = phase;
  const sc_time sent_delay = delay;
  const bool forwards = sender == Sender::initiator;
  see(sender, payload, sent, time_now() + delay);
  const tlm::tlm_sync_enum status = forwards ? out->nb_transport_fw(payload, phase, delay)
                                             : in->nb_transport_bw(payload, phase, delay);
  if (status == tlm::TLM_ACCEPTED) {
    require(phase == sent && delay == sent_delay, "TLM_ACCEPTED with a changed phase or delay");
    return status;
  }
  require(!is_ignorable(sent), "an ignorable phase that was not ignored");
  require(delay >= sent_delay, "a delay that shrank");
  const sc_time at = time_now() + delay;
  if (status == tlm::TLM_UPDATED) {
    see(forwards ? Sender::target : Sender::initiator, payload, phase, at);
  } else if (open_.count(&payload) > 0) {
    end(payload, at);
  }
  return status;
}

void ProtocolMonitor::see(Sender sender, const Transaction& payload, const tlm::tlm_phase& phase,
                          const sc_time& at) {
  if (is_ignorable(phase))
    return require(open_.count(&payload) > 0, "an ignorable phase outside a transaction");
  if (sender == Sender::initiator) {
    require(phase == tlm::BEGIN_REQ || phase == tlm::END_RESP,
            "a target's phase from an initiator");
  } else {
    require(phase == tlm::END_REQ || phase == tlm::BEGIN_RESP,
            "an initiator's phase from a target");
  }
  if (phase == tlm::BEGIN_REQ) {
    require(payload.has_mm(), "a payload with no memory manager");
    begin(payload, at);
    require(request_.is_free(at), "a request before the last one ended");
    request_.open = &payload;
    return;
  }
  const auto found = open_.find(&payload);
  require(found != open_.end(), "a phase out of order");
  Record& record = found->second;
  require(phase == tlm::END_RESP ? record.phase == tlm::BEGIN_RESP : unsigned{phase} > record.phase,
          "a phase out of order");
  if (phase == tlm::END_RESP) return end(payload, at);
  require(at >= record.phase_at, "a phase before the annotated time of the last one");
  require_untouched(payload);
  record.phase = phase;
  record.phase_at = at;
  request_.end(payload, at);
  if (phase != tlm::BEGIN_RESP) return;
  require(payload.get_response_status() != tlm::TLM_INCOMPLETE_RESPONSE, "a missing response");
  require(response_.is_free(at), "a response before the last one ended");
  response_.open = &payload;
}

void ProtocolMonitor::begin(const Transaction& payload, const sc_time& at) {
  require(open_.count(&payload) == 0, "a phase out of order");
  require(payload.get_response_status() == tlm::TLM_INCOMPLETE_RESPONSE, "a stale response");
  const unsigned char* const data = payload.get_data_ptr();
  const unsigned length = payload.get_data_length();
  require(payload.get_command() == tlm::TLM_IGNORE_COMMAND || (data != nullptr && length > 0),
          "a transaction with no data");
  for (const auto& [transaction, other] : open_) {
    const std::less<> below;
    if ((payload.is_read() || other.command == tlm::TLM_READ_COMMAND) &&
        below(data, other.data + other.length) && below(other.data, data + length))
      require(false, "a read that shares its buffer with another transaction");
  }
  open_[&payload] = {payload.get_command(),
                     data,
                     length,
                     payload.get_streaming_width(),
                     payload.is_write() ? data_of(payload) : ByteImage(),
                     tlm::BEGIN_REQ,
                     at};
}

void ProtocolMonitor::end(const Transaction& payload, const sc_time& at) {
  require(at >= open_.at(&payload).phase_at, "a phase before the annotated time of the last one");
  require(payload.get_response_status() != tlm::TLM_INCOMPLETE_RESPONSE, "a missing response");
  require_untouched(payload);
  request_.end(payload, at);
  response_.end(payload, at);
  open_.erase(&payload);
  completed_ += Bytes(payload.get_data_length());
}

// An interconnect may change the address, so the address is not checked.
void ProtocolMonitor::require_untouched(const Transaction& payload) const {
  const Record& record = open_.at(&payload);
  require(payload.get_command() == record.command && payload.get_data_ptr() == record.data &&
              payload.get_data_length() == record.length &&
              payload.get_streaming_width() == record.streaming_width,
          "an attribute that changed during its transaction");
  require(std::equal(record.write_data.begin(), record.write_data.end(), record.data),
          "write data that changed during its transaction");
}

void ProtocolMonitor::blocking(Transaction& payload, sc_time& delay) {
  const sc_time called_at = time_now();
  const sc_time due_at = called_at + delay;
  const sc_dt::uint64 delta = sc_core::sc_delta_count();
  begin(payload, due_at);
  RegisterAccess access{payload, data_of(payload), read_registers(), {}};
  out->b_transport(payload, delay);
  require(time_now() + delay >= due_at, "a delay that shrank");
  end(payload, time_now() + delay);
  // While a call waits, other processes may change the registers.
  if (register_bytes_ == 0 || time_now() != called_at || sc_core::sc_delta_count() != delta) return;
  access.registers_after = read_registers();
  require_none(breach_by_transport(access, due_at == called_at));
}

unsigned ProtocolMonitor::debug(Transaction& payload) {
  const sc_time called_at = time_now();
  const sc_dt::uint64 delta = sc_core::sc_delta_count();
  RegisterAccess access{payload, data_of(payload), read_registers(), {}};
  const unsigned bytes_done = out->transport_dbg(payload);
  require(time_now() == called_at && sc_core::sc_delta_count() == delta,
          "debug transport that waited");
  require(bytes_done <= access.data_before.size(), "debug transport that counts too many bytes");
  if (register_bytes_ == 0) return bytes_done;
  access.registers_after = read_registers();
  require_none(breach_by_debug(access, bytes_done));
  return bytes_done;
}

ByteImage ProtocolMonitor::read_registers() {
  ByteImage image(register_bytes_);
  if (image.empty()) return image;
  Transaction peek;
  peek.set_read();
  peek.set_data_ptr(image.data());
  peek.set_data_length(register_bytes_);
  require(out->transport_dbg(peek) == register_bytes_, "registers with no debug transport");
  return image;
}

}  // namespace npusim
