// Seeded samples that are the same on every platform, and their statistics.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/trust.hpp"

namespace npusim {

using Vector = std::vector<double>;

/// One value from each of `count` equal parts of 0 to 1, in an order that `seed` decides. Draws
/// with different seeds form a Latin hypercube.
Vector even_draws(std::string_view seed, int64_t count);
/// The same from the standard normal distribution.
Vector normal_draws(std::string_view seed, int64_t count);

/// The value below which `part` of `values` lie. There must be one at least.
double quantile_of(Vector values, double part);
/// The range in which a further sample lies four times in five. There must be one at least.
Interval likely_range_of(const Vector& samples);
double deviation_of(const Vector& samples);
/// 0 where either does not vary.
double correlation_of(const Vector& first, const Vector& second);

/// The share of the variance of `wanted` that is left once `observed` are known, each to within
/// `noise`. Every vector has one value for each sample. Each sample is predicted from the others,
/// so that a chance likeness explains nothing.
double variance_left(const Vector& wanted, const std::vector<Vector>& observed, double noise);

}  // namespace npusim
