#pragma once

#include "accuracy/calibration/fit.hpp"

namespace npusim {

struct CalibrationOptions {
  /// The keys to fit. If empty, those that the data determine.
  std::vector<std::string> keys;
  /// Starts from the declared defaults, so that no earlier fit to the same data helps a fold.
  bool from_defaults = false;
  int64_t folds = 5;
  int64_t evaluations = 60;
  int64_t members = kUsualMembers;
  double noise = kUsualNoise;
  /// Workloads on which the fitted config is to give what the members give in the median.
  std::vector<std::string> central_for = {};
};

struct Calibration {
  struct Errors {
    ErrorSummary before;
    ErrorSummary fitted;
    ErrorSummary cross_validated;
  };

  Fit fit;
  Overrides assignments;  ///< Of the keys that were fitted.
  /// The members of `fit` for a config file. Unset if there are too few.
  std::optional<Ensemble> ensemble;
  Table rows;
  int64_t networks = 0;
  int64_t folds = 0;  ///< 0 where there was no cross-validation.
  Errors errors;
  std::map<Aspect, Errors> errors_by_aspect;
  std::string left_out;  ///< What a fold leaves out: "networks" or "families".
  /// The range of measured / predicted that holds 80% of the held-out FPS. Unset if there are too
  /// few.
  std::optional<Interval> spread;
  /// The share of held-out FPS that lie within the spread of the other folds.
  double interval_held = 0;
  std::vector<Diagnostic> warnings;
};

/// Keeps the measurements that a fit can use.
std::vector<Measurement> evidence_among(std::vector<Measurement> measurements);

/// One set of values serves every config that the measurements name.
Calibration calibrate(const Config& config, const Predictor& predictor,
                      const CalibrationOptions& options);

/// `config` with the fitted values and their ensemble.
Config calibrated(const Config& config, const Calibration& calibration);

}  // namespace npusim
