#include "accuracy/calibration/report.hpp"

#include "core/containers.hpp"
#include "results/writers.hpp"

namespace npusim {
namespace {

std::string summary_text(const ErrorSummary& errors) {
  return fmt::format("median error {}, 90th percentile {}", to_text(errors.median, Style::percent),
                     to_text(errors.p90, Style::percent));
}

/// The range of four members in five, or for a choice the share of each value.
std::string members_text(const Fit::Key& key, const Parameter& parameter) {
  if (key.values.size() < 2) return "";
  if (!parameter.open_values.empty()) {
    std::map<std::string, int64_t> counts;
    for (const std::string& value : key.values) ++counts[value];
    return join(mapped(counts,
                       [&](const auto& entry) {
                         return fmt::format("{} in {}", entry.first, entry.second);
                       }),
                ", ");
  }
  std::vector<std::string> values = key.values;
  const auto size_of = [&](const std::string& text) {
    return std::pair(parameter.parse(text), parameter.multiple_in(text));
  };
  std::sort(values.begin(), values.end(),
            [&](const std::string& a, const std::string& b) { return size_of(a) < size_of(b); });
  const size_t outside = (values.size() - 1) / 10;
  return fmt::format("{} to {}", values[outside], values[values.size() - 1 - outside]);
}

/// The keys that were fitted, or those that were not.
Table parameters_of(const Calibration& calibration, bool are_free) {
  const bool has_members = calibration.fit.members.size() > 1;
  Table table{are_free ? "parameters" : "held",
              {{"key", "Parameter"},
               {"start", "Start"},
               {"fitted", "Fitted"},
               {"range", "Range", Style::hidden},
               {"standard_error", "Std. error", Style::percent},
               {"members", "80% of the members", has_members ? Style::text : Style::hidden}}};
  for (const Fit::Key& key : calibration.fit.keys) {
    if (key.is_free != are_free) continue;
    table.add_row({{"key", key.parameter->key},
                   {"start", key.start},
                   {"fitted", key.values[0]},
                   {"range", key.parameter->range()},
                   {"standard_error", value_or_none(key.standard_error.value_or(NAN))},
                   {"members", members_text(key, *key.parameter)}});
  }
  return table;
}

std::string errors_text(const Calibration& calibration, Aspect aspect,
                        const Calibration::Errors& errors) {
  return fmt::format("\n{} of {}\n", counted(errors.fitted.count, "figure"), name_of(aspect)) +
         labelled("At the start", summary_text(errors.before)) +
         labelled("Fitted", summary_text(errors.fitted)) +
         labelled("Cross-validated", calibration.folds == 0
                                         ? "not done"
                                         : fmt::format("{} ({} folds of whole {})",
                                                       summary_text(errors.cross_validated),
                                                       calibration.folds, calibration.left_out));
}

std::string ensemble_text(const Calibration& calibration) {
  std::string text;
  std::vector<std::string> choices;
  int64_t held = 0;
  for (const Fit::Key& key : calibration.fit.keys) {
    held += key.is_free ? 0 : 1;
    if (!key.is_free && !key.parameter->open_values.empty())
      choices.push_back(
          fmt::format("{} is {}", key.parameter->key, members_text(key, *key.parameter)));
  }
  if (held > 0)
    text +=
        labelled("Held", fmt::format("{} at the config's values", counted(held, "other unknown")));
  if (!calibration.ensemble) return text;
  return text +
         labelled("Ensemble",
                  fmt::format("{} members that agree with {}, for --uncertainty{}{}. "
                              "They cover what the model can express, and are no validation.",
                              calibration.ensemble->members(), calibration.ensemble->evidence,
                              choices.empty() ? "" : "; ", join(choices, "; ")));
}

void add_figures(std::vector<Figure>& figures, const std::string& prefix,
                 const Calibration::Errors& errors) {
  for (const auto& [name, summary] :
       {std::pair("before", errors.before), std::pair("fitted", errors.fitted),
        std::pair("cross_validated", errors.cross_validated)}) {
    if (summary.count == 0) continue;
    append(figures, {datum(fmt::format("{}{}.median", prefix, name), summary.median),
                     datum(fmt::format("{}{}.p90", prefix, name), summary.p90)});
  }
}

std::string accuracy_of(const Calibration& calibration) {
  std::vector<std::string> parts;
  for (const auto& [aspect, errors] : calibration.errors_by_aspect) {
    if (aspect == Aspect::memory && calibration.errors_by_aspect.size() > 1) continue;
    parts.push_back(fmt::format(
        "{}: {}{}", name_of(aspect), summary_text(errors.fitted),
        calibration.folds == 0 ? "" : ", cross-validated " + summary_text(errors.cross_validated)));
  }
  return fmt::format("fitted to {} of {}{}; {}", counted(calibration.errors.fitted.count, "figure"),
                     counted(calibration.networks, "network"),
                     calibration.folds == 0 ? ", and not cross-validated" : "", join(parts, "; "));
}

}  // namespace

std::string to_text(const Calibration& calibration) {
  std::string text = to_text(calibration.rows);
  if (!calibration.assignments.empty()) text += '\n' + to_text(parameters_of(calibration, true));
  for (const auto& [aspect, errors] : calibration.errors_by_aspect)
    text += errors_text(calibration, aspect, errors);
  std::string rest = ensemble_text(calibration);
  if (calibration.spread)
    rest += labelled(
        "Spread",
        fmt::format("{} to {}; with that of the other folds, the interval held for {} of the FPS",
                    calibration.spread->low, calibration.spread->high,
                    to_text(calibration.interval_held, Style::percent)));
  return rest.empty() ? text : text + '\n' + rest;
}

std::vector<Figure> figures_of(const Calibration& calibration) {
  std::vector<Figure> figures{
      datum("folds", calibration.folds),
      datum("members", calibration.ensemble ? calibration.ensemble->members() : 0),
      datum("warnings", texts_of(calibration.warnings))};
  add_figures(figures, "", calibration.errors);
  for (const auto& [aspect, errors] : calibration.errors_by_aspect)
    add_figures(figures, fmt::format("{}.", name_of(aspect)), errors);
  if (calibration.spread)
    append(figures, {datum("spread.low", calibration.spread->low),
                     datum("spread.high", calibration.spread->high),
                     datum("cross_validated.in_interval", calibration.interval_held)});
  return figures;
}

std::vector<Table> tables_of(const Calibration& calibration) {
  return {parameters_of(calibration, true), parameters_of(calibration, false), calibration.rows};
}

std::string to_yaml(const Calibration& calibration, const std::string& base,
                    const Overrides& overrides) {
  std::map<std::string, std::string> values;
  std::vector<std::string> fitted;
  for (const std::string& text : overrides)
    values[parse_override(text).key] = parse_override(text).text;
  for (const std::string& text : calibration.assignments)
    values[fitted.emplace_back(parse_override(text).key)] = parse_override(text).text;
  std::string yaml =
      fmt::format("# Written by gpnpu-sim calibrate.\nversion: {}\nbase: {}\naccuracy: {}\n\n",
                  kConfigVersion, yaml_scalar(base), yaml_scalar(accuracy_of(calibration)));
  if (calibration.spread) yaml += spread_line(*calibration.spread) + '\n';
  for (const auto& [key, value] : values) yaml += fmt::format("{}: {}\n", key, yaml_scalar(value));
  if (!fitted.empty()) yaml += fmt::format("\norigins:\n  fitted: [{}]\n", join(fitted, ", "));
  // The base's ensemble is of other data.
  return yaml + '\n' +
         (calibration.ensemble ? calibration.ensemble->to_yaml() : "ensemble: none\n");
}

}  // namespace npusim
