#pragma once

#include <vector>

#include "core/arithmetic.hpp"

namespace npusim::dataflow {

/// A run of layers as one of several contexts, in cycles at the planned batch.
struct Estimate {
  double cycles = 0;   ///< With its switch and all its loading.
  double loading = 0;  ///< The part for its weights, which the context before it may fetch ahead.
  double ahead = 0;    ///< The most that it can fetch ahead for the next one.
  double period = 0;   ///< That gives these.
};

/// For each first layer: the context of one layer, that of two, and so on while they fit.
using Estimates = std::vector<std::vector<Estimate>>;

struct Cuts {
  std::vector<int64_t> ends;  ///< Of each context. None where no cuts are possible.
  double cycles = HUGE_VAL;
};

std::vector<Estimate> estimates_of(const Cuts& cuts, const Estimates& estimates);

/// The fastest cuts into `count` contexts, or with `or_more` into at least so many.
Cuts cheapest_cuts(const Estimates& estimates, int64_t count, bool or_more);

}  // namespace npusim::dataflow
