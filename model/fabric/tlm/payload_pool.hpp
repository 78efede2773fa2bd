#pragma once

#include <deque>
#include <functional>
#include <tlm>
#include <vector>

#include "core/quantities.hpp"

namespace npusim {

enum class Direction { read, write };

/// The most bytes in one transaction.
constexpr Bytes kLargestAccess(kMiB);

struct Access {
  Direction direction = Direction::read;
  Bytes address;
  Bytes size;
};

Access access_of(const tlm::tlm_generic_payload& payload);

/// Points the payload at a scratch buffer that all share, so a target may really copy its data.
void describe(tlm::tlm_generic_payload& payload, const Access& access);

struct Payload : tlm::tlm_generic_payload {
  using tlm_generic_payload::tlm_generic_payload;

  std::function<void()> on_done;
};

class PayloadPool : private tlm::tlm_mm_interface {
 public:
  /// Acquired once. It returns to the pool when its last holder releases it.
  Payload& take(const Access& access);

 private:
  void free(tlm::tlm_generic_payload* payload) override;

  std::deque<Payload> all_;
  std::vector<Payload*> unused_;
};

}  // namespace npusim
