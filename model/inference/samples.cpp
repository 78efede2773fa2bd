#include "inference/samples.hpp"

#include <Eigen/Cholesky>
#include <random>

#include "core/arithmetic.hpp"
#include "core/containers.hpp"

namespace npusim {
namespace {

/// By Newton's method, as the standard library has only the inverse of this function.
double normal_quantile(double part) {
  double x = 0;
  for (int step = 0; step < 20; ++step)
    x -= (std::erfc(-x / std::sqrt(2)) / 2 - part) * std::sqrt(2 * M_PI) * std::exp(x * x / 2);
  return x;
}

Eigen::VectorXd centred(const Vector& values) {
  const Eigen::Map<const Eigen::VectorXd> all(values.data(), count_of(values));
  return all.array() - all.mean();
}

}  // namespace

Vector even_draws(std::string_view seed, int64_t count) {
  std::seed_seq seeds(seed.begin(), seed.end());
  std::mt19937 dice(seeds);
  Vector draws =
      mapped(sequence<int64_t>(0, count), [&](int64_t i) { return (real(i) + 0.5) / real(count); });
  // std::shuffle differs between standard libraries.
  for (size_t left = draws.size(); left > 1; --left)
    std::swap(draws[left - 1], draws[dice() % left]);
  return draws;
}

Vector normal_draws(std::string_view seed, int64_t count) {
  return mapped(even_draws(seed, count), normal_quantile);
}

double quantile_of(Vector values, double part) {
  std::sort(values.begin(), values.end());
  const double position = part * real(count_of(values) - 1);
  const double below = values[saturate(position)];
  return below +
         (position - std::floor(position)) * (values[saturate(std::ceil(position))] - below);
}

Interval likely_range_of(const Vector& samples) {
  // A further sample is as likely to fall into each of the n + 1 gaps that n samples leave.
  const double n = real(count_of(samples));
  const double part = n < 2 ? 0 : std::max((0.1 * (n + 1) - 1) / (n - 1), 0.0);
  return {quantile_of(samples, part), quantile_of(samples, 1 - part)};
}

double deviation_of(const Vector& samples) {
  return samples.size() < 2 ? 0 : centred(samples).norm() / std::sqrt(samples.size() - 1);
}

double correlation_of(const Vector& first, const Vector& second) {
  if (deviation_of(first) < 1e-12 || deviation_of(second) < 1e-12) return 0;
  return centred(first).normalized().dot(centred(second).normalized());
}

double variance_left(const Vector& wanted, const std::vector<Vector>& observed, double noise) {
  if (deviation_of(wanted) < 1e-12 || observed.empty()) return 1;
  const int64_t samples = count_of(wanted);
  Eigen::MatrixXd figures(samples, count_of(observed));
  for (int64_t i = 0; i < figures.cols(); ++i) figures.col(i) = centred(observed[i]);
  Eigen::MatrixXd moments = figures.transpose() * figures;
  moments.diagonal().array() += real(samples) * noise * noise;
  const Eigen::MatrixXd solver = moments.llt().solve(figures.transpose());
  const Eigen::VectorXd target = centred(wanted);
  const Eigen::VectorXd weights = solver * target;
  const Eigen::ArrayXd leverage = figures.cwiseProduct(solver.transpose()).rowwise().sum();
  const Eigen::ArrayXd misses = (target - figures * weights).array() / (1 - leverage);
  const double left = misses.square().sum() + real(samples) * (noise * weights).squaredNorm();
  return std::min(left / target.squaredNorm(), 1.0);
}

}  // namespace npusim
