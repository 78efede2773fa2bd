#include "accuracy/suites.hpp"

#include "accuracy/real_silicon.hpp"
#include "config/yaml_file.hpp"
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "formats/named_files.hpp"
#include "io/files.hpp"
#include "io/shipped.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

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

}  // namespace

std::string kind_of(const Measurement& measurement) {
  if (measurement.one_or_many) return std::string(kCalls);
  return measurement.kind.empty() ? "all" : measurement.kind;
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

}  // namespace npusim
