#include "accuracy/predictor.hpp"

#include <cstring>

#include "accuracy/parts.hpp"
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/log.hpp"
#include "formats/post_iss/post_iss_report.hpp"
#include "io/files.hpp"
#include "io/text.hpp"

namespace npusim {

std::vector<Measurement> measurements_in_report(const std::string& report,
                                                const std::string& workload) {
  const PostIssReport parsed = parse_post_iss_report(read_text_file(report), report);
  log_warnings(parsed.warnings);
  const Config gpnpu = default_config("gpnpu");
  Measurement run;
  run.place = report;
  run.workload = workload;
  for (const auto& [key, value] : parsed.hardware)
    run.overrides.push_back(key + "=" + gpnpu.setting(key).parameter->format(value));
  run.label = stem_of(workload);
  std::vector<Measurement> measurements;
  for (const auto& [key, value] : parsed.figures) {
    run.figure = key;
    run.value = value;
    run.rounding = parsed.rounding.at(key);
    measurements.push_back(run);
  }
  return measurements;
}

std::string label_of(const Measurement& measurement) {
  std::string name = measurement.label.empty() ? stem_of(measurement.workload) : measurement.label;
  // Rows of one workload are told apart by the numbers that a sweep would vary.
  for (const WorkloadOption& option : workload_options()) {
    const std::optional<std::string> value = measurement.options.value(option.key);
    if (value && option.is_a_number() && option.sweep == WorkloadOption::Sweep::varies)
      name += fmt::format(", {} {}", option.key, *value);
  }
  if (!measurement.is_of_a_part()) return name;
  return name + ", " +
         (measurement.region.empty() ? join(measurement.operators, "; ") : measurement.region);
}

double error_of(const Measurement& measurement, double predicted) {
  if (measurement.one_or_many) return (predicted > 1) == (measurement.value > 1) ? 0 : 1;
  if (std::abs(predicted - measurement.value) <= measurement.rounding) return 0;
  return measurement.value == 0 ? 1 : predicted / measurement.value - 1;
}

Indices nearest_guesses(const std::vector<Measurement>& measurements,
                        const std::vector<Prediction>& predictions) {
  const auto miss = [&](size_t i) {
    return std::abs(predictions[i].value - measurements[i].value);
  };
  Indices kept;
  std::map<std::pair<std::string, std::string>, size_t> places;
  for (size_t i = 0; i < measurements.size(); ++i) {
    const Measurement& m = measurements[i];
    const size_t place = m.one_of.empty()
                             ? kept.size()
                             : places.try_emplace({m.one_of, m.figure}, kept.size()).first->second;
    if (place == kept.size()) kept.push_back(i);
    if (miss(i) < miss(kept[place])) kept[place] = i;
  }
  return kept;
}

ErrorSummary summarize(std::vector<double> errors) {
  if (errors.empty()) return {};
  for (double& error : errors) error = std::abs(error);
  return {count_of(errors), quantile_of(errors, 0.5), quantile_of(errors, 0.9),
          quantile_of(errors, 1),
          ratio(std::count(errors.begin(), errors.end(), 0.0), count_of(errors))};
}

Predictor::Predictor(std::vector<Measurement> measurements, const std::optional<Config>& fallback,
                     const WorkerOptions& workers)
    : measurements_(std::move(measurements)), workers_(workers) {
  std::map<std::vector<std::string>, size_t> known;
  for (const Measurement& measurement : measurements_) {
    const std::string workload = measurement.workload + measurement.options.to_text();
    const auto [run, is_new] = known.try_emplace(
        {measurement.config, join(measurement.overrides, " "), workload}, runs_.size());
    at_place(measurement.place, [&, is_new = is_new] {
      if (!is_new) return;
      if (measurement.config.empty() && !fallback) fail("the row names no config");
      if (workloads_.count(workload) == 0)
        workloads_[workload] =
            load_workload(measurement.workload, parse_read_options(measurement.options));
      runs_.push_back(
          {with_overrides(measurement.config.empty() ? *fallback : load_config(measurement.config),
                          measurement.overrides),
           &workloads_[workload]});
    });
    Indices& of_run = runs_[run->second].measurements;
    places_.push_back({run->second, of_run.size(), {}});
    of_run.push_back(places_.size() - 1);
  }
  find_parts();
}

/// Other costs give other regions, so a region stands for the operators that it has at the start.
void Predictor::find_parts() {
  for (const Run& one : runs_) {
    std::optional<Result> result;
    for (const size_t i : one.measurements) {
      if (!measurements_[i].is_of_a_part()) continue;
      at_place(measurements_[i].place, [&] {
        if (!result) result = run(one.config, *one.workload);
        places_[i].operator_rows = operator_rows_of(measurements_[i], *result);
      });
    }
  }
}

std::vector<std::string> Predictor::files() const {
  std::vector<std::string> files;
  for (const Measurement& measurement : measurements_) append_once(files, measurement.workload);
  for (const Run& run : runs_) {
    for (const std::string& file : run.config.files) append_once(files, file);
  }
  return files;
}

Vector Predictor::simulate(const Run& one, const Overrides& overrides) const {
  const Result result = run(with_overrides(one.config, overrides), *one.workload);
  const std::vector<Figure> figures = result.all_figures();
  Vector numbers = mapped(one.measurements, [&](size_t i) {
    const std::string& key = measurements_[i].figure;
    const double whole = result.number_among(figures, key);
    if (!measurements_[i].is_of_a_part()) return whole;
    double sum = 0;
    for (const size_t row : places_[i].operator_rows) sum += result.operators.number(row, key);
    return sum;
  });
  append(numbers, {result.doubts.factor, result.doubts.other_fps, result.cycles.real()});
  return numbers;
}

std::vector<std::vector<Prediction>> Predictor::predict(
    const Indices& wanted, const std::vector<Overrides>& variants) const {
  struct Task {
    const Overrides* overrides;
    size_t run;
    Outcome* outcome;
  };
  std::vector<Task> tasks;
  for (const Overrides& overrides : variants) {
    std::map<size_t, Outcome>& known = outcomes_[overrides];
    for (const size_t i : wanted) {
      const auto [outcome, is_new] = known.try_emplace(run_of(i));
      if (is_new) tasks.push_back({&overrides, run_of(i), &outcome->second});
    }
  }
  const std::vector<TaskResult> results =
      run_in_workers(workers_, count_of(tasks), [&](int64_t task) {
        const Vector numbers = simulate(runs_[tasks[task].run], *tasks[task].overrides);
        return std::string(reinterpret_cast<const char*>(numbers.data()),
                           numbers.size() * sizeof(double));
      });
  for (size_t task = 0; task < tasks.size(); ++task) {
    const std::string& text = results[task].text;
    Outcome& outcome = *tasks[task].outcome;
    if (results[task].failed()) {
      outcome.failure = text;
      continue;
    }
    outcome.numbers.resize(text.size() / sizeof(double));
    std::memcpy(outcome.numbers.data(), text.data(), text.size());
  }
  return mapped(variants, [&](const Overrides& overrides) {
    const std::map<size_t, Outcome>& known = outcomes_.at(overrides);
    return mapped(wanted, [&](size_t i) {
      const Outcome& outcome = known.at(run_of(i));
      if (outcome.numbers.empty()) return Prediction{0, outcome.failure};
      const auto end = outcome.numbers.end();
      return Prediction{outcome.numbers[places_[i].position], "", {end[-3], end[-2]}, end[-1]};
    });
  });
}

std::vector<Prediction> Predictor::predict_all(const Overrides& overrides) const {
  std::vector<Prediction> predictions =
      predict(sequence<size_t>(0, measurements_.size()), {overrides})[0];
  for (size_t i = 0; i < predictions.size(); ++i) {
    if (!predictions[i].failure.empty())
      fail_at(measurements_[i].place, "{}", predictions[i].failure);
  }
  return predictions;
}

}  // namespace npusim
