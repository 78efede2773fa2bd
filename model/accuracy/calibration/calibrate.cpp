#include "accuracy/calibration/calibrate.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/log.hpp"

namespace npusim {
namespace {

/// Fewer members give no range that holds four in five.
constexpr int64_t kFewestMembers = 9;
/// Misses in units of the noise.
constexpr double kPoorFit = 2;

/// Numbers the measurements' keys in the order of their first rows.
template <typename KeyOf>
std::vector<int64_t> numbered_by(const std::vector<Measurement>& measurements, KeyOf key_of) {
  std::map<std::string, int64_t> numbers;
  return mapped(measurements, [&](const Measurement& m) {
    return numbers.try_emplace(key_of(m), count_of(numbers)).first->second;
  });
}

Fit fit_to_rows(const Space& space, const Predictor& predictor, const Indices& rows,
                const CalibrationOptions& options) {
  const Vector values = mapped(rows, [&](size_t i) { return predictor.measurements()[i].value; });
  return fit(space,
             Evidence(predictor, rows, values, options.noise, space.overrides_at(space.start())),
             {!options.keys.empty(), options.evaluations, options.members});
}

/// The members' median time on each workload, as if that had been measured.
std::vector<Measurement> medians_on(const std::vector<std::string>& workloads, const Config& config,
                                    const Fit& fit, const WorkerOptions& workers) {
  constexpr double least_noise = 0.005;
  std::vector<Measurement> medians = mapped(workloads, [](const std::string& workload) {
    Measurement median;
    median.place = "--central-for";
    median.workload = workload;
    median.figure = "fps";
    return median;
  });
  const Predictor predictor(medians, config, workers);
  predictor.predict_all(fit.members[0]);
  const auto by_member = predictor.predict(sequence<size_t>(0, medians.size()), fit.members);
  for (size_t i = 0; i < medians.size(); ++i) {
    const Vector fps = mapped(by_member, [&](const auto& own) { return own[i].value; });
    medians[i].value = quantile_of(fps, 0.5);
    medians[i].noise = std::max(deviation_of(fps) / medians[i].value / 5, least_noise);
  }
  return medians;
}

/// Any one narrow resource slows a member down, so a config with middling values is faster than
/// most members on a network that was not measured. This fits its free keys again, to their medians
/// as well.
void recentre(Fit& fit, const Space& space, const Config& config, const Predictor& predictor,
              CalibrationOptions options) {
  std::vector<Measurement> all = predictor.measurements();
  append(all, medians_on(options.central_for, config, fit, predictor.workers()));
  options.members = 0;
  std::vector<std::string> free;
  for (const Fit::Key& key : fit.keys) {
    if (key.is_free) free.push_back(key.parameter->key);
  }
  const Fit centred = fit_to_rows(space.only(free), Predictor(all, config, predictor.workers()),
                                  sequence<size_t>(0, all.size()), options);
  fit.members[0] = centred.members[0];
  for (Fit::Key& key : fit.keys) {
    for (const Fit::Key& moved : centred.keys) {
      if (moved.parameter != key.parameter) continue;
      key.values[0] = moved.values[0];
      key.is_free = moved.is_free;
    }
  }
}

/// Each measurement as predicted by a fit that saw nothing of its fold.
std::vector<Prediction> cross_validate(const Space& space, const Predictor& predictor,
                                       const std::vector<int64_t>& fold_of, int64_t folds,
                                       CalibrationOptions options) {
  options.members = 0;
  std::vector<Prediction> predicted(fold_of.size());
  for (int64_t fold = 0; fold < folds; ++fold) {
    log_notice("cross-validating", fmt::format("fold {} of {}", fold + 1, folds));
    Indices held_out;
    Indices seen;
    for (size_t i = 0; i < fold_of.size(); ++i) (fold_of[i] == fold ? held_out : seen).push_back(i);
    const std::vector<Prediction> values =
        predictor.predict(held_out, fit_to_rows(space, predictor, seen, options).members)[0];
    for (size_t i = 0; i < held_out.size(); ++i) {
      Prediction& prediction = predicted[held_out[i]] = values[i];
      // A run that fails counts as a miss by a factor of ten.
      if (!prediction.failure.empty())
        prediction.value = predictor.measurements()[held_out[i]].value / 10;
    }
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
    if (measurements[i].figure != "fps" || !measurements[i].one_of.empty()) continue;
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

/// Gives a row to each figure, with its errors before the fit, after it and when it was held out.
void add_errors(Calibration& calibration, const Predictor& predictor,
                const std::array<std::vector<Prediction>, 3>& stages) {
  const std::vector<Measurement>& measurements = predictor.measurements();
  constexpr std::array summaries{&Calibration::Errors::before, &Calibration::Errors::fitted,
                                 &Calibration::Errors::cross_validated};
  calibration.rows = {"rows",
                      {{"config", "Config"},
                       {"run", "Run"},
                       {"figure", "Figure"},
                       {"measured", "Measured", Style::number},
                       {"error_before", "Before", Style::signed_percent},
                       {"error_fitted", "Fitted", Style::signed_percent},
                       {"error_held_out", "Held out", Style::signed_percent}}};
  for (const size_t i : nearest_guesses(measurements, stages[1])) {
    calibration.rows.add_row({{"config", predictor.config_of(i).name},
                              {"run", label_of(measurements[i])},
                              {"figure", measurements[i].figure},
                              {"measured", measurements[i].value}});
  }
  for (size_t stage = 0; stage < (calibration.folds > 0 ? 3U : 2U); ++stage) {
    Vector all;
    std::map<Aspect, Vector> by_aspect;
    for (const size_t i : nearest_guesses(measurements, stages.at(stage))) {
      const Prediction& predicted = stages.at(stage)[i];
      // No error is a share of nothing, so cycles where none were measured count against the run's.
      const double error = measurements[i].value == 0 && predicted.cycles > 0
                               ? predicted.value / predicted.cycles
                               : error_of(measurements[i], predicted.value);
      calibration.rows.rows[all.size()][calibration.rows.place_of("error_before") + stage] = error;
      all.push_back(error);
      by_aspect[aspect_of(measurements[i]).value_or(Aspect::time)].push_back(error);
    }
    calibration.errors.*summaries.at(stage) = summarize(all);
    for (const auto& [aspect, errors] : by_aspect)
      calibration.errors_by_aspect[aspect].*summaries.at(stage) = summarize(errors);
  }
}

/// Keys that the user set stand in it with one value, so that they stay held.
void add_ensemble(Calibration& calibration, const Config& config, int64_t wanted) {
  const int64_t found = count_of(calibration.fit.members);
  if (found < wanted)
    calibration.warnings.push_back(
        {"few-members",
         fmt::format("only {} of {} members agree with the data{}", found, wanted,
                     found < kFewestMembers ? ", so there is no ensemble" : ""),
         "", "a larger --noise admits more"});
  if (found < std::clamp<int64_t>(wanted, 2, kFewestMembers) || calibration.fit.keys.empty())
    return;
  Ensemble ensemble{fmt::format("{} of {}", counted(count_of(calibration.rows.rows), "figure"),
                                counted(calibration.networks, "workload")),
                    {}};
  for (const Setting& setting : config.settings()) {
    const std::string& name = setting.parameter->key;
    const std::vector<Fit::Key>& keys = calibration.fit.keys;
    const auto key = std::find_if(keys.begin(), keys.end(),
                                  [&](const auto& k) { return k.parameter == setting.parameter; });
    if (key != keys.end()) {
      ensemble.keys.push_back({name, key->values});
      const auto differs = [&](const std::string& value) { return value != key->values[0]; };
      if (key->is_tied && any_of(key->values, differs)) ensemble.tied.push_back(name);
    } else if (setting.is_pinned && !setting.parameter->holds_words()) {
      ensemble.keys.push_back({name, {setting.text()}});
    }
  }
  if (const double misses = std::max(calibration.fit.time_misses, calibration.fit.power_misses);
      misses >= kPoorFit)
    ensemble.evidence += fmt::format(" only to within {:.1f} times their noise", misses);
  calibration.ensemble = ensemble;
}

void warn_of_keys(Calibration& calibration, const Predictor& predictor, bool are_named) {
  std::vector<Diagnostic>& warnings = calibration.warnings;
  for (const Fit::Key& key : calibration.fit.keys) {
    if (!key.is_free) continue;
    const auto sets_it = [&](const Measurement& measurement) {
      return any_of(measurement.overrides, [&](const std::string& text) {
        return parse_override(text).key == key.parameter->key;
      });
    };
    if (any_of(predictor.measurements(), sets_it))
      warnings.push_back(
          {"setting-unused",
           key.parameter->key + " is fitted, so a value that is set for it is not held"});
    if (are_named && !key.is_determined) {
      warnings.push_back(
          {"undetermined",
           "the data cannot determine " + key.parameter->key +
               ": it hardly moves these figures, or other parameters move them alike"});
    } else if (key.is_at_a_bound && key.values[0] != key.start) {
      warnings.push_back(
          {"at-bound", key.parameter->key +
                           " is at the end of its range, so it may stand in for something else"});
    }
  }
}

void warn_of_lost_evidence(Calibration& calibration, const Config& config) {
  const Members earlier = members_of(config);
  if (!earlier.ensemble || !calibration.ensemble) return;
  std::vector<std::string> keys;
  for (const Fit::Key& key : calibration.fit.keys) {
    for (const Members::Varied& varied : earlier.varied) {
      if (varied.key == key.parameter->key && !key.is_determined &&
          3 * deviation_of(varied.levels) < key.standard_error.value_or(0))
        keys.push_back(varied.key);
    }
  }
  if (keys.empty()) return;
  calibration.warnings.push_back(
      {"evidence-lost",
       fmt::format("the ensemble of {} knew {} far better than these data do", config.name,
                   join(keys, ", ")),
       "", "give the measurements that it was fitted to as well"});
}

void warn_of_data(Calibration& calibration, bool has_one_family) {
  std::vector<Diagnostic>& warnings = calibration.warnings;
  for (const auto& [aspect, misses] : {std::pair(Aspect::time, calibration.fit.time_misses),
                                       std::pair(Aspect::power, calibration.fit.power_misses)}) {
    if (misses < kPoorFit) continue;
    warnings.push_back(
        {"poor-fit",
         fmt::format("the best fit misses the figures of {} by {:.1f} times their noise",
                     name_of(aspect), misses),
         "",
         "the chip may differ in a key that is held, or have a mechanism that the model lacks"});
  }
  if (calibration.fit.wants_other_keys)
    warnings.push_back({"poor-fit",
                        "other keys explain the data far better than those that --fit names", "",
                        "leave --fit out"});
  if (has_one_family)
    warnings.push_back(
        {"too-few-data",
         "one network or family allows no cross-validation, so the error on others is unknown"});
  const int64_t figures = count_of(calibration.rows.rows);
  if (figures < 2 * count_of(calibration.assignments))
    warnings.push_back(
        {"too-few-data", fmt::format("with {} for {}, a close fit says little",
                                     counted(count_of(calibration.assignments), "parameter"),
                                     counted(figures, "figure"))});
}

}  // namespace

std::vector<Measurement> evidence_among(std::vector<Measurement> measurements) {
  const auto is_useless = [](const Measurement& m) {
    return !aspect_of(m) || (m.value <= 0 && !m.is_a_category() && !m.is_of_a_part());
  };
  measurements.erase(std::remove_if(measurements.begin(), measurements.end(), is_useless),
                     measurements.end());
  return measurements;
}

Calibration calibrate(const Config& config, const Predictor& predictor,
                      const CalibrationOptions& options) {
  const std::vector<Measurement>& measurements = predictor.measurements();
  for (size_t i = 0; i < measurements.size(); ++i) {
    if (predictor.config_of(i).machine == config.machine) continue;
    fail_at(measurements[i].place, "this row is of the {} machine, and {} is for the {} machine",
            predictor.config_of(i).machine, config.name, config.machine);
  }
  const Space space = space_of(config, predictor, options.keys, options.from_defaults);
  if (space.unknowns.empty() && space.choices.empty())
    fail("{} has no assumed or fitted parameter; name some with --fit KEY,KEY", config.name);
  const std::vector<Prediction> before = predictor.predict_all(space.overrides_at(space.start()));
  const std::vector<int64_t> networks =
      numbered_by(measurements, [](const Measurement& m) { return m.workload; });
  const std::vector<int64_t> families = numbered_by(measurements, [](const Measurement& m) {
    return m.family.empty() ? m.workload : lower(m.family);
  });
  const int64_t family_count = *std::max_element(families.begin(), families.end()) + 1;
  const int64_t folds = std::min(options.folds, family_count);
  const std::vector<int64_t> fold_of =
      mapped(families, [&](int64_t family) { return family % std::max<int64_t>(folds, 1); });

  Calibration calibration;
  calibration.networks = *std::max_element(networks.begin(), networks.end()) + 1;
  calibration.folds = folds < 2 ? 0 : folds;
  calibration.left_out = families == networks ? "networks" : "families";
  log_notice("fitting", counted(count_of(nearest_guesses(measurements, before)), "figure"));
  calibration.fit =
      fit_to_rows(space, predictor, sequence<size_t>(0, measurements.size()), options);
  if (!options.central_for.empty()) recentre(calibration.fit, space, config, predictor, options);
  for (const Fit::Key& key : calibration.fit.keys) {
    if (key.is_free) calibration.assignments.push_back(key.parameter->key + "=" + key.values[0]);
  }
  const std::vector<Prediction> held_out =
      cross_validate(space, predictor, fold_of, calibration.folds, options);
  if (calibration.folds > 0) add_spread(calibration, measurements, held_out, fold_of);
  add_errors(calibration, predictor,
             {before, predictor.predict_all(calibration.assignments), held_out});
  add_ensemble(calibration, config, options.members);
  warn_of_keys(calibration, predictor, !options.keys.empty());
  warn_of_lost_evidence(calibration, config);
  warn_of_data(calibration, family_count == 1);
  return calibration;
}

Config calibrated(const Config& config, const Calibration& calibration) {
  Config fitted = config;
  for (const std::string& text : calibration.assignments) {
    const Assignment typed = parse_override(text);
    fitted.set({typed.key, typed.text, "the fit", Origin::fitted});
  }
  fitted.set_ensemble(
      {calibration.ensemble ? std::make_shared<const Ensemble>(*calibration.ensemble) : nullptr,
       std::nullopt});
  return fitted;
}

}  // namespace npusim
