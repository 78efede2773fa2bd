#pragma once

#include <vector>

#include "core/arithmetic.hpp"

namespace npusim::dataflow {

/// The estimated cost of a run of layers as one of several contexts, in cycles at the planned
/// batch.
struct Estimate {
  double cycles = 0;   ///< Including the context switch and all loading.
  double loading = 0;  ///< The part of `cycles` that loads weights, which can be prefetched.
  double ahead = 0;    ///< The most loading that this context can prefetch for the next.
  double period = 0;   ///< The period at which the estimate was made.
};

/// For each first layer: the context of one layer, that of two, and so on while they fit.
using Estimates = std::vector<std::vector<Estimate>>;

struct Cuts {
  /// One past each context's last layer. Empty if no cuts are possible.
  std::vector<int64_t> ends;
  double cycles = HUGE_VAL;
};

std::vector<Estimate> estimates_of(const Cuts& cuts, const Estimates& estimates);

/// The fastest cuts into `count` contexts, or with `or_more` into at least so many.
Cuts cheapest_cuts(const Estimates& estimates, int64_t count, bool or_more);

}  // namespace npusim::dataflow
