#include "fabric/memory/external_memory.hpp"
#include "core/limits.hpp"

namespace npusim {

ExternalMemory::ExternalMemory(const sc_core::sc_module_name& name, RunContext& context,
                               int64_t depth)
    : MemoryTarget(name, depth), clock_(context.clock), log_(context.requests), context_(context) {
  using Unit = Statistic::Unit;
  context.declare(*this, "read_bytes", Unit::bytes, "Read by the chip",
                  [this] { return moved_[static_cast<size_t>(Direction::read)]; });
  context.declare(*this, "written_bytes", Unit::bytes, "Written by the chip",
                  [this] { return moved_[static_cast<size_t>(Direction::write)]; });
  context.declare(*this, "read_busy", Unit::cycles, "Carrying the chip's reads",
                  [this] { return clock_.cycles(busy(Direction::read)); });
  context.declare(*this, "write_busy", Unit::cycles, "Carrying the chip's writes",
                  [this] { return clock_.cycles(busy(Direction::write)); });
}

void ExternalMemory::log_in_bursts_of(int64_t bytes, double period) {
  if (log_ == nullptr) return;
  log_->burst_bytes = bytes;
  log_->period = period;
}

void ExternalMemory::log_transfer(const Access& access, const sc_core::sc_time& start,
                                  const sc_core::sc_time& end) {
  const double bytes = access.size.real();
  const sc_core::sc_time owed =
      context_.owed.zero() ? sc_core::sc_time() : clock_.span(context_.owed);
  context_.traffic.add(start + owed, end + owed,
                       access.direction == Direction::read ? Amounts{bytes, 0} : Amounts{0, bytes});
}

void ExternalMemory::count(const Access& access) {
  moved_[static_cast<size_t>(access.direction)] += access.size;
  if (log_ == nullptr || log_->period == 0) return;
  const int64_t clock = ceil_to_int((log_->start + now_in_seconds()) / log_->period);
  access.for_each_run([&](Span run) {
    const int64_t first = run.address.count() / log_->burst_bytes;
    const int64_t bursts = ceil_div(run.end().count(), log_->burst_bytes) - first;
    if ((log_->bursts += bursts) <= limits::kTracedBursts)
      log_->requests.push_back(
          {first * log_->burst_bytes, bursts, access.direction == Direction::write, clock});
  });
}

}  // namespace npusim
