#include "accuracy/calibrate.hpp"

#include "accuracy/fit.hpp"
#include "config/yaml_file.hpp"
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/log.hpp"
#include "io/text.hpp"
#include "results/writers.hpp"

namespace npusim {
namespace {

using Indices = std::vector<size_t>;

std::vector<Setting> settings_to_fit(const Config& config, const CalibrationOptions& options) {
  std::vector<Setting> settings;
  for (const std::string& key : options.keys) {
    const Setting& setting = config.known(lower(trim(key)), "--fit");
    if (setting.parameter->kind != Parameter::Kind::quantity)
      fail("--fit: {} is not a quantity", quote(key));
    if (!any_of(settings, [&](const Setting& s) { return s.parameter == setting.parameter; }))
      settings.push_back(setting);
  }
  for (const Setting& setting : config.settings()) {
    if (options.keys.empty() && setting.origin == Origin::fitted &&
        // A default that is fitted comes from other chips' data, which `validate` holds.
        setting.parameter->origin != Origin::fitted &&
        setting.parameter->kind == Parameter::Kind::quantity)
      settings.push_back(setting);
  }
  if (settings.empty())
    fail("{} marks no parameter as fitted; name some with --fit KEY,KEY", config.name);
  Config start = config;
  for (const Setting& setting : settings) {
    if (options.from_defaults)
      start.set({setting.parameter->key, setting.parameter->fallback, setting.place});
  }
  // A key that is `auto` starts from what it comes to.
  start = resolved(start);
  for (Setting& setting : settings) {
    setting.value = start.number(setting.parameter->key);
    setting.origin = Origin::fitted;
  }
  return settings;
}

/// Parameters as the coordinates of a point, and measurements as its residuals.
class Problem {
 public:
  Problem(const Predictor& predictor, std::vector<Setting> settings)
      : predictor_(predictor), settings_(std::move(settings)) {}

  const std::vector<Setting>& settings() const { return settings_; }
  Point start() const {
    return mapped(settings_, [](const Setting& s) { return s.parameter->position_of(s.value); });
  }
  std::vector<std::string> assignments(const Point& point) const {
    return mapped(sequence<size_t>(0, point.size()), [&](size_t k) {
      const Parameter& parameter = *settings_[k].parameter;
      return parameter.key + "=" + parameter.format(parameter.value_at(point[k]));
    });
  }

  /// A run that fails counts as a miss by a factor of ten.
  std::vector<Prediction> predict(const Indices& rows, const Point& point) const {
    std::vector<Prediction> predictions = predictor_.predict(rows, assignments(point));
    for (size_t i = 0; i < rows.size(); ++i) {
      if (predictions[i].value <= 0)
        predictions[i].value = predictor_.measurements()[rows[i]].value / 10;
    }
    return predictions;
  }

  Residuals residuals(const Indices& rows) const {
    return [this, rows](const Point& point) {
      const std::vector<Prediction> predictions = predict(rows, point);
      return mapped(sequence<size_t>(0, rows.size()), [&](size_t i) {
        return std::log(predictions[i].value / predictor_.measurements()[rows[i]].value);
      });
    };
  }

 private:
  const Predictor& predictor_;
  std::vector<Setting> settings_;
};

/// Numbers the measurements' keys in the order of their first rows.
template <typename KeyOf>
std::vector<int64_t> numbered_by(const std::vector<Measurement>& measurements, KeyOf key_of) {
  std::map<std::string, int64_t> numbers;
  return mapped(measurements, [&](const Measurement& m) {
    return numbers.try_emplace(key_of(m), count_of(numbers)).first->second;
  });
}

/// Each measurement as predicted by a fit that saw nothing of its fold.
std::vector<Prediction> cross_validate(const Problem& problem, const std::vector<int64_t>& fold_of,
                                       int64_t folds, const CalibrationOptions& options) {
  std::vector<Prediction> predicted(fold_of.size());
  for (int64_t fold = 0; fold < folds; ++fold) {
    log_notice("cross-validating", fmt::format("fold {} of {}", fold + 1, folds));
    Indices held_out;
    Indices seen;
    for (size_t i = 0; i < fold_of.size(); ++i) (fold_of[i] == fold ? held_out : seen).push_back(i);
    const std::vector<Prediction> values = problem.predict(
        held_out, fit(problem.residuals(seen), problem.start(), options.evaluations));
    for (size_t i = 0; i < held_out.size(); ++i) predicted[held_out[i]] = values[i];
  }
  return predicted;
}

/// The interval that holds 80% of the ratios, widened to whole percent.
Interval spread_of(const std::vector<double>& ratios) {
  return {std::clamp(std::floor(100 * quantile_of(ratios, 0.1)) / 100, 0.01, 1.0),
          std::clamp(std::ceil(100 * quantile_of(ratios, 0.9)) / 100, 1.0, 100.0)};
}

void add_spread(Calibration& calibration, const std::vector<Measurement>& measurements,
                const std::vector<Prediction>& held_out, const std::vector<int64_t>& fold_of) {
  constexpr int64_t enough = 20;
  std::vector<std::vector<double>> by_fold(calibration.folds);
  std::vector<double> all;
  for (size_t i = 0; i < measurements.size(); ++i) {
    if (measurements[i].figure != "fps") continue;
    all.push_back(held_out[i].doubts.ratio_to_hold(held_out[i].value, measurements[i].value));
    by_fold[fold_of[i]].push_back(all.back());
  }
  if (count_of(all) < enough ||
      any_of(by_fold, [&](const auto& own) { return own.size() == all.size(); }))
    return;
  calibration.spread = spread_of(all);
  for (const std::vector<double>& own : by_fold) {
    std::vector<double> others;
    for (const std::vector<double>& fold : by_fold) {
      if (&fold != &own) append(others, fold);
    }
    const Interval spread = spread_of(others);
    calibration.interval_held += ratio(
        std::count_if(own.begin(), own.end(), [&](double value) { return spread.holds(value); }),
        count_of(all));
  }
}

void add_parameters(Calibration& calibration, const Problem& problem, const Point& fitted,
                    const std::vector<double>& errors) {
  constexpr double undetermined = 0.25;
  calibration.parameters = {"parameters",
                            {{"key", "Parameter"},
                             {"start", "Start"},
                             {"fitted", "Fitted"},
                             {"range", "Range"},
                             {"standard_error", "Std. error, of the range", Style::percent}},
                            {}};
  for (size_t k = 0; k < fitted.size(); ++k) {
    const Parameter& parameter = *problem.settings()[k].parameter;
    calibration.parameters.add_row(
        {{"key", parameter.key},
         {"start", problem.settings()[k].text()},
         {"fitted", parameter.format(parameter.value_at(fitted[k]))},
         {"range", parameter.range()},
         {"standard_error", errors[k] < 1 ? Value(errors[k]) : Value()}});
    if (errors[k] > undetermined) {
      calibration.warnings.push_back(
          {"undetermined",
           "the data cannot determine " + parameter.key +
               ": it hardly moves these figures, or other parameters move them alike"});
    } else if (fitted[k] < 1e-3 || fitted[k] > 1 - 1e-3) {
      calibration.warnings.push_back(
          {"at-bound",
           parameter.key + " is at the end of its range, so it may stand in for something else"});
    }
  }
}

std::string summary_text(const ErrorSummary& errors) {
  return fmt::format("median error {}, 90th percentile {}", to_text(errors.median, Style::percent),
                     to_text(errors.p90, Style::percent));
}

}  // namespace

std::vector<Measurement> timings_among(std::vector<Measurement> measurements) {
  const auto is_other = [](const Measurement& m) {
    const bool timing =
        contains(split("fps latency_ms cycles mac_utilization ii power.average_mw", ' '),
                 m.figure) ||
        starts_with(m.figure, "breakdown.");
    return !timing || m.value <= 0;
  };
  measurements.erase(std::remove_if(measurements.begin(), measurements.end(), is_other),
                     measurements.end());
  return measurements;
}

Calibration calibrate(const Config& config, const Predictor& predictor,
                      const CalibrationOptions& options) {
  const std::vector<Measurement>& measurements = predictor.measurements();
  for (size_t i = 0; i < measurements.size(); ++i) {
    if (predictor.config_of(i).machine == config.machine) continue;
    fail_at(measurements[i].place, "this row is of a {} machine, and {} is a {}",
            predictor.config_of(i).machine, config.name, config.machine);
  }
  const Problem problem(predictor, settings_to_fit(config, options));
  const std::vector<Prediction> before =
      predictor.predict_all(problem.assignments(problem.start()));
  const std::vector<int64_t> networks =
      numbered_by(measurements, [](const Measurement& m) { return m.workload; });
  const std::vector<int64_t> families = numbered_by(measurements, [](const Measurement& m) {
    return m.family.empty() ? m.workload : lower(m.family);
  });
  const Indices all = sequence<size_t>(0, measurements.size());

  Calibration calibration;
  for (const Setting& setting : problem.settings()) {
    const auto sets_it = [&](const Measurement& measurement) {
      return any_of(measurement.overrides, [&](const std::string& text) {
        return parse_override(text).key == setting.parameter->key;
      });
    };
    if (any_of(measurements, sets_it))
      calibration.warnings.push_back(
          {"setting-unused",
           setting.parameter->key + " is fitted, so a value that is set for it is not held"});
  }
  calibration.networks = *std::max_element(networks.begin(), networks.end()) + 1;
  const int64_t folds =
      std::min(options.folds, *std::max_element(families.begin(), families.end()) + 1);
  calibration.folds = folds < 2 ? 0 : folds;
  calibration.left_out = families == networks ? "networks" : "families";
  const std::vector<int64_t> fold_of =
      mapped(families, [&](int64_t family) { return family % std::max<int64_t>(folds, 1); });
  log_notice("fitting", fmt::format("{} to {}", counted(count_of(problem.settings()), "parameter"),
                                    counted(count_of(all), "figure")));
  const Point fitted = fit(problem.residuals(all), problem.start(), options.evaluations);
  calibration.assignments = problem.assignments(fitted);
  add_parameters(calibration, problem, fitted, standard_errors(problem.residuals(all), fitted));
  const std::vector<Prediction> after = predictor.predict_all(calibration.assignments);
  const std::vector<Prediction> held_out =
      cross_validate(problem, fold_of, calibration.folds, options);
  if (calibration.folds > 0) add_spread(calibration, measurements, held_out, fold_of);

  const auto errors = [&](const std::vector<Prediction>& values) {
    return mapped(all, [&](size_t i) { return error_of(measurements[i], values[i].value); });
  };
  calibration.before = summarize(errors(before));
  calibration.fitted = summarize(errors(after));
  if (calibration.folds > 0) calibration.cross_validated = summarize(errors(held_out));
  calibration.rows = {"rows",
                      {{"config", "Config"},
                       {"run", "Run"},
                       {"figure", "Figure"},
                       {"measured", "Measured", Style::number},
                       {"error_before", "Before", Style::signed_percent},
                       {"error_fitted", "Fitted", Style::signed_percent},
                       {"error_held_out", "Held out", Style::signed_percent}},
                      {}};
  for (const size_t i : all) {
    const Measurement& m = measurements[i];
    calibration.rows.add_row(
        {{"config", predictor.config_of(i).name},
         {"run", label_of(m)},
         {"figure", m.figure},
         {"measured", m.value},
         {"error_before", error_of(m, before[i].value)},
         {"error_fitted", error_of(m, after[i].value)},
         {"error_held_out",
          calibration.folds > 0 ? Value(error_of(m, held_out[i].value)) : Value()}});
  }
  if (*std::max_element(families.begin(), families.end()) == 0)
    calibration.warnings.push_back(
        {"too-few-data",
         "one network or family allows no cross-validation, so the error on others is unknown"});
  if (all.size() < 2 * fitted.size()) {
    calibration.warnings.push_back(
        {"too-few-data",
         fmt::format("{} can match {} whether or not the model is right",
                     counted(count_of(fitted), "parameter"), counted(count_of(all), "figure"))});
  }
  return calibration;
}

std::string to_text(const Calibration& calibration) {
  std::string text =
      fmt::format("{}\n{}\n", to_text(calibration.rows), to_text(calibration.parameters)) +
      labelled("At the start", summary_text(calibration.before)) +
      labelled("Fitted", summary_text(calibration.fitted)) +
      labelled("Cross-validated", calibration.folds == 0
                                      ? "not done"
                                      : fmt::format("{} ({} folds of whole {})",
                                                    summary_text(calibration.cross_validated),
                                                    calibration.folds, calibration.left_out));
  if (!calibration.spread) return text;
  return text +
         labelled("Spread",
                  fmt::format(
                      "{} to {}; with that of the other folds, the interval held for {} of the FPS",
                      calibration.spread->low, calibration.spread->high,
                      to_text(calibration.interval_held, Style::percent)));
}

std::string to_json(const Calibration& calibration) {
  std::vector<Figure> figures{
      datum("schema", kResultSchema), datum("version", std::string(version())),
      datum("folds", calibration.folds), datum("warnings", texts_of(calibration.warnings))};
  for (const auto& [name, errors] :
       {std::pair("before", calibration.before), std::pair("fitted", calibration.fitted),
        std::pair("cross_validated", calibration.cross_validated)}) {
    if (errors.count == 0) continue;
    append(figures, {datum(fmt::format("{}.median", name), errors.median),
                     datum(fmt::format("{}.p90", name), errors.p90)});
  }
  if (calibration.spread)
    append(figures, {datum("spread.low", calibration.spread->low),
                     datum("spread.high", calibration.spread->high),
                     datum("cross_validated.in_interval", calibration.interval_held)});
  return to_json(figures, {calibration.parameters, calibration.rows});
}

std::string to_yaml(const Calibration& calibration, const std::string& base,
                    const std::vector<std::string>& overrides) {
  const std::string accuracy = fmt::format(
      "{} on the {} of {} that it was fitted to; {}", summary_text(calibration.fitted),
      counted(calibration.fitted.count, "figure"), counted(calibration.networks, "network"),
      calibration.folds == 0 ? "not cross-validated"
                             : "cross-validated " + summary_text(calibration.cross_validated));
  std::map<std::string, std::string> values;
  std::vector<std::string> fitted;
  for (const std::string& text : overrides)
    values[parse_override(text).key] = parse_override(text).text;
  for (const std::string& text : calibration.assignments)
    values[fitted.emplace_back(parse_override(text).key)] = parse_override(text).text;
  std::string yaml =
      fmt::format("# Written by gpnpu-sim calibrate.\nversion: {}\nbase: {}\naccuracy: {}\n\n",
                  kConfigVersion, yaml_scalar(base), yaml_scalar(accuracy));
  if (calibration.spread) yaml += spread_line(*calibration.spread) + '\n';
  for (const auto& [key, value] : values) yaml += fmt::format("{}: {}\n", key, yaml_scalar(value));
  return yaml + fmt::format("\norigins:\n  fitted: [{}]\n", join(fitted, ", "));
}

}  // namespace npusim
