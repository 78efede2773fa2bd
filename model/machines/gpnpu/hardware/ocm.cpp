#include "machines/gpnpu/hardware/ocm.hpp"

namespace npusim::gpnpu {
namespace {

constexpr int64_t kQueueDepth = 16;

}  // namespace

Ocm::Ocm(const sc_core::sc_module_name& name, const Parameters& chip)
    : MemoryTarget(name, kQueueDepth), chip_(chip), clock_(chip.clock), banks_(chip.ocm_banks) {}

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
  const sc_core::sc_time long_share = share + clock_.span(Cycles(1));
  sc_core::sc_time done = arrival;
  for (int64_t i = 0, bank = first % count; i < std::min(lines, count); ++i) {
    done = std::max(done, banks_[bank].reserve(arrival, i < longer ? long_share : share));
    if (++bank == count) bank = 0;
  }
  finish(request, done);
}

}  // namespace npusim::gpnpu
