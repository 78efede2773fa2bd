#include "machines/gpnpu/hardware/ocm.hpp"

namespace npusim::gpnpu {

Ocm::Ocm(const sc_core::sc_module_name& name, RunContext& context, const Parameters& chip)
    : MemoryTarget(name, chip.ocm_queue),
      chip_(chip),
      clock_(context.clock),
      one_cycle_(clock_.span(Cycles(1))),
      banks_(chip.ocm_banks) {
  context.declare(*this, "busy", Statistic::Unit::cycles, "The busiest bank reads or writes",
                  [this] { return busy(); });
  context.declare(*this, "moved_bytes", Statistic::Unit::bytes, "Read and written",
                  [this] { return moved_; });
  context.totals.include(moved_);
  for (Server& bank : banks_) context.totals.include(bank.busy());
}

Cycles Ocm::busy() const {
  Cycles most;
  for (const Server& bank : banks_) most = std::max(most, clock_.cycles(bank.busy()));
  return most;
}

void Ocm::serve(const Request& request, const sc_core::sc_time& arrival) {
  const Access access = access_of(*request.payload);
  if (access.address + access.size > chip_.ocm) {
    finish(request, arrival, tlm::TLM_ADDRESS_ERROR_RESPONSE);
    return;
  }
  moved_ += access.size;
  const int64_t line = saturate(chip_.bank_width);
  const int64_t first = access.address.count() / line;
  const int64_t lines = ceil_div((access.address + access.size).count(), line) - first;
  const int64_t count = count_of(banks_);
  const int64_t longer = lines % count;
  const sc_core::sc_time share = clock_.span(Cycles(lines / count));
  const sc_core::sc_time long_share = share + one_cycle_;
  sc_core::sc_time done = arrival;
  for (int64_t i = 0, bank = first % count; i < std::min(lines, count); ++i) {
    done = std::max(done, banks_[bank].reserve(arrival, i < longer ? long_share : share));
    if (++bank == count) bank = 0;
  }
  finish(request, done);
}

}  // namespace npusim::gpnpu
