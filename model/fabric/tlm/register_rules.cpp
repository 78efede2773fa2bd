#include "fabric/tlm/register_rules.hpp"

#include <algorithm>

namespace npusim {
namespace {

bool is_byte_enabled(const tlm::tlm_generic_payload& payload, unsigned index) {
  const unsigned char* const enables = payload.get_byte_enable_ptr();
  return enables == nullptr || payload.get_byte_enable_length() == 0 ||
         enables[index % payload.get_byte_enable_length()] == TLM_BYTE_ENABLED;
}

/// How many addresses the data goes to.
unsigned addressed_bytes(const tlm::tlm_generic_payload& payload) {
  const unsigned width = payload.get_streaming_width();
  return width == 0 ? payload.get_data_length() : std::min(width, payload.get_data_length());
}

std::string_view breach_by_read(const RegisterAccess& access) {
  const tlm::tlm_generic_payload& payload = access.payload;
  const unsigned width = addressed_bytes(payload);
  for (unsigned i = 0; i < payload.get_data_length(); ++i) {
    const unsigned char byte = payload.get_data_ptr()[i];
    if (!is_byte_enabled(payload, i)) {
      if (byte != access.data_before[i]) return "a read of a disabled byte";
    } else if (byte != access.registers_before[payload.get_address() + i % width]) {
      return i < width ? "a read that debug transport contradicts"
                       : "a read beyond its streaming width";
    }
  }
  return {};
}

std::string_view breach_by_write(const RegisterAccess& access) {
  const tlm::tlm_generic_payload& payload = access.payload;
  const unsigned width = addressed_bytes(payload);
  std::vector<bool> written(payload.get_data_length());
  for (unsigned i = 0; i < written.size(); ++i) {
    if (is_byte_enabled(payload, i)) written[i % width] = true;
  }
  for (unsigned i = 0; i < written.size(); ++i) {
    const uint64_t at = payload.get_address() + i;
    if (written[i] || at >= access.registers_before.size()) continue;
    if (access.registers_before[at] != access.registers_after[at])
      return i < width ? "a write to a disabled byte" : "a write beyond its streaming width";
  }
  return {};
}

bool lies_in_block(const RegisterAccess& access, unsigned bytes) {
  const uint64_t size = access.registers_before.size();
  return bytes <= size && access.payload.get_address() <= size - bytes;
}

}  // namespace

std::string_view breach_by_transport(const RegisterAccess& access, bool was_due) {
  const tlm::tlm_generic_payload& payload = access.payload;
  const bool changed = access.registers_before != access.registers_after;
  if (changed && !was_due) return "an access that took effect before its annotated delay";
  if (!payload.is_response_ok()) return changed ? "a refused access that took effect" : "";
  if (!lies_in_block(access, addressed_bytes(payload))) return "an accepted access to no register";
  if (payload.is_read()) return breach_by_read(access);
  if (payload.is_write()) return breach_by_write(access);
  return changed ? "TLM_IGNORE_COMMAND taking effect" : "";
}

std::string_view breach_by_debug(const RegisterAccess& access, unsigned bytes_done) {
  if (bytes_done > 0 && !lies_in_block(access, bytes_done))
    return "debug transport that counts bytes of no register";
  ByteImage expected = access.registers_before;
  if (access.payload.is_write() && bytes_done > 0)
    std::copy_n(access.data_before.begin(), bytes_done, &expected[access.payload.get_address()]);
  return expected == access.registers_after ? "" : "debug transport with a side effect";
}

}  // namespace npusim
