#pragma once

#include "fabric/run_context.hpp"
#include "fabric/server.hpp"
#include "fabric/timed_queue.hpp"
#include "fabric/tlm/memory_port.hpp"
#include "machines/npu/parameters.hpp"
#include "machines/npu/program/program.hpp"

namespace npusim::npu {

/// A core's one memory port, with its OCM in front of it.
class MemoryLink : public sc_core::sc_module {
 public:
  MemoryPort ddr{"ddr"};

  SC_HAS_PROCESS(MemoryLink);
  MemoryLink(const sc_core::sc_module_name& name, RunContext& context, const Parameters& chip);

  /// The program whose buffers later transfers name. Its part of DDR begins at `base`.
  void use(const Program& program, Bytes base);
  /// `on_done` must not wait.
  void move(Direction direction, const Transfer& transfer, std::function<void()> on_done);
  /// `span` counts from the program's base.
  void move_in_ddr(Direction direction, Span span, std::function<void()> on_done);
  Bytes moved_in_ddr() const { return moved_in_ddr_; }

 private:
  void answer();

  const Parameters& chip_;
  Clock clock_;
  const Program* program_ = nullptr;
  Bytes base_;
  Bytes moved_in_ddr_;
  std::array<Server, 2> ocm_ports_;  ///< By direction.
  TimedQueue<std::function<void()>> answers_;
};

/// Goes through some transfers, a part at a time.
class Cursor {
 public:
  Cursor() = default;
  /// `transfers` must outlive it.
  explicit Cursor(const Transfers& transfers)
      : next_(transfers.data()), total_(bytes_of(transfers)) {}

  int64_t total() const { return total_; }
  int64_t done() const { return done_; }
  int64_t left() const { return total_ - done_; }
  /// At most `bytes`, and fewer at the end of a transfer.
  Transfer take(int64_t bytes) {
    const Transfer part{next_->buffer, next_->offset + within_,
                        std::min(bytes, next_->bytes - within_)};
    done_ += part.bytes;
    if ((within_ += part.bytes) == next_->bytes) {
      within_ = 0;
      ++next_;
    }
    return part;
  }

 private:
  const Transfer* next_ = nullptr;
  int64_t total_ = 0;
  int64_t done_ = 0;
  int64_t within_ = 0;
};

}  // namespace npusim::npu
