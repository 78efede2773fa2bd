#pragma once

#include "accuracy/predictor.hpp"

namespace npusim {

struct CalibrationOptions {
  /// The keys to fit. If empty, those that the config marks as fitted.
  std::vector<std::string> keys;
  /// Starts from the declared defaults, so that no earlier fit to the same data helps a fold.
  bool from_defaults = false;
  int64_t folds = 5;
  int64_t evaluations = 60;
};

struct Calibration {
  std::vector<std::string> assignments;  ///< KEY=VALUE.
  Table parameters;
  Table rows;
  int64_t networks = 0;
  int64_t folds = 0;  ///< 0 where there was no cross-validation.
  ErrorSummary before;
  ErrorSummary fitted;
  ErrorSummary cross_validated;
  std::string left_out;  ///< What a fold leaves out: "networks" or "families".
  /// The range of measured / predicted that holds 80% of the held-out FPS. Unset if there are too
  /// few.
  std::optional<Interval> spread;
  /// The share of held-out FPS that lie within the spread of the other folds.
  double interval_held = 0;
  std::vector<Diagnostic> warnings;
};

/// Keeps the measurements of time, speed or power that have a positive value.
std::vector<Measurement> timings_among(std::vector<Measurement> measurements);

/// One set of values serves every config that the measurements name.
Calibration calibrate(const Config& config, const Predictor& predictor,
                      const CalibrationOptions& options);

std::string to_text(const Calibration& calibration);
std::string to_json(const Calibration& calibration);
/// A config that inherits from `base`, with `overrides` and the fitted values.
std::string to_yaml(const Calibration& calibration, const std::string& base,
                    const std::vector<std::string>& overrides);

}  // namespace npusim
