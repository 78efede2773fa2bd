#include "fabric/tlm/payload_pool.hpp"

#include <array>

#include "core/errors.hpp"

namespace npusim {

Access access_of(const tlm::tlm_generic_payload& payload) {
  return {payload.is_write() ? Direction::write : Direction::read,
          Bytes(static_cast<int64_t>(payload.get_address())), Bytes(payload.get_data_length())};
}

void describe(tlm::tlm_generic_payload& payload, const Access& access) {
  static std::array<unsigned char, kLargestAccess.count()> scratch;
  assert_law(access.size > Bytes() && access.size <= kLargestAccess, "a transaction of {} bytes",
             access.size.count());
  payload.set_command(access.direction == Direction::read ? tlm::TLM_READ_COMMAND
                                                          : tlm::TLM_WRITE_COMMAND);
  payload.set_address(access.address.count());
  payload.set_data_ptr(scratch.data());
  payload.set_data_length(static_cast<unsigned>(access.size.count()));
  payload.set_streaming_width(payload.get_data_length());
  payload.set_dmi_allowed(false);
  payload.set_response_status(tlm::TLM_INCOMPLETE_RESPONSE);
}

Payload& PayloadPool::take(const Access& access) {
  if (unused_.empty()) unused_.push_back(&all_.emplace_back(static_cast<tlm_mm_interface*>(this)));
  Payload& payload = *unused_.back();
  unused_.pop_back();
  describe(payload, access);
  payload.acquire();
  return payload;
}

void PayloadPool::free(tlm::tlm_generic_payload* payload) {
  payload->reset();
  unused_.push_back(static_cast<Payload*>(payload));
}

}  // namespace npusim
