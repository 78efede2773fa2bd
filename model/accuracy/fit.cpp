#include "accuracy/fit.hpp"

#include <nlopt.h>

#include <cmath>

#include <memory>
#include <numeric>
#include <random>

#include "core/arithmetic.hpp"
#include "core/containers.hpp"

namespace npusim {
namespace {

using Column = std::vector<double>;

double dot(const Column& a, const Column& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

double loss_of(const std::vector<double>& residuals) {
  constexpr double knee = 0.1;
  double sum = 0;
  for (const double residual : residuals) sum += std::hypot(residual, knee) - knee;
  return sum;
}

/// Minimises `cost` within `radius` of `start` in each coordinate.
Point minimise(std::function<double(const Point&)> cost, Point start, double radius) {
  const std::unique_ptr<nlopt_opt_s, void (*)(nlopt_opt)> optimiser(
      nlopt_create(NLOPT_LN_BOBYQA, start.size()), nlopt_destroy);
  nlopt_set_lower_bounds(optimiser.get(),
                         mapped(start, [&](double x) { return std::max(x - radius, 0.0); }).data());
  nlopt_set_upper_bounds(optimiser.get(),
                         mapped(start, [&](double x) { return std::min(x + radius, 1.0); }).data());
  nlopt_set_initial_step1(optimiser.get(), radius / 4);
  nlopt_set_xtol_abs1(optimiser.get(), 1e-6);
  nlopt_set_maxeval(optimiser.get(), 2000);
  nlopt_set_min_objective(
      optimiser.get(),
      [](unsigned size, const double* x, double* /*gradient*/, void* data) {
        return (*static_cast<decltype(cost)*>(data))(Point(x, x + size));
      },
      &cost);
  double least = 0;
  nlopt_optimize(optimiser.get(), start.data(), &least);
  return start;
}

/// A compiler's choices make steps in the residuals, so slopes are taken over a wide `step`.
std::vector<Column> slopes_at(const Residuals& residuals, const Point& point, const Column& here,
                              double step) {
  std::vector<Column> slopes;
  for (size_t k = 0; k < point.size(); ++k) {
    Point moved = point;
    const double taken = point[k] + step > 1 || point[k] + step < 0 ? -step : step;
    moved[k] += taken;
    Column slope = residuals(moved);
    for (size_t i = 0; i < slope.size(); ++i) slope[i] = (slope[i] - here[i]) / taken;
    slopes.push_back(std::move(slope));
  }
  return slopes;
}

/// The length of the part of `column` that is orthogonal to all of `others`.
double unexplained(Column column, std::vector<Column> others) {
  const auto remove = [](Column& from, const Column& part) {
    const double factor = dot(from, part) / dot(part, part);
    for (size_t i = 0; i < from.size(); ++i) from[i] -= factor * part[i];
  };
  for (size_t k = 0; k < others.size(); ++k) {
    if (dot(others[k], others[k]) < 1e-12) continue;
    remove(column, others[k]);
    for (size_t later = k + 1; later < others.size(); ++later) remove(others[later], others[k]);
  }
  return std::sqrt(dot(column, column));
}

/// Trust-region method: fit a linear model of the residuals, minimise its loss nearby with NLopt,
/// keep the step if the simulations agree, and repeat.
class Descent {
 public:
  Descent(const Residuals& residuals, const Point& anchor, int64_t evaluations)
      : residuals_(residuals), anchor_(anchor), left_(evaluations) {}

  int64_t evaluations_left() const { return left_; }

  /// Gives the cost that it reaches, and the point.
  std::pair<double, Point> from(Point best, double radius) {
    Column here = residuals_(best);
    for (double side = 1; left_ > count_of(best) && radius > 1e-3; side = -side) {
      const std::vector<Column> slopes =
          slopes_at(residuals_, best, here, side * std::clamp(radius / 2, 0.01, 0.08));
      left_ -= count_of(best);
      const auto modelled = [&](const Point& point) {
        Column found = here;
        for (size_t k = 0; k < point.size(); ++k) {
          for (size_t i = 0; i < found.size(); ++i) found[i] += slopes[k][i] * (point[k] - best[k]);
        }
        return cost(point, found);
      };
      for (int attempt = 0; attempt < 2; ++attempt, radius /= 2) {
        const Point tried = minimise(modelled, best, radius);
        Column found = residuals_(tried);
        --left_;
        if (cost(tried, found) >= cost(best, here)) continue;
        best = tried;
        here = std::move(found);
        break;
      }
    }
    return {cost(best, here), best};
  }

 private:
  /// A faint pull towards the anchor holds a parameter of which the data say nothing.
  double cost(const Point& point, const Column& found) const {
    double distance = 0;
    for (size_t k = 0; k < point.size(); ++k)
      distance += (point[k] - anchor_[k]) * (point[k] - anchor_[k]);
    return loss_of(found) + 1e-3 * distance;
  }

  const Residuals& residuals_;
  const Point& anchor_;
  int64_t left_;
};

}  // namespace

Point fit(const Residuals& residuals, const Point& start, int64_t evaluations) {
  Descent descent(residuals, start, evaluations);
  std::pair<double, Point> best = descent.from(start, 0.25);
  // A descent cannot cross a jump in the residuals, so the remaining evaluations go to restarts
  // near the best point.
  std::minstd_rand dice;
  while (descent.evaluations_left() > 8 * (count_of(start) + 1)) {
    const auto nudged = [&](double x) {
      return std::clamp(x + static_cast<double>(dice() % 201) / 1000 - 0.1, 0.0, 1.0);
    };
    best = std::min(best, descent.from(mapped(best.second, nudged), 0.06));
  }
  return best.second;
}

std::vector<double> standard_errors(const Residuals& residuals, const Point& fitted) {
  // Measurements are taken to be no more exact than this, however well they fit.
  constexpr double least_noise = 0.02;
  const Column here = residuals(fitted);
  const double noise = std::max(std::sqrt(dot(here, here) / real(count_of(here))), least_noise);
  const std::vector<Column> slopes = slopes_at(residuals, fitted, here, 0.08);
  return mapped(sequence<int64_t>(0, count_of(slopes)), [&](int64_t k) {
    std::vector<Column> others = slopes;
    others.erase(others.begin() + k);
    const double own = unexplained(slopes[k], others);
    return own < 1e-9 ? HUGE_VAL : noise / own;
  });
}

}  // namespace npusim
