#pragma once

#include <map>

#include "driver/simulator.hpp"
#include "explore/workers.hpp"
#include "formats/measurements/measurement_table.hpp"

namespace npusim {

/// A pasted post-ISS report as measurements. The hardware that it states becomes their overrides.
std::vector<Measurement> measurements_in_report(const std::string& report,
                                                const std::string& workload);

/// "yolo11n, batch 8".
std::string label_of(const Measurement& measurement);

struct Prediction {
  double value = 0;
  std::string failure;  ///< Why the run gave no value.
  Doubts doubts = {};   ///< Without their reasons.
};

/// The error relative to the measurement, and 0 within its rounding. Where only "one context or
/// many" was measured, 0 for the right answer and 1 for the wrong one.
double error_of(const Measurement& measurement, double predicted);

/// The value below which `part` of `values` lie. There must be one at least.
double quantile_of(std::vector<double> values, double part);

/// Statistics of absolute errors.
struct ErrorSummary {
  int64_t count = 0;
  double median = 0;
  double p90 = 0;
  double worst = 0;
  double right = 0;  ///< The share with no error.
};
ErrorSummary summarize(std::vector<double> errors);

/// Simulates measurements. Each file is read once, and each distinct run is made once.
class Predictor {
 public:
  /// `fallback` is the config of measurements that name none.
  Predictor(std::vector<Measurement> measurements, const std::optional<Config>& fallback,
            const WorkerOptions& workers);

  const std::vector<Measurement>& measurements() const { return measurements_; }
  const Config& config_of(size_t measurement) const { return runs_[run_of_[measurement]].config; }
  std::vector<std::string> files() const;

  /// Predicts the measurements with the indices `wanted`, with `overrides` on top of every config.
  std::vector<Prediction> predict(const std::vector<size_t>& wanted,
                                  const std::vector<std::string>& overrides = {}) const;
  /// Predicts all measurements. Refuses one that cannot be simulated, naming its place.
  std::vector<Prediction> predict_all(const std::vector<std::string>& overrides = {}) const;

 private:
  struct Run {
    Config config;
    const Workload* workload;
  };

  std::vector<Measurement> measurements_;
  WorkerOptions workers_;
  std::map<std::string, Workload> workloads_;
  std::vector<Run> runs_;
  std::vector<size_t> run_of_;
};

}  // namespace npusim
