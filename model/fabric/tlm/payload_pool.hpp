#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <tlm>
#include <vector>

#include "core/quantities.hpp"
#include "planning/walk.hpp"

namespace npusim {

enum class Direction { read, write };

/// The most bytes in one transaction.
constexpr Bytes kLargestAccess(kMiB);

struct Access {
  Direction direction = Direction::read;
  Bytes address;
  Bytes size;
  /// Where its bytes lie, if not in one run from `address`: in these extents, after `skipped`
  /// bytes. They travel in an ignorable extension, so a target that knows none sees that one run.
  std::shared_ptr<const std::vector<Extent>> extents = nullptr;
  Bytes skipped = {};

  /// Calls `visit(Span)` for each run, in order.
  template <typename Visit>
  void for_each_run(Visit visit) const {
    if (!extents) return visit(Span{address, size});
    Bytes before = skipped;
    Bytes left = size;
    for (Extent extent : *extents) {
      const Bytes passed = std::min(before, extent.size);
      before -= passed;
      extent.position += passed;
      extent.size = std::min(extent.size - passed, left);
      left -= extent.size;
      extent.for_each_run(visit);
    }
  }
};

Access access_of(const tlm::tlm_generic_payload& payload);

struct Payload : tlm::tlm_generic_payload {
  using tlm_generic_payload::tlm_generic_payload;

  /// Room for a read, which no other payload shares.
  unsigned char* read_buffer(Bytes size);

  std::function<void()> on_done;

 private:
  std::unique_ptr<unsigned char[]> buffer_;
  Bytes capacity_;
};

/// Sets every attribute for a new transaction, so that a target may really copy its data. A read
/// gets the payload's own buffer. All writes carry the same zeros, which nothing overwrites.
void describe(Payload& payload, const Access& access);

class PayloadPool : private tlm::tlm_mm_interface {
 public:
  /// Gives a payload that is already acquired. It returns to the pool when its last holder releases
  /// it.
  Payload& take(const Access& access);

 private:
  void free(tlm::tlm_generic_payload* payload) override;

  std::deque<Payload> all_;
  std::vector<Payload*> unused_;
};

}  // namespace npusim
