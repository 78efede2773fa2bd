#pragma once

#include "fabric/counter.hpp"
#include "machines/gpnpu/program/program.hpp"

namespace npusim::gpnpu {

/// The state of a stream while it runs. Positions count bytes from its start, without those
/// that were cut out with skipped steps.
struct Flow {
  /// `changed` wakes the DMAs.
  Flow(const Stream& stream, Watchdog& watchdog, sc_core::sc_event& changed)
      : stream(stream),
        filled(stream.writes           ? "bytes stored for DDR"
               : stream.crosses_link() ? "bytes gathered from other cores"
                                       : "bytes fetched from DDR",
               watchdog),
        emptied(stream.writes ? "bytes written to DDR" : "bytes consumed", watchdog),
        granted(stream.exclusive ? 0 : stream.bytes.count()),
        changed_(changed) {}

  int64_t capacity() const { return stream.buffer.size.count(); }
  int64_t total() const { return stream.bytes.count() - cut; }
  /// Where in the whole stream the next request begins.
  int64_t asked() const { return issued + cut; }
  bool is_complete() const { return (stream.writes ? emptied : filled).value() == total(); }

  /// What has been filled, in whole strips.
  int64_t ready() const {
    return stream.strip == 1 || stream.exclusive || filled.value() == total()
               ? filled.value()
               : filled.value() / stream.strip * stream.strip;
  }
  /// How far the array's side may read or write now.
  int64_t limit() const { return stream.writes ? emptied.value() + capacity() : ready(); }
  /// Waits until `limit()` reaches `position`.
  void wait_for(int64_t position) {
    ++meetings;
    if (stream.exclusive) {
      granted = std::min(granted + capacity(), total());
      changed_.notify();
    }
    if (stream.writes) {
      emptied.wait_for(position - capacity());
    } else {
      filled.wait_for(stream.exclusive ? granted
                                       : std::min(round_up(position, stream.strip), total()));
    }
  }
  /// The most that a DMA may ask for now, in one run of the buffer.
  int64_t room() const {
    const int64_t end = stream.writes ? ready() : std::min(granted, emptied.value() + capacity());
    return end <= issued ? 0 : std::min(end - issued, capacity() - issued % capacity());
  }
  /// Treats the first `bytes` as already moved and used. Call it before the first request.
  void skip(int64_t bytes) {
    filled.add(bytes);
    emptied.add(bytes);
    issued = bytes;
  }
  /// Makes it shorter by bytes that the array's side will not ask for. If it is not complete, the
  /// DMA must not have asked for them either.
  void cut_out(int64_t bytes) {
    if (is_complete()) {
      issued -= bytes;
      filled.add(-bytes);
    }
    cut += bytes;
    granted = std::min(granted, total());
  }
  /// Fetches no more, and waits for what is under way.
  void close() {
    granted = issued;
    filled.wait_for(issued);
  }

  /// The array's side has finished with this many more bytes.
  void advance(int64_t bytes) {
    const int64_t behind =
        stream.writes ? ready() - emptied.value() : emptied.value() + capacity() - filled.value();
    if (behind <= std::min(capacity() / 8, kCaughtUp)) ++meetings;
    (stream.writes ? filled : emptied).add(bytes);
    if (issued < total()) changed_.notify();
  }

  const Stream& stream;
  Counter filled;
  Counter emptied;
  int64_t granted;      ///< How far the DMA may fetch.
  int64_t issued = 0;   ///< How far it has asked.
  int64_t claimed = 0;  ///< How far the array's side has.
  int64_t cut = 0;
  /// How often one side has caught up with the other, so that the ring was full or empty.
  int64_t meetings = 0;
  int64_t burst = 0;  ///< The size of the DDR DMA's requests, once it has worked that out.

 private:
  /// A DMA that keeps up is still behind by the bytes of one latency.
  static constexpr int64_t kCaughtUp = 4 * kKiB;

  sc_core::sc_event& changed_;
};

}  // namespace npusim::gpnpu
