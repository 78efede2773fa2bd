#include "inference/gaussian_process.hpp"

#include <Eigen/Cholesky>

#include "core/arithmetic.hpp"
#include "core/containers.hpp"

namespace npusim {
namespace {

/// The hyperparameters' places. After these come each coordinate's inverse squared length, and then
/// the weight of each coordinate's own effects.
enum Term : size_t { noise_term, trend_term, matern_term, first_length };

constexpr double kPriorDeviation = 2;
/// Keeps the covariances positive definite in spite of rounding.
constexpr double kLeastNoise = 1e-6;

}  // namespace

struct GaussianProcess::Solved {
  Eigen::LLT<Eigen::MatrixXd> root;
  Eigen::VectorXd coefficients;
};

GaussianProcess::GaussianProcess(std::vector<bool> is_ordered)
    : is_ordered_(is_ordered.begin(), is_ordered.end()) {
  weights_ = {1e-3, 1, 1};
  for (const bool ordered : is_ordered) weights_.push_back(ordered ? 0.5 : 0.1);
  weights_.resize(weights_.size() + is_ordered.size(), 0.005);
  logs_ = prior_ = mapped(weights_, [](double weight) { return std::log(weight); });
}

double GaussianProcess::squared_gap(size_t coordinate, const Vector& a, const Vector& b) const {
  const double gap = a[coordinate] - b[coordinate];
  return is_ordered_[coordinate] != 0 ? gap * gap : (gap != 0 ? 1 : 0);
}

double GaussianProcess::covariance(const Vector& a, const Vector& b, double weight,
                                   Vector* slopes) const {
  const size_t first_effect = first_length + a.size();
  double trend = 1;
  double effects = 0;
  double squared = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    if (is_ordered_[i] != 0) trend += (a[i] - 0.5) * (b[i] - 0.5);
    effects += a[i] == b[i] ? weights_[first_effect + i] : 0;
    squared += weights_[first_length + i] * squared_gap(i, a, b);
  }
  const double distance = std::sqrt(3 * squared);
  const double decay = weights_[matern_term] * std::exp(-distance);
  if (slopes != nullptr) {
    (*slopes)[trend_term] += weight * weights_[trend_term] * trend;
    (*slopes)[matern_term] += weight * decay * (1 + distance);
    for (size_t i = 0; i < a.size(); ++i) {
      (*slopes)[first_length + i] -=
          weight * 1.5 * decay * weights_[first_length + i] * squared_gap(i, a, b);
      if (a[i] == b[i]) (*slopes)[first_effect + i] += weight * weights_[first_effect + i];
    }
  }
  return weights_[trend_term] * trend + effects + decay * (1 + distance);
}

double GaussianProcess::likeness(const Vector& a, const Vector& b) const {
  constexpr double sharpness = 50;
  double squared = 0;
  double all = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    squared += weights_[first_length + i] * squared_gap(i, a, b);
    all += weights_[first_length + i];
  }
  return std::exp(-sharpness * squared / all);
}

void GaussianProcess::solve(const Vector& values) {
  const int64_t count = count_of(points_);
  Eigen::MatrixXd covariances = Eigen::MatrixXd::Zero(count, count);
  for (int64_t column = 0; column < count; ++column) {
    for (int64_t row = column; row < count; ++row)
      covariances(row, column) = covariance(points_[row], points_[column]);
  }
  covariances.diagonal().array() += weights_[noise_term] + kLeastNoise;
  const auto solved = std::make_shared<Solved>();
  solved->root.compute(covariances);
  const Eigen::Map<const Eigen::VectorXd> all(values.data(), count);
  solved->coefficients = solved->root.solve(((all.array() - mean_) / scale_).matrix());
  solved_ = solved;
}

Vector GaussianProcess::slopes_of_likelihood() const {
  const int64_t count = count_of(points_);
  const Eigen::MatrixXd inverse = solved_->root.solve(Eigen::MatrixXd::Identity(count, count));
  const Eigen::VectorXd& coefficients = solved_->coefficients;
  Vector slopes(logs_.size());
  for (int64_t column = 0; column < count; ++column) {
    for (int64_t row = column; row < count; ++row) {
      const double weight = coefficients[row] * coefficients[column] - inverse(row, column);
      covariance(points_[row], points_[column], row == column ? weight / 2 : weight, &slopes);
      if (row == column) slopes[noise_term] += weight / 2 * weights_[noise_term];
    }
  }
  for (size_t i = 0; i < slopes.size(); ++i)
    slopes[i] -= (logs_[i] - prior_[i]) / (kPriorDeviation * kPriorDeviation);
  return slopes;
}

void GaussianProcess::fit(std::vector<Vector> points, const Vector& values, bool tunes) {
  constexpr int tuning_steps = 8;
  constexpr double least_scale = 1e-3;
  points_ = std::move(points);
  mean_ = std::accumulate(values.begin(), values.end(), 0.0) / real(count_of(values));
  scale_ = std::max(deviation_of(values), least_scale);
  solve(values);
  // Rprop, which uses only the slopes' signs, so that rounding errors do not add up over the steps.
  Vector strides(logs_.size(), 0.4);
  Vector before(logs_.size());
  for (int step = 0; tunes && step < tuning_steps; ++step) {
    const Vector slopes = slopes_of_likelihood();
    for (size_t i = 0; i < logs_.size(); ++i) {
      strides[i] *= slopes[i] * before[i] < 0 ? 0.5 : 1.1;
      logs_[i] += std::copysign(strides[i], slopes[i]);
      weights_[i] = std::exp(logs_[i]);
    }
    before = slopes;
    solve(values);
  }
}

std::vector<Belief> GaussianProcess::predict(const std::vector<Vector>& points) const {
  Eigen::MatrixXd with_known(count_of(points_), count_of(points));
  for (int64_t column = 0; column < with_known.cols(); ++column) {
    for (int64_t row = 0; row < with_known.rows(); ++row)
      with_known(row, column) = covariance(points_[row], points[column]);
  }
  const Eigen::VectorXd means = with_known.transpose() * solved_->coefficients;
  solved_->root.matrixL().solveInPlace(with_known);
  return mapped(sequence<int64_t>(0, count_of(points)), [&](int64_t i) {
    const double variance =
        covariance(points[i], points[i]) - with_known.col(i).squaredNorm() + weights_[noise_term];
    return Belief{mean_ + scale_ * means[i], scale_ * std::sqrt(std::max(variance, kLeastNoise))};
  });
}

}  // namespace npusim
