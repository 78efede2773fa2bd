#pragma once

#include <algorithm>

#include "core/arithmetic.hpp"

namespace npusim {

/// Which keys the tokens of an attention see. The last token's own key is the last key.
struct Visibility {
  int64_t tokens = 1;
  int64_t keys = 1;
  bool is_causal = false;
  int64_t window = 0;  ///< With a causal mask: the latest keys that a token sees, or 0 for all.

  /// The mean number of keys that a group of `together` neighbouring tokens must read: all that any
  /// token of the group sees.
  double mean_keys(double together) const {
    if (!is_causal) return real(keys);
    // A run of tokens needs the keys up to its last, which is `first` for the first run.
    const double run = std::clamp(together, 1.0, real(tokens));
    const double runs = real(tokens) / run;
    const double first = real(keys - tokens) + run;
    const double most = window > 0 ? real(window) + run - 1 : real(keys);
    const double growing = std::clamp((most - first) / run + 1, 0.0, runs);
    return (growing * (first + run * (growing - 1) / 2) + (runs - growing) * most) / runs;
  }
};

}  // namespace npusim
