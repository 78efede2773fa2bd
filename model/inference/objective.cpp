#include "inference/objective.hpp"

#include <Eigen/Cholesky>

#include "core/arithmetic.hpp"
#include "core/containers.hpp"

namespace npusim {
namespace {

/// The miss beyond which its cost grows linearly, as in Huber's loss.
constexpr double kKnee = 2.5;

double cost_of_miss(double miss) {
  const double size = std::abs(miss);
  return size <= kKnee ? size * size / 2 : kKnee * (size - kKnee / 2);
}

double weight_of_miss(double miss) { return kKnee / std::max(std::abs(miss), kKnee); }

/// The cost near a point, in units of the priors' deviations.
struct Quadratic {
  Eigen::VectorXd gradient;
  Eigen::MatrixXd curvature;
};

Quadratic quadratic_at(const Objective& objective, const Surface& surface, const Vector& point) {
  const std::vector<Prior>& priors = objective.priors;
  const Vector figures = surface.figures_at(point);
  const std::vector<Vector> slopes =
      surface.slopes_at(point, mapped(priors, [](const Prior& p) { return p.coordinate; }));
  Eigen::MatrixXd jacobian(count_of(objective.targets), count_of(priors));
  Eigen::VectorXd misses(jacobian.rows());
  for (int64_t row = 0; row < jacobian.rows(); ++row) {
    const Target& target = objective.targets[row];
    const size_t figure = target.nearest(figures);
    const double miss = target.miss(figures);
    const double weight = std::sqrt(weight_of_miss(miss) / objective.temperature);
    misses[row] = weight * miss;
    for (int64_t k = 0; k < jacobian.cols(); ++k)
      jacobian(row, k) = weight * slopes[k][figure] * priors[k].deviation / target.noise;
  }
  Quadratic local{jacobian.transpose() * misses, jacobian.transpose() * jacobian};
  local.curvature.diagonal().array() += 1;
  for (int64_t k = 0; k < jacobian.cols(); ++k)
    local.gradient[k] += (point[priors[k].coordinate] - priors[k].mean) / priors[k].deviation;
  return local;
}

/// Newton's step, in which a coordinate that presses against a bound stays there.
Eigen::VectorXd step_from(const Vector& point, const std::vector<Prior>& priors, Quadratic local) {
  for (int64_t k = 0; k < count_of(priors); ++k) {
    const double here = point[priors[k].coordinate];
    if (local.gradient[k] > 0 ? here > priors[k].bounds.low : here < priors[k].bounds.high)
      continue;
    local.curvature.row(k).setZero();
    local.curvature.col(k).setZero();
    local.curvature(k, k) = 1;
    local.gradient[k] = 0;
  }
  return -local.curvature.llt().solve(local.gradient);
}

}  // namespace

size_t Target::nearest(const Vector& simulated) const {
  const auto distance = [&](size_t i) {
    return std::fmin(std::abs(simulated[i] - value), HUGE_VAL);
  };
  return *std::min_element(figures.begin(), figures.end(),
                           [&](size_t a, size_t b) { return distance(a) < distance(b); });
}

double Target::miss(const Vector& simulated) const {
  const double figure = simulated[nearest(simulated)];
  return (std::isnan(figure) ? std::log(10) : figure - value) / noise;
}

double Objective::cost_of_misses(const Vector& simulated) const {
  double sum = 0;
  for (const Target& target : targets) sum += cost_of_miss(target.miss(simulated));
  return sum / temperature;
}

double Objective::cost(const Vector& point, const Vector& simulated) const {
  double sum = cost_of_misses(simulated);
  for (const Prior& prior : priors)
    sum += std::pow((point[prior.coordinate] - prior.mean) / prior.deviation, 2) / 2;
  return sum;
}

double Objective::temperature_for(const Vector& simulated) const {
  double sum = 0;
  for (const Target& target : targets) {
    const double miss = target.miss(simulated);
    sum += weight_of_miss(miss) * miss * miss;
  }
  return targets.empty() ? 1 : std::max(sum / real(count_of(targets)), 1.0);
}

Vector Objective::minimum(const Surface& surface, Vector start) const {
  constexpr int most_steps = 40;
  constexpr int most_halvings = 8;
  constexpr double least_gain = 1e-3;
  if (priors.empty()) return start;
  double least = cost(start, surface.figures_at(start));
  for (int steps = 0; steps < most_steps; ++steps) {
    Eigen::VectorXd step = step_from(start, priors, quadratic_at(*this, surface, start));
    const double before = least;
    for (int halvings = 0; halvings < most_halvings && least == before; ++halvings, step /= 2) {
      Vector tried = start;
      for (int64_t k = 0; k < step.size(); ++k) {
        double& x = tried[priors[k].coordinate];
        x = std::clamp(x + step[k] * priors[k].deviation, priors[k].bounds.low,
                       priors[k].bounds.high);
      }
      const double found = cost(tried, surface.figures_at(tried));
      if (found >= least) continue;
      least = found;
      start = std::move(tried);
    }
    if (before - least < least_gain) break;
  }
  return start;
}

Objective::Posterior Objective::posterior(const Surface& surface, const Vector& minimum) const {
  Posterior open;
  if (priors.empty()) return open;
  const Eigen::LLT<Eigen::MatrixXd> root(quadratic_at(*this, surface, minimum).curvature);
  const Eigen::MatrixXd covariance =
      root.solve(Eigen::MatrixXd::Identity(root.rows(), root.rows()));
  for (int64_t k = 0; k < root.rows(); ++k) {
    open.deviations.push_back(priors[k].deviation * std::sqrt(covariance(k, k)));
    open.log_volume -= std::log(root.matrixLLT()(k, k));
  }
  return open;
}

}  // namespace npusim
