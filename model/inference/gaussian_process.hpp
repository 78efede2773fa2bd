// Gaussian-process regression on a grid: a guess at a figure where it was not measured.
#pragma once

#include <memory>

#include "inference/samples.hpp"

namespace npusim {

struct Belief {
  double mean = 0;
  double deviation = 0;
};

/// The covariance is the sum of a linear trend, an effect of each value of each coordinate, a
/// Matérn 3/2 term with a length for each coordinate, and noise.
class GaussianProcess {
 public:
  /// An ordered coordinate runs from 0 to 1. Values of any other are only equal or not.
  explicit GaussianProcess(std::vector<bool> is_ordered);

  /// Needs one point at least. With `tunes`, it first moves the lengths and the weights of the
  /// terms towards those that make the values most likely.
  void fit(std::vector<Vector> points, const Vector& values, bool tunes);
  std::vector<Belief> predict(const std::vector<Vector>& points) const;
  /// From 0 to 1. A difference counts by how much its coordinate matters to the figure.
  double likeness(const Vector& a, const Vector& b) const;

 private:
  struct Solved;

  /// Also adds `weight` times its slope by each of `logs_` to `slopes`, if that is given.
  double covariance(const Vector& a, const Vector& b, double weight = 0,
                    Vector* slopes = nullptr) const;
  double squared_gap(size_t coordinate, const Vector& a, const Vector& b) const;
  void solve(const Vector& values);
  Vector slopes_of_likelihood() const;

  std::vector<char> is_ordered_;
  /// The logarithms of the hyperparameters, and the means of their priors.
  Vector logs_;
  Vector prior_;
  Vector weights_;  ///< The hyperparameters themselves.
  std::vector<Vector> points_;
  double mean_ = 0;
  double scale_ = 1;
  std::shared_ptr<const Solved> solved_;
};

}  // namespace npusim
