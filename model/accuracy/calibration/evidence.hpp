// Measurements as the targets of a fit.
#pragma once

#include "accuracy/predictor.hpp"
#include "inference/objective.hpp"

namespace npusim {

/// Times and memory decide the keys of time. Power then decides those of energy, and no others.
enum class Aspect { time, memory, power };
std::string_view name_of(Aspect aspect);
/// Nothing for a figure that no fit uses.
std::optional<Aspect> aspect_of(const Measurement& measurement);
/// Whether it is one of the figures that follow from a whole run's cycles.
bool restates_the_cycles(const Measurement& measurement);

/// The standard deviation of a time or a power, as a share of it, unless its row gives one.
constexpr double kUsualNoise = 0.02;

class Evidence {
 public:
  /// `values` are what was measured for each of the predictor's `rows`. The fit begins at `start`.
  Evidence(const Predictor& predictor, Indices rows, const Vector& values, double noise,
           const Overrides& start);

  const Predictor& predictor() const { return *predictor_; }
  const Indices& rows() const { return rows_; }
  /// Of time and memory.
  const std::vector<Target>& time_targets() const { return time_targets_; }
  const std::vector<Target>& power_targets() const { return power_targets_; }

  /// For each variant, the figures that the targets refer to. They are NaN where a run failed.
  std::vector<Vector> simulate(const std::vector<Overrides>& variants) const;

 private:
  /// A logarithm that rises with the time taken, and that is finite for a category without cycles.
  double figure_of(size_t position, double value) const;

  const Predictor* predictor_;
  Indices rows_;
  Vector floors_;
  std::vector<Target> time_targets_;
  std::vector<Target> power_targets_;
};

}  // namespace npusim
