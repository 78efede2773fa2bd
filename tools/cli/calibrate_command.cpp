// The command that fits a config to measurements, and says what to measure next.
#include <filesystem>

#include "accuracy/calibration/report.hpp"
#include "accuracy/calibration/suggest.hpp"
#include "accuracy/compare.hpp"
#include "commands.hpp"
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "inputs.hpp"
#include "io/files.hpp"
#include "io/shipped.hpp"
#include "outputs.hpp"
#include "results/writers.hpp"

namespace npusim::cli {
namespace {

/// Without the timings that only restate a report's cycles.
std::vector<Measurement> figures_in_report(const std::string& report, const std::string& workload) {
  std::vector<Measurement> figures = measurements_in_report(report, workload);
  for (const Measurement& figure : figures) {
    if (figure.figure != "workload.macs") continue;
    if (const auto other =
            other_network(figure.value, figure.rounding, real(load_workload(workload).macs())))
      log_warnings({Diagnostic(*other).at(report)});
  }
  const auto is_restated = [](const Measurement& m) {
    return m.figure != "cycles" && restates_the_cycles(m);
  };
  if (any_of(figures, [](const Measurement& m) { return m.figure == "cycles"; }))
    figures.erase(std::remove_if(figures.begin(), figures.end(), is_restated), figures.end());
  return figures;
}

/// Reads tables of measurements, and pairs of a workload and its post-ISS report.
std::vector<Measurement> measurements_in(const Arguments& arguments, const Config& config) {
  const std::vector<std::string>& files = arguments.files;
  std::vector<Measurement> all;
  for (size_t i = 0; i < files.size(); ++i) {
    if (const auto held = arguments.held_files.find(i); held != arguments.held_files.end()) {
      append(all, parse_measurement_table(held->second, files[i]));
      continue;
    }
    const std::string workload = or_shipped(files[i], files[i], kWorkloads);
    const auto format = workload_format_of(workload);
    if (!format || format == WorkloadFormat::scalesim) {
      const std::string table = find_file(files[i], kReports);
      append(all, parse_measurement_table(read_text_file(table), table));
      continue;
    }
    if (++i == files.size() || arguments.held_files.count(i) > 0)
      fail_at(workload, "a post-ISS report must follow this workload");
    require_comparable(config);
    append(all, figures_in_report(files[i], workload));
  }
  all = evidence_among(all);
  if (all.empty()) fail_at(files[0], "no figure here says how long a run took");
  return all;
}

std::string absolute_path(const std::string& path) {
  return std::filesystem::absolute(path).lexically_normal().string();
}

/// How the config that is written to `heir` names the file at an absolute path.
std::string path_from(const std::string& heir, const std::string& file) {
  const std::filesystem::path folder = std::filesystem::absolute(heir).parent_path();
  const std::string relative = std::filesystem::relative(file, folder).string();
  return heir == "-" || starts_with(relative, "../../") ? file : relative;
}

/// Gives the fitted config for the path that it is written to, whatever the working folder is then.
std::function<std::string(const std::string&)> config_writer(
    const Arguments& arguments, const Config& config,
    const std::shared_ptr<const Calibration>& calibration) {
  const bool is_shipped = arguments.config != config.files.back();
  const std::string base = absolute_path(config.files.back());
  std::map<std::string, std::string> named_files;
  for (const Setting& setting : config.settings()) {
    if (setting.is_overridden() && contains(config.files, setting.words) && is_file(setting.words))
      named_files[setting.parameter->key] = absolute_path(setting.words);
  }
  return [=, typed = arguments.overrides](const std::string& heir) {
    Overrides overrides = typed;
    for (const auto& [key, file] : named_files)
      overrides.push_back(key + "=" + path_from(heir, file));
    // A file of the same name beside the heir would be taken for the shipped one.
    const std::string namesake = beside(heir, stem_of(base) + ".yaml");
    const bool is_hidden = heir != "-" && !same_file(namesake, base) &&
                           (is_file(namesake) || same_file(namesake, heir));
    return to_yaml(*calibration, is_shipped && !is_hidden ? stem_of(base) : path_from(heir, base),
                   overrides);
  };
}

/// Adds the files that it reads to `inputs`.
Calibration calibration_of(const Arguments& arguments, const Config& config, double noise,
                           std::vector<std::string>& inputs) {
  std::vector<Measurement> measurements = measurements_in(arguments, config);
  for (Measurement& measurement : measurements)
    measurement.overrides.insert(measurement.overrides.begin(), arguments.overrides.begin(),
                                 arguments.overrides.end());
  const Predictor predictor(measurements, config, workers_of(arguments));
  append(inputs, predictor.files());
  check_outputs(arguments, inputs);
  Calibration calibration =
      calibrate(config, predictor,
                {arguments.fit, arguments.from_defaults, arguments.folds, arguments.evaluations,
                 arguments.members, noise, arguments.central_for});
  log_warnings(calibration.warnings);
  return calibration;
}

Measurement question_of(const Arguments& arguments) {
  if (is_a_scenario(arguments))
    fail_at("--suggest", "this is a scenario; ask about one of its workloads");
  Measurement question;
  question.place = "--suggest";
  question.workload = arguments.workload;
  question.options = arguments.reading;
  return question;
}

SuggestOptions choices_for(const Arguments& arguments, double noise) {
  if (!arguments.candidates.empty()) return {arguments.candidates, false, arguments.sizes, noise};
  // They differ in what they stress: wide and depthwise convolutions, attention, and long vectors.
  return {{"resnet18", "resnet50", "mobilenet_v2", "yolov8n", "yolo26n", "vit_base", "minilm_l6"},
          true,
          arguments.sizes,
          noise};
}

}  // namespace

Renderers calibrate_results(const Arguments& arguments) {
  Transcript told;
  const Config config = config_of(arguments);
  const bool has_question = !arguments.workload.empty();
  if (arguments.files.empty() && (!has_question || !arguments.output.empty()))
    fail("measurements must follow the config; see 'gpnpu-sim calibrate --help'");
  if (arguments.members > 0 && arguments.members < 10)
    fail("--members: an ensemble needs 10 at least, and 0 skips it");
  if (!arguments.central_for.empty() && arguments.members == 0)
    fail("--central-for needs members, and --members is 0");
  if (!has_question && !arguments.reading.to_text().empty())
    fail(
        "options such as --batch describe the workload of --suggest; a table has columns for them");
  const double noise = arguments.noise.empty()
                           ? kUsualNoise
                           : at_place("--noise", [&] { return parse_noise(arguments.noise); });
  check_outputs(arguments, config.files);
  // A mistake in the question must not wait for the fit.
  if (has_question) Predictor({question_of(arguments)}, config, workers_of(arguments));

  std::string text;
  std::vector<Figure> figures{datum("schema", kResultSchema),
                              datum("version", std::string(version()))};
  std::vector<Table> tables;
  Renderers show;
  std::shared_ptr<const Calibration> calibration;
  if (!arguments.files.empty()) {
    std::vector<std::string> inputs = config.files;
    calibration =
        std::make_shared<const Calibration>(calibration_of(arguments, config, noise, inputs));
    show.config_at = config_writer(arguments, config, calibration);
    show.output = [at = show.config_at, path = arguments.output] { return at(path); };
    for (const std::string& file : inputs_of(arguments, inputs)) {
      if (is_file(file)) show.inputs.push_back(absolute_path(file));
    }
    text = to_text(*calibration) + (has_question ? "\n" : "");
    append(figures, figures_of(*calibration));
    tables = tables_of(*calibration);
  }
  if (has_question) {
    const Suggestions found =
        suggest(calibration ? calibrated(config, *calibration) : config, question_of(arguments),
                choices_for(arguments, noise), workers_of(arguments));
    text += to_text(found);
    append(figures, figures_of(found));
    append(tables, {found.plan, found.ranking});
  }
  show.text = [=] { return text; };
  show.json = [=, diagnostics = told.diagnostics] {
    return with_diagnostics(to_json(figures, tables), diagnostics);
  };
  show.csv = [=] { return to_csv(calibration ? calibration->rows : tables.back()); };
  return show;
}

Status calibrate_command(const Arguments& arguments) {
  write_outputs(arguments, calibrate_results(arguments));
  return done;
}

}  // namespace npusim::cli
