// The members of an ensemble, by randomized maximum likelihood.
#pragma once

#include "accuracy/calibration/search.hpp"

namespace npusim {

/// Each member is the best fit to measurements and priors that were both shaken by their own doubt,
/// so the members differ as much as the evidence allows. One that no longer agrees with the real
/// measurements is drawn again, and there are fewer than `count` if that keeps happening.
std::vector<Position> draw_members(const Descent& descent, const std::vector<Mode>& modes,
                                   int64_t count);

}  // namespace npusim
