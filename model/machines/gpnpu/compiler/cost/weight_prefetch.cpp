#include "machines/gpnpu/compiler/cost/weight_prefetch.hpp"

namespace npusim::gpnpu {

WeightPrefetch::WeightPrefetch(const Conditions& conditions) {
  const Parameters& chip = conditions.chip;
  room_ = ddr_cycles(conditions.weight_room.real(), 0, chip);
  burst_ = ddr_cycles(chip.ddr_burst.real(), 0, chip);
  // A read waits up to one burst for a free slot, and then for the other bursts. DDR's latency,
  // which the region counts already, passes during the second wait.
  const double others = burst_ * real(chip.ddr_outstanding - 1);
  in_flight_ = burst_ + std::max(others - chip.ddr_latency * chip.clock.real(), 0.0);
  for (const Kernel& kernel : conditions.graph.kernels)
    unused_ += ddr_cycles((kernel.weights - kernel.saved_weights).real(), 0, chip);
}

double WeightPrefetch::cycles_of(const Estimate& next) const {
  // A region's first read waits behind the bursts of weights that are under way. As a job begins,
  // the two take turns.
  using FirstRead = Estimate::FirstRead;
  const bool takes_turns = !has_begun_ && next.first_read == FirstRead::at_launch;
  const double most = next.first_read == FirstRead::never ? 0 : (takes_turns ? burst_ : in_flight_);
  const double queued = std::clamp(std::min(unused_, room_) - ahead_, 0.0, most);
  return std::max({next.on_chip + queued, next.ddr,
                   next.first_fetch - ahead_ + std::max(next.ddr_reads, next.after_weights)});
}

double WeightPrefetch::pass(const Estimate& next) {
  const double cycles = cycles_of(next);
  ahead_ = std::min(ahead_ + cycles - next.ddr_reads - next.first_fetch, room_);
  unused_ -= next.first_fetch;
  has_begun_ = true;
  return cycles;
}

}  // namespace npusim::gpnpu
