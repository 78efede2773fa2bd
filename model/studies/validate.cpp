#include "studies/validate.hpp"

#include "base/containers.hpp"
#include "base/errors.hpp"
#include "base/files.hpp"
#include "base/shipped.hpp"
#include "base/text.hpp"
#include "config/yaml_file.hpp"
#include "results/html/page.hpp"
#include "results/writers.hpp"

namespace npusim {
namespace {

constexpr std::string_view kCalls = "one context or several";

std::vector<Measurement> measurements_of(const YamlNode& suite, const std::string& index) {
  const auto path = [&](std::string_view key, const Shelf& shelf) {
    const std::string& name = suite.required(key).scalar();
    return or_shipped(beside(index, name), name, shelf);
  };
  std::vector<Measurement> all;
  if (suite.find("report") == nullptr) {
    all = parse_measurement_table(read_text_file(path("table", kReports)), path("table", kReports));
  } else {
    all = measurements_in_report(path("report", kReports), path("workload", kWorkloads));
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
      fail("{}: the suite's file has no figure {}", figures->place, quote(figure));
  }
  return kept;
}

Suite read_suite(const YamlNode& node, const std::string& index) {
  node.allow_only(
      {"title", "use", "note", "table", "report", "config", "workload", "figures", "tolerance"});
  Suite suite{node.required("title").scalar(),
              node.required("use").scalar(),
              "",
              {},
              measurements_of(node, index)};
  if (!contains(split("fitted tested derived", ' '), suite.use))
    fail("{}: use: expected fitted, tested or derived, not {}", node.required("use").place,
         quote(suite.use));
  if (const YamlNode* note = node.find("note")) suite.note = note->scalar();
  if (const YamlNode* tolerance = node.find("tolerance")) {
    tolerance->allow_only({"median", "p90", "worst", "right"});
    for (const YamlNode& limit : tolerance->entries()) {
      const std::string& text = limit.scalar();
      const auto percent =
          ends_with(text, "%") ? parse_real(trim(text.substr(0, text.size() - 1))) : std::nullopt;
      if (!percent) fail("{}: expected a percentage, as in 15%, not {}", limit.place, quote(text));
      suite.tolerances[lower(limit.key)] = *percent / 100;
    }
  }
  return suite;
}

/// The row of one kind of figure. Its last value is the verdict.
std::vector<Value> summary_row(const Suite& suite, const std::string& kind,
                               const ErrorSummary& errors) {
  const bool calls = kind == kCalls;
  const std::map<std::string, double> found =
      calls ? std::map<std::string, double>{{"right", errors.right}}
            : std::map<std::string, double>{
                  {"median", errors.median}, {"p90", errors.p90}, {"worst", errors.worst}};
  std::vector<std::string> limits;
  bool within = true;
  for (const auto& [statistic, limit] : suite.tolerances) {
    if (found.count(statistic) == 0) continue;
    limits.push_back(fmt::format("{} {} {:g}%", statistic, calls ? ">=" : "<=", 100 * limit));
    within = within && (calls ? found.at(statistic) >= limit : found.at(statistic) <= limit);
  }
  const auto shown = [&](const std::string& statistic) {
    return found.count(statistic) > 0 ? Value(found.at(statistic)) : Value();
  };
  return {kind,
          suite.use,
          errors.count,
          shown("median"),
          shown("p90"),
          shown("worst"),
          shown("right"),
          join(limits, ", "),
          std::string(limits.empty() ? "reported"
                      : within       ? "ok"
                                     : "FAILED")};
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
                          {"right", "Right", Style::percent},
                          {"tolerance", "Tolerance"},
                          {"verdict", "Verdict"}},
                         {}}};
  const Predictor predictor(suite.measurements, std::nullopt, workers);
  const std::vector<double> predicted = predictor.predict_all();
  std::vector<std::string> kinds;
  std::map<std::string, std::vector<double>> errors;
  for (size_t i = 0; i < predicted.size(); ++i) {
    const Measurement& m = suite.measurements[i];
    const double error = error_of(m, predicted[i]);
    const std::string kind = m.one_or_many ? std::string(kCalls) : m.kind.empty() ? "all" : m.kind;
    append_once(kinds, kind);
    errors[kind].push_back(error);
    part.rows.rows.push_back(
        {predictor.config_of(i).name, label_of(m), m.figure,
         m.one_or_many ? Value(std::string(m.value > 1 ? "many" : "one")) : Value(m.value),
         predicted[i],
         m.one_or_many ? Value(std::string(error == 0 ? "right" : "wrong")) : Value(error),
         suite.use});
  }
  for (const std::string& kind : kinds)
    part.summary.rows.push_back(summary_row(suite, kind, summarize(errors[kind])));
  return part;
}

Chart scatter_of(const Validation::Part& part) {
  Chart chart{fmt::format("{} ({})", part.suite.title, part.suite.use),
              {"Measured", true},
              {"Simulated", true}};
  std::map<std::string, std::vector<Chart::Point>> by_config;
  std::pair<double, double> span{HUGE_VAL, 0};
  for (size_t row = 0; row < part.rows.rows.size(); ++row) {
    const auto text = [&](std::string_view column) {
      return to_text(part.rows.at(row, column), Style::text);
    };
    const double measured = number_in(part.rows.at(row, "measured")).value_or(0);
    if (measured <= 0) continue;
    by_config[text("config")].push_back({measured,
                                         number_in(part.rows.at(row, "simulated")).value_or(0),
                                         text("run") + ", " + text("figure")});
    span = {std::min(span.first, measured / 1.5), std::max(span.second, measured * 1.5)};
  }
  for (const auto& [config, points] : by_config)
    chart.series.push_back({config, Chart::Series::Mark::points, points});
  if (!by_config.empty())
    chart.series.push_back({"Equal",
                            Chart::Series::Mark::guide,
                            {{span.first, span.first}, {span.second, span.second}}});
  return chart;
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

std::vector<Suite> read_suites(const std::string& index) {
  const YamlNode root = read_yaml_file(index, "a list of suites");
  root.check_version(1, "validation");
  root.allow_only({"version", "suites"});
  const YamlNode& suites = root.required("suites");
  if (suites.kind != YamlNode::Kind::list || suites.children.empty())
    fail("{}: 'suites' takes a list", suites.place);
  return mapped(suites.children, [&](const YamlNode& suite) { return read_suite(suite, index); });
}

Validation validate(const std::vector<Suite>& suites, const WorkerOptions& workers) {
  Validation validation{
      mapped(suites, [&](const Suite& suite) { return validate_suite(suite, workers); })};
  validation.passed = !any_of(validation.all(&Validation::Part::summary).rows, [](const auto& row) {
    return std::get<std::string>(row.back()) == "FAILED";
  });
  return validation;
}

std::string to_text(const Validation& validation) {
  std::string text;
  for (const Validation::Part& part : validation.parts)
    text += fmt::format("{}\n{}\n", printable(part.suite.title), to_text(part.rows));
  return text + to_text(validation.all(&Validation::Part::summary)) +
         (validation.passed ? "\nAll within their tolerances.\n" : "\nOutside a tolerance.\n");
}

std::string to_markdown(const Validation& validation) {
  std::string text =
      std::string(kValidationHeading) +
      " Errors are simulated / measured - "
      "1, and the summary is of their\n"
      "sizes. A *fitted* figure set parameters, so its error is no validation. A *tested* one did "
      "not. A\n"
      "*derived* one has no free parameter behind it.\n\n" +
      to_markdown(validation.all(&Validation::Part::summary));
  for (const Validation::Part& part : validation.parts) {
    text += fmt::format("\n## {}\n\n{}{}", part.suite.title,
                        part.suite.note.empty() ? "" : part.suite.note + "\n\n",
                        to_markdown(part.rows));
  }
  return text;
}

std::string to_html(const Validation& validation) {
  Page page("Simulated against measured");
  page.add_text(
      "A fitted figure set parameters, so its error is no validation. A tested one did not, and a "
      "derived one has no free parameter behind it.");
  page.add_table("Summary", validation.all(&Validation::Part::summary));
  for (const Validation::Part& part : validation.parts) page.add_chart(scatter_of(part));
  page.add_table("All figures", validation.all(&Validation::Part::rows));
  return page.html();
}

std::string to_json(const Validation& validation) {
  return to_json(
      {datum("schema", kResultSchema), datum("version", std::string(version())),
       datum("passed", validation.passed)},
      {validation.all(&Validation::Part::summary), validation.all(&Validation::Part::rows)});
}

}  // namespace npusim
