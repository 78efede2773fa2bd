// The numerical side of calibration, which knows nothing of simulators.
#pragma once

#include "inference/surface.hpp"

namespace npusim {

/// What was measured: the value of one figure, or of whichever of several comes nearest.
struct Target {
  std::vector<size_t> figures;
  double value = 0;
  double noise = 0;  ///< Its standard deviation.

  size_t nearest(const Vector& simulated) const;
  /// In units of the noise. A figure that is NaN, as its run failed, misses by a factor of ten.
  double miss(const Vector& simulated) const;
};

/// What is believed of one coordinate before any measurement: a normal distribution within bounds.
struct Prior {
  size_t coordinate = 0;
  double mean = 0;
  double deviation = 0;
  Interval bounds;
};

/// How unlikely a point is, as a negative logarithm. The cost of a miss grows with its square at
/// first and then in step with it, so that a few figures beyond a cliff do not bend the rest.
struct Objective {
  std::vector<Target> targets;
  std::vector<Prior> priors;  ///< Coordinates that have none are held.
  /// Divides the cost of the misses. Above 1 where no point fits as well as the noise promises.
  double temperature = 1;

  double cost_of_misses(const Vector& simulated) const;
  double cost(const Vector& point, const Vector& simulated) const;
  /// The temperature at which these figures would be an ordinary fit.
  double temperature_for(const Vector& simulated) const;

  /// The point of least cost on `surface`, by Gauss-Newton steps from `start`.
  Vector minimum(const Surface& surface, Vector start) const;
  /// What is still open about a minimum, in Laplace's approximation.
  struct Posterior {
    Vector deviations;  ///< For each prior.
    /// The logarithm of the share of the priors' volume that fits.
    double log_volume = 0;
  };
  Posterior posterior(const Surface& surface, const Vector& minimum) const;
};

}  // namespace npusim
