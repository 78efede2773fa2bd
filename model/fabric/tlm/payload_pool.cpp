#include "fabric/tlm/payload_pool.hpp"

#include <array>

#include "core/errors.hpp"

namespace npusim {

namespace {

struct ExtentsExtension : tlm::tlm_extension<ExtentsExtension> {
  explicit ExtentsExtension(Access access) : access(std::move(access)) {}
  tlm_extension_base* clone() const override { return new ExtentsExtension(access); }
  void copy_from(const tlm_extension_base& other) override {
    access = static_cast<const ExtentsExtension&>(other).access;
  }

  Access access;
};

}  // namespace

Access access_of(const tlm::tlm_generic_payload& payload) {
  if (const auto* extension = payload.get_extension<ExtentsExtension>()) return extension->access;
  return {payload.is_write() ? Direction::write : Direction::read,
          Bytes(static_cast<int64_t>(payload.get_address())), Bytes(payload.get_data_length())};
}

unsigned char* Payload::read_buffer(Bytes size) {
  if (size > capacity_) {
    capacity_ = std::min(std::max(size, capacity_ * 2), kLargestAccess);
    // Left uninitialized, its pages take no memory until a target fills them. Ours never do.
    buffer_.reset(new unsigned char[capacity_.count()]);  // NOLINT(modernize-make-unique)
  }
  return buffer_.get();
}

void describe(Payload& payload, const Access& access) {
  static std::array<unsigned char, kLargestAccess.count()> zeros;
  assert_law(access.size > Bytes() && access.size <= kLargestAccess, "a transaction of {} bytes",
             access.size.count());
  const bool reads = access.direction == Direction::read;
  payload.set_command(reads ? tlm::TLM_READ_COMMAND : tlm::TLM_WRITE_COMMAND);
  payload.set_address(access.address.count());
  payload.set_data_ptr(reads ? payload.read_buffer(access.size) : zeros.data());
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
  if (access.extents) payload.set_auto_extension(new ExtentsExtension(access));
  payload.acquire();
  return payload;
}

void PayloadPool::free(tlm::tlm_generic_payload* payload) {
  payload->reset();
  unused_.push_back(static_cast<Payload*>(payload));
}

}  // namespace npusim
