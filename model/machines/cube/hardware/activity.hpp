#pragma once

#include "fabric/cycle_ledger.hpp"
#include "machines/cube/hardware/simulation.hpp"

namespace npusim::cube {

/// What a core did in an interval of time.
struct Activity {
  std::array<Cycles, kCategories.size()> owned{};  ///< Each cycle is in exactly one category.
  std::array<double, kPipes> busy{};

  Activity& operator+=(const Activity& other) {
    for (size_t i = 0; i < owned.size(); ++i) owned[i] += other.owned[i];
    for (size_t i = 0; i < busy.size(); ++i) busy[i] += other.busy[i];
    return *this;
  }
  Activity since(const Activity& earlier) const {
    Activity gain{owned - earlier.owned, busy};
    for (size_t i = 0; i < busy.size(); ++i) gain.busy[i] -= earlier.busy[i];
    return gain;
  }
};

}  // namespace npusim::cube
