#pragma once

#include "fabric/cycle_ledger.hpp"
#include "machines/gpnpu/hardware/categories.hpp"

namespace npusim::gpnpu {

/// Keeps a core's ledger. A cycle in which the array issues nothing is DDR's while some unit is
/// stuck on DDR and none is moving data on the chip, and otherwise that of the unit that the array
/// waits for. It goes to the stage that this unit is working for.
class StallTracker {
 public:
  enum class Unit { loader, storer, broadcast };

  StallTracker(const Clock& clock, size_t steps) : ledger_(clock, Owner::load_wait, steps) {}

  /// Books a region's launch, and gives the time to its end. `first_step` is the region's.
  sc_core::sc_time launch(size_t first_step, Cycles cycles) {
    first_step_ = first_step;
    stages_.fill(0);
    waits_for(Unit::loader);
    return ledger_.book(Owner::compute, cycles, first_step);
  }
  /// Books instructions of the stage that the array is in, and gives the time to their end.
  sc_core::sc_time issue(Owner owner, Cycles cycles) {
    return ledger_.book(owner, cycles, step_of(Unit::broadcast));
  }

  void waits_for(Unit unit) {
    awaited_ = unit;
    update();
  }
  void works_for(Unit unit, int64_t stage) {
    stages_[static_cast<size_t>(unit)] = stage;
    update();
  }

  template <typename Wait>
  void on_ddr(Wait wait) {
    during(stuck_, wait);
  }
  template <typename Wait>
  void moving(Wait wait) {
    during(moving_, wait);
  }
  /// The array itself is stuck on DDR, whatever the other units do.
  template <typename Wait>
  void array_on_ddr(Wait wait) {
    during(array_stuck_, wait);
  }

  const std::vector<Owned>& steps() { return ledger_.steps(); }

 private:
  template <typename Wait>
  void during(int& count, Wait wait) {
    ++count;
    update();
    wait();
    --count;
    update();
  }

  size_t step_of(Unit unit) const { return first_step_ + 1 + stages_[static_cast<size_t>(unit)]; }

  void update() {
    constexpr std::array waits{Owner::load_wait, Owner::store_wait, Owner::broadcast_wait};
    const bool external = array_stuck_ > 0 || (stuck_ > 0 && moving_ == 0);
    ledger_.set_reason(external ? Owner::data_external : waits[static_cast<size_t>(awaited_)],
                       step_of(awaited_));
  }

  CycleLedger<Owner, kOwners> ledger_;
  size_t first_step_ = 0;
  Unit awaited_ = Unit::loader;
  std::array<int64_t, 3> stages_{};
  int stuck_ = 0;
  int moving_ = 0;
  int array_stuck_ = 0;
};

}  // namespace npusim::gpnpu
