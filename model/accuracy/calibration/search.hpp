// The best explanations of some evidence, over all discrete choices.
#pragma once

#include "accuracy/calibration/descent.hpp"

namespace npusim {

/// The minimum for one set of choices.
struct Mode {
  Guess guess;
  double weight = 0;  ///< The chance of these choices, given the evidence.
};

/// The modes that have a chance, the likeliest first. No guess takes more than `steps` steps.
std::vector<Mode> modes_of(const Descent& descent, int64_t steps);

/// The config to use where one must do. It explains the evidence about as well as the likeliest
/// mode, and keeps each value and choice of the start that the evidence has nothing against.
Guess centre_of(const Descent& descent, const std::vector<Mode>& modes);

/// Whether the evidence gives a key to within about a quarter, and clearly better than its prior.
bool is_determined(const Prior& prior, double deviation);

}  // namespace npusim
