// One fit of a config to some evidence.
#pragma once

#include "accuracy/calibration/search.hpp"

namespace npusim {

struct FitOptions {
  /// The centre may change only the space's named keys. The members may still change all.
  bool only_named = false;
  int64_t steps = 60;
  int64_t members = kUsualMembers;  ///< With the centre, or 0 for no ensemble.
};

struct Fit {
  /// What became of one unknown or choice.
  struct Key {
    const Parameter* parameter;
    std::string start;
    /// The centre's, and then those of the other members.
    std::vector<std::string> values;
    bool is_free = false;  ///< The centre was fitted in it.
    /// Of a quantity: the doubt that is left, as a share of the value.
    std::optional<double> standard_error = std::nullopt;
    bool is_determined = true;
    bool is_at_a_bound = false;
    bool is_tied = false;  ///< Its other values would not fit unless other keys made up for them.
  };

  std::vector<Key> keys;
  /// The centre, and then the other members.
  std::vector<Overrides> members;
  /// The misses of the best fit in units of the noise, or 1 if they are less.
  double time_misses = 1;
  double power_misses = 1;
  /// With `only_named`: other keys would explain the evidence far better.
  bool wants_other_keys = false;
};

Fit fit(const Space& space, const Evidence& evidence, const FitOptions& options);

}  // namespace npusim
