// An ensemble in which some keys are no longer open.
#pragma once

#include "config/config.hpp"

namespace npusim {

/// The members that still agree with the measurements once `keys` have their central values. A
/// member's other values made up for its own value of such a key, so they move along their trend
/// with it. Those whose choices rule the central value out are dropped. If too few would remain, it
/// gives the ensemble as it is.
Ensemble anchored(const Ensemble& ensemble, const Config& config,
                  const std::vector<std::string>& keys);

}  // namespace npusim
