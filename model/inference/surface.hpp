#pragma once

#include <memory>

#include "inference/samples.hpp"

namespace npusim {

/// A quick stand-in for the simulator near one point. Coordinates and figures are both logarithms.
/// Each figure is a sum of parts, and each part rises or falls in proportion to one parameter, as
/// cycles and energies do. That holds much further from the point than a tangent would.
class Surface {
 public:
  Surface() = default;
  /// `slopes[k][i]` is that of figure i along coordinate k, at `point`.
  Surface(Vector point, Vector figures, std::vector<Vector> slopes);

  /// The slope with which a figure changes by `rise` over a `step` of one coordinate.
  static double slope_through(double step, double rise);

  Vector figures_at(const Vector& point) const;
  /// For each of `coordinates`, the slope of each figure.
  std::vector<Vector> slopes_at(const Vector& point, const std::vector<size_t>& coordinates) const;
  /// Shifts the surface so that it gives `figures` at `point`. One that is NaN stays as it is.
  void pass_through(const Vector& point, const Vector& figures);

 private:
  /// Each figure's sum of parts at `point`, which is 1 at the origin.
  Vector sums_at(const Vector& point) const;

  Vector origin_;
  Vector levels_;
  Vector powers_;  ///< Above 1 for a figure that is steeper than any sum of parts.
  std::shared_ptr<const std::vector<Vector>> slopes_;
};

}  // namespace npusim
