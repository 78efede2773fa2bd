#include "accuracy/validate.hpp"

#include "core/containers.hpp"
#include "core/log.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

/// The row of one kind of figure. `held` says of each interval whether it holds the
/// measurement.
std::vector<Cell> summary_row(const Suite& suite, const std::string& kind,
                              const std::vector<double>& signed_errors,
                              const std::vector<bool>& held) {
  const ErrorSummary errors = summarize(signed_errors);
  const ErrorSummary factors = summarize(
      mapped(signed_errors, [](double error) { return std::max(1 + error, 1 / (1 + error)); }));
  const bool calls = kind == kCalls;
  std::map<std::string, double> found =
      calls ? std::map<std::string, double>{{"right", errors.right}}
            : std::map<std::string, double>{
                  {"median", errors.median}, {"p90", errors.p90}, {"worst", errors.worst}};
  const std::map<std::string, double> as_factors{{"median_factor", factors.median},
                                                 {"worst_factor", factors.worst}};
  const double share_held =
      ratio(std::count(held.begin(), held.end(), true), std::max<int64_t>(count_of(held), 1));
  std::vector<std::string> limits;
  bool within = true;
  const auto own = suite.tolerances_by_kind.find(kind);
  for (const auto& [statistic, limit] :
       own != suite.tolerances_by_kind.end() ? own->second : suite.tolerances) {
    if (ends_with(statistic, "_held") && !held.empty()) {
      const bool is_least = statistic == "least_held";
      limits.push_back(fmt::format("held {} {:g}%", is_least ? ">=" : "<=", 100 * limit));
      within = within && (is_least ? share_held >= limit : share_held <= limit);
    }
    const bool is_a_factor = !calls && as_factors.count(statistic) > 0;
    if (is_a_factor) found[statistic] = as_factors.at(statistic);
    if (found.count(statistic) == 0) continue;
    limits.push_back(is_a_factor
                         ? fmt::format("{} <= {:g}x", split(statistic, '_')[0], limit)
                         : fmt::format("{} {} {:g}%", statistic, calls ? ">=" : "<=", 100 * limit));
    within = within && (calls ? found.at(statistic) >= limit : found.at(statistic) <= limit);
  }
  std::vector<Cell> cells{{"kind", kind},
                          {"use", suite.use},
                          {"count", errors.count},
                          {"tolerance", join(limits, ", ")},
                          {"verdict", limits.empty() ? "reported" : (within ? "ok" : "FAILED")}};
  for (const auto& [statistic, value] : found) cells.push_back({statistic, value});
  if (!held.empty()) cells.push_back({"in_interval", share_held});
  return cells;
}

/// Each figure of a suite, with the name of its config in place of the file.
std::vector<Checked> checked_in(const Suite& suite, const WorkerOptions& workers) {
  if (suite.hidden_chips) return calibrate_to(*suite.hidden_chips, workers);
  std::vector<Checked> all;
  if (!suite.runs_workloads()) {
    const Vector values =
        suite.patterns.empty() ? suite.worked_out : mapped(suite.patterns, efficiency_of);
    for (size_t i = 0; i < values.size(); ++i) all.push_back({suite.measurements[i], values[i]});
    return all;
  }
  const Predictor predictor(suite.measurements, std::nullopt, workers);
  const std::vector<Prediction> predicted = predictor.predict_all();
  for (const size_t i : nearest_guesses(suite.measurements, predicted)) {
    Checked& one = all.emplace_back(Checked{suite.measurements[i], predicted[i].value});
    const Config& config = predictor.config_of(i);
    one.measured.config = config.name;
    if (one.measured.figure == "fps" && config.spread)
      one.interval = predicted[i].doubts.interval(one.predicted, *config.spread);
  }
  return all;
}

Validation::Part validate_suite(const Suite& suite, const WorkerOptions& workers) {
  Validation::Part part{suite,
                        {"rows",
                         {{"config", "Config"},
                          {"run", "Run"},
                          {"figure", "Figure"},
                          {"measured", "Measured", Style::number},
                          {"simulated", "Simulated", Style::number},
                          {"error", "Error", Style::signed_percent},
                          {"use", "Use"}},
                         {}},
                        {"summary",
                         {{"kind", "Figures"},
                          {"use", "Use"},
                          {"count", "Count", Style::count},
                          {"median", "Median", Style::percent},
                          {"p90", "90th pct.", Style::percent},
                          {"worst", "Worst", Style::percent},
                          {"median_factor", "Median, x", Style::number},
                          {"worst_factor", "Worst, x", Style::number},
                          {"right", "Right", Style::percent},
                          {"in_interval", "In interval", Style::percent},
                          {"tolerance", "Tolerance"},
                          {"verdict", "Verdict"}},
                         {}}};
  log_phase("validating " + quote(suite.title));
  std::map<std::string, std::vector<bool>> held;
  std::vector<std::string> kinds;
  std::map<std::string, std::vector<double>> errors;
  part.suite.measurements.clear();
  for (const auto& [m, predicted, interval] : checked_in(suite, workers)) {
    part.suite.measurements.push_back(m);
    const double error = error_of(m, predicted);
    const std::string kind = kind_of(m);
    append_once(kinds, kind);
    errors[kind].push_back(error);
    if (interval) held[kind].push_back(interval->holds(m.value));
    part.rows.add_row(
        {{"config", m.config},
         {"run", label_of(m)},
         {"figure", m.figure},
         {"measured", m.one_or_many ? Value(m.value > 1 ? "many" : "one") : Value(m.value)},
         {"simulated", predicted},
         {"error", m.one_or_many ? Value(error == 0 ? "right" : "wrong") : Value(error)},
         {"use", suite.use}});
  }
  for (const std::string& kind : kinds)
    part.summary.add_row(summary_row(suite, kind, errors[kind], held[kind]));
  return part;
}

}  // namespace

Table Validation::all(Table Part::*table) const {
  Table all = parts.at(0).*table;
  all.columns.insert(all.columns.begin(), {"suite", "Suite"});
  all.rows.clear();
  for (const Part& part : parts) {
    for (std::vector<Value> row : (part.*table).rows) {
      row.insert(row.begin(), part.suite.title);
      all.rows.push_back(std::move(row));
    }
  }
  return all;
}

Validation validate(const std::vector<Suite>& suites, const WorkerOptions& workers) {
  Validation validation{
      mapped(suites, [&](const Suite& suite) { return validate_suite(suite, workers); })};
  const Table summary = validation.all(&Validation::Part::summary);
  for (size_t row = 0; row < summary.rows.size(); ++row)
    validation.passed = validation.passed && summary.at(row, "verdict") != Value("FAILED");
  return validation;
}

}  // namespace npusim
