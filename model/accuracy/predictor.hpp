#pragma once

#include <map>

#include "driver/simulator.hpp"
#include "explore/members.hpp"
#include "explore/workers.hpp"
#include "formats/measurements/measurement_table.hpp"

namespace npusim {

using Indices = std::vector<size_t>;

/// A pasted post-ISS report as measurements. The hardware that it states becomes their overrides.
std::vector<Measurement> measurements_in_report(const std::string& report,
                                                const std::string& workload);

/// "yolo11n, batch 8", or "yolo11n, conv3" for a part.
std::string label_of(const Measurement& measurement);

struct Prediction {
  double value = 0;
  std::string failure;  ///< Why the run gave no value.
  Doubts doubts = {};   ///< Without their reasons.
  double cycles = 0;    ///< Of the whole run.
};

/// A measurement beside what the model makes of it.
struct Checked {
  Measurement measured;
  double predicted = 0;
  std::optional<Interval> interval = std::nullopt;
};

/// The error relative to the measurement, and 0 within its rounding. Where only "one context or
/// many" was measured, 0 for the right answer and 1 for the wrong one.
double error_of(const Measurement& measurement, double predicted);

/// The measurements without those rows of a `one_of` that are not the nearest.
Indices nearest_guesses(const std::vector<Measurement>& measurements,
                        const std::vector<Prediction>& predictions);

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
  const Config& config_of(size_t measurement) const { return runs_[run_of(measurement)].config; }
  std::vector<std::string> files() const;
  const WorkerOptions& workers() const { return workers_; }

  /// The same for measurements that share a run.
  size_t run_of(size_t measurement) const { return places_[measurement].run; }

  /// The measurements with the indices `wanted`, under each of `variants` on top of every config.
  std::vector<std::vector<Prediction>> predict(const Indices& wanted,
                                               const std::vector<Overrides>& variants) const;
  /// Predicts all measurements. Refuses one that cannot be simulated, naming its place.
  std::vector<Prediction> predict_all(const Overrides& overrides = {}) const;

 private:
  struct Run {
    Config config;
    const Workload* workload;
    Indices measurements = {};
  };
  struct Place {
    size_t run;
    size_t position;        ///< Among the run's measurements.
    Indices operator_rows;  ///< Where the measurement is of a part.
  };
  /// A run's figures, followed by its doubts and its cycles; or else why it failed.
  struct Outcome {
    Vector numbers;
    std::string failure;
  };

  void find_parts();
  Vector simulate(const Run& one, const Overrides& overrides) const;

  std::vector<Measurement> measurements_;
  WorkerOptions workers_;
  std::map<std::string, Workload> workloads_;
  std::vector<Run> runs_;
  std::vector<Place> places_;
  /// By the overrides, and then by the run.
  mutable std::map<Overrides, std::map<size_t, Outcome>> outcomes_;
};

}  // namespace npusim
