#pragma once

#include "accuracy/predictor.hpp"

namespace npusim {

struct CalibrationOptions {
  /// Empty for those that the config marks as fitted.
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
  /// From the FPS that were held out, where there are enough.
  std::optional<Interval> spread;
  double interval_held = 0;  ///< For that share of them, each with the spread of the other folds.
  std::vector<Diagnostic> warnings;
};

/// Those of a table's or a report's figures that say how long something took, or how much power.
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
