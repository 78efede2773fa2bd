#pragma once

#include <optional>

#include "fabric/cycle_ledger.hpp"
#include "machines/gpnpu/hardware/categories.hpp"

namespace npusim::gpnpu {

/// Keeps a core's ledger, from what its units tell it. A cycle in which the array issues nothing is
/// charged to DDR or the link if the array is stuck on one of them, or if another unit is and none
/// is moving data in the core. Otherwise it is charged to the unit that the array waits for. Either
/// way it is booked to the stage that the awaited unit is working for.
class StallTracker : public sc_core::sc_interface {
 public:
  enum class Unit { loader, storer, broadcast };

  explicit StallTracker(const Clock& clock) : ledger_(clock, Owner::idle) {}

  /// Books a region's launch, and gives the time to its end. `first_step` is the region's.
  sc_core::sc_time launch(size_t first_step, const Region& region, Cycles cycles) {
    ledger_.grow_to(first_step + steps_of(region));
    first_step_ = first_step;
    // Equal sums of instructions differ in their last digits, by the parts in which they came.
    for (double* part : {&ahead.data_array, &ahead.mac, &ahead.compute})
      *part = std::round(*part * 0x1p26) / 0x1p26 + 0.0;
    stages_.fill(0);
    awaited_ = Unit::loader;
    pause_ = region.is_idle() ? std::optional(Owner::imbalance) : std::nullopt;
    update();
    return ledger_.book(Owner::compute, cycles, first_step);
  }
  /// Between regions: until the next launch, every cycle is this owner's.
  void pause(Owner owner) {
    pause_ = owner;
    update();
  }
  /// Books instructions of the stage that the array is in, and gives the time to their end.
  sc_core::sc_time issue(Owner owner, Cycles cycles) {
    return ledger_.book(owner, cycles, step_of(Unit::broadcast));
  }

  /// Books steps as they went before, from `first_step` on, and gives the time to their end.
  sc_core::sc_time book_again(const std::vector<Owned>& steps, size_t first_step) {
    sc_core::sc_time until;
    for (const Owned& step : steps) until = ledger_.book(step, first_step++);
    return until;
  }
  void grow_to(size_t steps) { ledger_.grow_to(steps); }
  /// For those who skip, and so credit cycles.
  CycleLedger<Owner, kOwners>& ledger() { return ledger_; }

  void waits_for(Unit unit) {
    awaited_ = unit;
    update();
  }
  void works_for(Unit unit, int64_t stage) {
    stages_[static_cast<size_t>(unit)] = stage;
    update();
  }

  template <typename Wait>
  void stuck_on(const Stream& stream, Wait wait) {
    during(stream.crosses_link() ? units_.on_link : units_.on_ddr, wait);
  }
  /// The array itself is stuck, whatever the other units do.
  template <typename Wait>
  void array_stuck_on(const Stream& stream, Wait wait) {
    during(stream.crosses_link() ? array_.on_link : array_.on_ddr, wait);
  }
  template <typename Wait>
  void moving(Wait wait) {
    during(moving_, wait);
  }

  /// The ledger's steps up to now. Programs that ran one after another add to the same steps.
  const std::vector<Owned>& steps() { return ledger_.steps(); }
  std::vector<Owned> steps(size_t first, size_t end) {
    return {steps().data() + first, steps().data() + end};
  }

  IssueCycles ahead;  ///< Fractions of a cycle that were issued before their instructions.

 private:
  struct Stuck {
    int on_ddr = 0;
    int on_link = 0;

    bool any() const { return on_ddr + on_link > 0; }
    Owner owner() const { return on_ddr > 0 ? Owner::data_external : Owner::gather_wait; }
  };

  template <typename Wait>
  void during(int& count, Wait wait) {
    ++count;
    update();
    wait();
    --count;
    update();
  }

  size_t step_of(Unit unit) const { return first_step_ + 1 + stages_[static_cast<size_t>(unit)]; }

  Owner owner_of_a_stall() const {
    constexpr std::array waits{Owner::load_wait, Owner::store_wait, Owner::broadcast_wait};
    if (array_.any()) return array_.owner();
    return units_.any() && moving_ == 0 ? units_.owner() : waits[static_cast<size_t>(awaited_)];
  }

  void update() {
    if (pause_) return ledger_.set_reason(*pause_, first_step_);
    ledger_.set_reason(owner_of_a_stall(), step_of(awaited_));
  }

  CycleLedger<Owner, kOwners> ledger_;
  size_t first_step_ = 0;
  std::optional<Owner> pause_ = Owner::idle;
  Unit awaited_ = Unit::loader;
  std::array<int64_t, 3> stages_{};
  Stuck units_;
  Stuck array_;
  int moving_ = 0;
};

}  // namespace npusim::gpnpu
