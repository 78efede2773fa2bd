#include "accuracy/validate.hpp"

#include "accuracy/real_silicon.hpp"
#include "config/yaml_file.hpp"
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/log.hpp"
#include "formats/named_files.hpp"
#include "io/files.hpp"
#include "io/shipped.hpp"
#include "io/text.hpp"
#include "results/writers.hpp"

namespace npusim {
namespace {

constexpr std::string_view kCalls = "one context or several";
/// By the key that names a suite's table.
constexpr std::pair<const char*, SiliconCheck (*)(const std::string&)> kSiliconChecks[] = {
    {"core_areas", check_core_areas},
    {"core_energies", check_core_energies},
    {"voltage_law", check_voltage_law}};

std::string file_of(const YamlNode& suite, const std::string& index) {
  if (suite.find("hidden_chips") != nullptr) return index;
  const char* key = "table";
  for (const char* other : {"report", "dram_patterns"}) {
    if (suite.find(other) != nullptr) key = other;
  }
  for (const auto& [other, check] : kSiliconChecks) {
    if (suite.find(other) != nullptr) key = other;
  }
  const std::string& name = suite.required(key).scalar();
  return file_meant_in(index, name, {kReports});
}

std::vector<Measurement> measurements_of(const YamlNode& suite, const std::string& index) {
  const auto path = [&](std::string_view key, const ShippedFolder& folder) {
    const std::string& name = suite.required(key).scalar();
    return file_meant_in(index, name, {folder});
  };
  std::vector<Measurement> all;
  if (suite.find("report") == nullptr) {
    all = parse_measurement_table(read_text_file(file_of(suite, index)), file_of(suite, index));
  } else {
    all = measurements_in_report(file_of(suite, index), path("workload", kWorkloads));
  }
  for (Measurement& measurement : all) {
    if (measurement.config.empty() && suite.find("config") != nullptr)
      measurement.config = path("config", kConfigs);
  }
  const YamlNode* figures = suite.find("figures");
  if (figures == nullptr) return all;
  std::vector<Measurement> kept;
  for (const std::string& figure : figures->scalars()) {
    const size_t before = kept.size();
    std::copy_if(all.begin(), all.end(), std::back_inserter(kept),
                 [&](const Measurement& m) { return m.figure == figure; });
    if (kept.size() == before)
      fail_at(figures->place, "the suite's file has no figure {}", quote(figure));
  }
  return kept;
}

Tolerances read_tolerances(const YamlNode& node) {
  node.allow_only({"median", "p90", "worst", "right", "median_factor", "worst_factor", "least_held",
                   "most_held"});
  Tolerances tolerances;
  for (const YamlNode& limit : node.entries()) {
    const std::string& text = limit.scalar();
    if (ends_with(lower(limit.key), "_factor")) {
      const double factor = parse_real(text).value_or(0);
      if (factor < 1)
        fail_at(limit.place, "expected a factor of 1 or more, as in 1.5, not {}", quote(text));
      tolerances[lower(limit.key)] = factor;
      continue;
    }
    const auto percent =
        ends_with(text, "%") ? parse_real(trim(text.substr(0, text.size() - 1))) : std::nullopt;
    if (!percent) fail_at(limit.place, "expected a percentage, as in 15%, not {}", quote(text));
    tolerances[lower(limit.key)] = *percent / 100;
  }
  return tolerances;
}

HiddenChips read_hidden_chips(const YamlNode& suite, const std::string& index) {
  constexpr int64_t most_chips = 1000;
  const YamlNode& node = suite.required("hidden_chips");
  node.allow_only({"count", "measured", "unseen", "noise", "withheld", "seed"});
  const auto workloads = [&](std::string_view key) {
    const YamlNode& names = node.required(key);
    if (names.scalars().empty()) fail_at(names.place, "expected one workload or more");
    return mapped(names.scalars(), [&](const std::string& name) {
      return file_meant_in(index, name, {kWorkloads});
    });
  };
  const YamlNode& count = node.required("count");
  const YamlNode& noise = node.required("noise");
  HiddenChips chips{file_meant_in(index, suite.required("config").scalar(), {kConfigs}),
                    parse_integer(count.scalar()).value_or(0), workloads("measured"),
                    workloads("unseen"),
                    at_place(noise.place, [&] { return parse_noise(noise.scalar()); })};
  if (chips.count < 1 || chips.count > most_chips)
    fail_at(count.place, "expected 1 to {} chips, not {}", with_commas(most_chips),
            quote(count.scalar()));
  if (const YamlNode* withheld = node.find("withheld")) chips.withheld = withheld->scalars();
  if (const YamlNode* seed = node.find("seed")) chips.seed = seed->scalar();
  return chips;
}

Suite read_suite(const YamlNode& node, const std::string& index) {
  node.allow_only({"title", "use", "note", "table", "report", "dram_patterns", "core_areas",
                   "core_energies", "voltage_law", "hidden_chips", "listed", "config", "workload",
                   "figures", "tolerance", "tolerance_by_kind"});
  Suite suite{node.required("title").scalar(),
              node.required("use").scalar(),
              "",
              {},
              {},
              {},
              file_of(node, index)};
  for (const auto& [key, check] : kSiliconChecks) {
    if (node.find(key) == nullptr) continue;
    SiliconCheck found = check(suite.file);
    suite.measurements = std::move(found.measured);
    suite.worked_out = std::move(found.predicted);
  }
  if (node.find("hidden_chips") != nullptr) {
    suite.hidden_chips = read_hidden_chips(node, index);
  } else if (node.find("dram_patterns") != nullptr) {
    suite.patterns = read_dram_patterns(suite.file);
    suite.measurements = mapped(suite.patterns, [](const DramPattern& p) { return p.reference; });
  } else if (suite.runs_workloads()) {
    suite.measurements = measurements_of(node, index);
  }
  if (!contains(split("fitted cross-validated tested derived", ' '), suite.use))
    fail_at(node.required("use").place,
            "use: expected fitted, cross-validated, tested or derived, not {}", quote(suite.use));
  if (const YamlNode* note = node.find("note")) suite.note = note->scalar();
  if (const YamlNode* listed = node.find("listed"))
    suite.listed = at_place(listed->place, [&] { return positive_integer(listed->scalar()); });
  if (const YamlNode* tolerance = node.find("tolerance"))
    suite.tolerances = read_tolerances(*tolerance);
  const YamlNode* by_kind = node.find("tolerance_by_kind");
  if (by_kind == nullptr) return suite;
  const std::vector<std::string> kinds = suite.hidden_chips
                                             ? std::vector<std::string>{"cycles", "power"}
                                             : mapped(suite.measurements, kind_of);
  for (const YamlNode& entry : by_kind->entries()) {
    if (!contains(kinds, entry.key))
      fail_at(entry.place, "the suite has no figure of the kind {}{}", quote(entry.key),
              did_you_mean(entry.key, kinds));
    suite.tolerances_by_kind[entry.key] = read_tolerances(entry);
  }
  return suite;
}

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

Table listed_rows_of(const Validation::Part& part) {
  Table table = part.rows;
  if (!part.suite.listed) return table;
  const size_t error = table.place_of("error");
  std::stable_sort(table.rows.begin(), table.rows.end(), [&](const auto& a, const auto& b) {
    return std::abs(number_in(a[error]).value_or(0)) > std::abs(number_in(b[error]).value_or(0));
  });
  table.rows.resize(std::min(count_of(table.rows), *part.suite.listed));
  return table;
}

std::string heading_of(const Validation::Part& part) {
  const int64_t all = count_of(part.rows.rows);
  const int64_t listed = part.suite.listed.value_or(all);
  return part.suite.title +
         (listed < all ? fmt::format(" (the worst {} of {})", listed, with_commas(all)) : "");
}

}  // namespace

std::string kind_of(const Measurement& measurement) {
  if (measurement.one_or_many) return std::string(kCalls);
  return measurement.kind.empty() ? "all" : measurement.kind;
}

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

std::vector<Suite> read_suites(const std::string& index) {
  const YamlNode root = read_yaml_file(index, "a list of suites");
  root.check_version(1, "validation");
  root.allow_only({"version", "suites"});
  const YamlNode& suites = root.required("suites");
  if (suites.kind != YamlNode::Kind::list || suites.children.empty())
    fail_at(suites.place, "'suites' takes a list");
  return mapped(suites.children, [&](const YamlNode& suite) { return read_suite(suite, index); });
}

std::vector<std::string> files_of(const std::vector<Suite>& suites) {
  std::vector<std::string> files;
  for (const Suite& suite : suites) {
    files.push_back(suite.file);
    for (const DramPattern& pattern : suite.patterns) append_once(files, pattern.device);
    if (const std::optional<HiddenChips>& chips = suite.hidden_chips) {
      for (const auto& names : {chips->measured, chips->unseen, load_config(chips->config).files})
        append(files, names);
    }
    if (!suite.runs_workloads()) continue;
    for (const Measurement& measurement : suite.measurements) {
      append_once(files, measurement.workload);
      if (measurement.config.empty()) continue;
      for (const std::string& file : at_place(measurement.place, [&] {
                                       return load_config(measurement.config,
                                                          measurement.overrides);
                                     }).files)
        append_once(files, file);
    }
  }
  return files;
}

Validation validate(const std::vector<Suite>& suites, const WorkerOptions& workers) {
  Validation validation{
      mapped(suites, [&](const Suite& suite) { return validate_suite(suite, workers); })};
  const Table summary = validation.all(&Validation::Part::summary);
  for (size_t row = 0; row < summary.rows.size(); ++row)
    validation.passed = validation.passed && summary.at(row, "verdict") != Value("FAILED");
  return validation;
}

std::string verdict_of(const Validation& validation) {
  constexpr double large = 0.25;
  std::vector<std::string> misses;
  for (const Validation::Part& part : validation.parts) {
    std::vector<double> errors;
    for (size_t row = 0; row < part.rows.rows.size(); ++row) {
      const double error = std::abs(number_in(part.rows.at(row, "error")).value_or(0));
      if (error > large) errors.push_back(error);
    }
    if (errors.empty()) continue;
    misses.push_back(fmt::format("{} in '{}' (up to {:.0f}%)", errors.size(), part.suite.title,
                                 100 * *std::max_element(errors.begin(), errors.end())));
  }
  const Table summary = validation.all(&Validation::Part::summary);
  const bool all_gated = all_of(sequence<size_t>(0, summary.rows.size()), [&](size_t row) {
    return summary.at(row, "verdict") != Value("reported");
  });
  std::string verdict = !validation.passed ? "Outside a tolerance."
                        : all_gated
                            ? "No error has passed its tolerance."
                            : "No error has passed its tolerance, but some figures have none.";
  if (misses.empty()) return verdict;
  return fmt::format(
      "{} A tolerance only guards against regressions, and these figures miss by over {:g}%: {}.",
      verdict, 100 * large, join(misses, "; "));
}

std::string to_text(const Validation& validation) {
  std::string text;
  for (const Validation::Part& part : validation.parts)
    text += fmt::format("{}\n{}\n", printable(heading_of(part)), to_text(listed_rows_of(part)));
  return text + to_text(validation.all(&Validation::Part::summary)) + '\n' +
         labelled("-", verdict_of(validation), 2);
}

std::string to_markdown(const Validation& validation) {
  std::string text =
      std::string(kValidationHeading) +
      " Errors are simulated / measured - "
      "1, and the summary is of their\n"
      "sizes. A *fitted* figure set parameters, so its error is no validation. A *tested* one did "
      "not. A\n"
      "*derived* one has no free parameter behind it. A *cross-validated* one is predicted by a "
      "fit to the others.\n"
      "Columns marked x give the error as a factor, either way.\n\n" +
      to_markdown(validation.all(&Validation::Part::summary)) + '\n' + verdict_of(validation) +
      '\n';
  for (const Validation::Part& part : validation.parts) {
    text += fmt::format("\n## {}\n\n{}{}", heading_of(part),
                        part.suite.note.empty() ? "" : part.suite.note + "\n\n",
                        to_markdown(listed_rows_of(part)));
  }
  return text;
}

std::string to_json(const Validation& validation) {
  return to_json(
      {datum("schema", kResultSchema), datum("version", std::string(version())),
       datum("passed", validation.passed), datum("verdict", verdict_of(validation))},
      {validation.all(&Validation::Part::summary), validation.all(&Validation::Part::rows)});
}

}  // namespace npusim
