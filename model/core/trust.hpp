// How far to trust one run's FPS.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

namespace npusim {

struct Interval {
  double low = 0;
  double high = 0;

  bool holds(double value) const { return value >= low && value <= high; }
};

/// What makes a run's FPS less certain than that of the runs its config was validated on.
struct Doubts {
  /// The power to which the bounds of the spread are raised. Above 1, it widens the interval.
  double factor = 1;
  /// What the chip would give if its compiler took a close decision the other way, or 0.
  double other_fps = 0;
  std::vector<std::string> reasons = {};

  void add(double more, std::string reason) {
    constexpr double worth_a_word = 0.15;
    factor += more;
    if (more >= worth_a_word) reasons.push_back(std::move(reason));
  }

  /// The range between `fps` and `other_fps`.
  Interval outcomes(double fps) const {
    const double other = other_fps > 0 ? other_fps : fps;
    return {std::min(fps, other), std::max(fps, other)};
  }

  /// The likely range of the real FPS. `spread` is the range of measured / simulated FPS that holds
  /// four in five runs without doubts.
  Interval interval(double fps, const Interval& spread) const {
    return {outcomes(fps).low * std::pow(spread.low, factor),
            outcomes(fps).high * std::pow(spread.high, factor)};
  }

  /// The inverse of `interval`: the ratio that a spread must reach for it to include `measured`.
  double ratio_to_hold(double fps, double measured) const {
    return std::pow(measured / std::clamp(measured, outcomes(fps).low, outcomes(fps).high),
                    1 / factor);
  }
};

}  // namespace npusim
