#include "inference/surface.hpp"

#include "core/containers.hpp"

namespace npusim {

Surface::Surface(Vector point, Vector figures, std::vector<Vector> slopes)
    : origin_(std::move(point)),
      levels_(std::move(figures)),
      powers_(levels_.size()),
      slopes_(std::make_shared<const std::vector<Vector>>(std::move(slopes))) {
  for (const Vector& along : *slopes_) {
    for (size_t i = 0; i < along.size(); ++i) powers_[i] += std::abs(along[i]);
  }
  for (double& power : powers_) power = std::max(power, 1.0);
}

double Surface::slope_through(double step, double rise) {
  const double slope = rise / step;
  if (std::abs(slope) >= 1 || slope == 0) return slope;
  const double sign = slope > 0 ? 1 : -1;
  return sign * std::expm1(rise) / std::expm1(sign * step);
}

Vector Surface::sums_at(const Vector& point) const {
  Vector sums(levels_.size(), 1);
  for (size_t k = 0; k < point.size(); ++k) {
    if (point[k] == origin_[k]) continue;
    const double rising = std::expm1(point[k] - origin_[k]);
    const double falling = std::expm1(origin_[k] - point[k]);
    const Vector& along = (*slopes_)[k];
    for (size_t i = 0; i < sums.size(); ++i)
      sums[i] += (along[i] > 0 ? along[i] * rising : -along[i] * falling) / powers_[i];
  }
  return sums;
}

Vector Surface::figures_at(const Vector& point) const {
  Vector figures = sums_at(point);
  for (size_t i = 0; i < figures.size(); ++i)
    figures[i] = levels_[i] + powers_[i] * std::log(figures[i]);
  return figures;
}

std::vector<Vector> Surface::slopes_at(const Vector& point,
                                       const std::vector<size_t>& coordinates) const {
  const Vector sums = sums_at(point);
  return mapped(coordinates, [&](size_t k) {
    const double growth = std::exp(point[k] - origin_[k]);
    Vector along = (*slopes_)[k];
    for (size_t i = 0; i < along.size(); ++i)
      along[i] *= (along[i] > 0 ? growth : 1 / growth) / sums[i];
    return along;
  });
}

void Surface::pass_through(const Vector& point, const Vector& figures) {
  const Vector own = figures_at(point);
  for (size_t i = 0; i < own.size(); ++i) {
    if (!std::isnan(figures[i])) levels_[i] += figures[i] - own[i];
  }
}

}  // namespace npusim
