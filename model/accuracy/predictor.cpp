#include "accuracy/predictor.hpp"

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
  return name;
}

double error_of(const Measurement& measurement, double predicted) {
  if (measurement.one_or_many) return (predicted > 1) == (measurement.value > 1) ? 0 : 1;
  if (std::abs(predicted - measurement.value) <= measurement.rounding) return 0;
  return measurement.value == 0 ? 1 : predicted / measurement.value - 1;
}

double quantile_of(std::vector<double> values, double part) {
  std::sort(values.begin(), values.end());
  const double position = part * real(count_of(values) - 1);
  const double below = values[saturate(position)];
  return below +
         (position - std::floor(position)) * (values[saturate(std::ceil(position))] - below);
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
    run_of_.push_back(run->second);
    if (!is_new) continue;
    at_place(measurement.place, [&] {
      if (measurement.config.empty() && !fallback) fail("the row names no config");
      if (workloads_.count(workload) == 0)
        workloads_[workload] =
            load_workload(measurement.workload, parse_read_options(measurement.options));
      runs_.push_back(
          {with_overrides(measurement.config.empty() ? *fallback : load_config(measurement.config),
                          measurement.overrides),
           &workloads_[workload]});
    });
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

std::vector<Prediction> Predictor::predict(const std::vector<size_t>& wanted,
                                           const std::vector<std::string>& overrides) const {
  std::map<size_t, std::vector<size_t>> by_run;
  for (size_t position = 0; position < wanted.size(); ++position)
    by_run[run_of_[wanted[position]]].push_back(position);
  const std::vector<std::pair<size_t, std::vector<size_t>>> tasks(by_run.begin(), by_run.end());
  const std::vector<TaskResult> results =
      run_in_workers(workers_, count_of(tasks), [&](int64_t task) {
        const Run& one = runs_[tasks[task].first];
        const Result result = run(with_overrides(one.config, overrides), *one.workload);
        std::vector<double> numbers = mapped(tasks[task].second, [&](size_t position) {
          return result.number(measurements_[wanted[position]].figure);
        });
        append(numbers, {result.doubts.factor, result.doubts.other_fps});
        return fmt::format("{}", fmt::join(numbers, " "));
      });
  std::vector<Prediction> predictions(wanted.size());
  for (size_t task = 0; task < tasks.size(); ++task) {
    const std::vector<size_t>& positions = tasks[task].second;
    const std::vector<double> numbers =
        mapped(split(results[task].text, ' '),
               [](std::string_view word) { return parse_real(word).value_or(0); });
    for (size_t i = 0; i < positions.size(); ++i) {
      predictions[positions[i]] =
          results[task].failed()
              ? Prediction{0, results[task].text}
              : Prediction{numbers[i], "", {numbers[positions.size()], numbers.back()}};
    }
  }
  return predictions;
}

std::vector<Prediction> Predictor::predict_all(const std::vector<std::string>& overrides) const {
  std::vector<Prediction> predictions =
      predict(sequence<size_t>(0, measurements_.size()), overrides);
  for (size_t i = 0; i < predictions.size(); ++i) {
    if (!predictions[i].failure.empty())
      fail_at(measurements_[i].place, "{}", predictions[i].failure);
  }
  return predictions;
}

}  // namespace npusim
