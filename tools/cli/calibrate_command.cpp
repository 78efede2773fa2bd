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
std::vector<Measurement> measurements_in(const std::vector<std::string>& files,
                                         const Config& config) {
  std::vector<Measurement> all;
  for (size_t i = 0; i < files.size(); ++i) {
    const std::string workload = or_shipped(files[i], files[i], kWorkloads);
    const auto format = workload_format_of(workload);
    if (!format || format == WorkloadFormat::scalesim) {
      const std::string table = find_file(files[i], kReports);
      append(all, parse_measurement_table(read_text_file(table), table));
      continue;
    }
    if (++i == files.size()) fail_at(workload, "a post-ISS report must follow this workload");
    require_comparable(config);
    append(all, figures_in_report(files[i], workload));
  }
  all = evidence_among(all);
  if (all.empty()) fail_at(files[0], "no figure here says how long a run took");
  return all;
}

/// What the config written to `heir` puts under `base:`: the name of a shipped config if that was
/// typed, or else a path.
std::string base_name(const std::string& typed, const std::string& base, const std::string& heir) {
  if (typed != base) return stem_of(base);
  const std::filesystem::path folder = std::filesystem::absolute(heir).parent_path();
  const std::string relative = std::filesystem::relative(base, folder).string();
  return heir == "-" || starts_with(relative, "../../")
             ? std::filesystem::absolute(base).lexically_normal().string()
             : relative;
}

Calibration calibration_of(const Arguments& arguments, const Config& config, double noise) {
  std::vector<Measurement> measurements = measurements_in(arguments.files, config);
  for (Measurement& measurement : measurements)
    measurement.overrides.insert(measurement.overrides.begin(), arguments.overrides.begin(),
                                 arguments.overrides.end());
  const Predictor predictor(measurements, config, workers_of(arguments));
  check_outputs(arguments, predictor.files());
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

Status calibrate_command(const Arguments& arguments) {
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
  std::optional<Calibration> calibration;
  if (!arguments.files.empty()) {
    calibration = calibration_of(arguments, config, noise);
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
  write_outputs(arguments,
                {[&] { return text; },
                 [&] { return with_diagnostics(to_json(figures, tables), told.diagnostics); },
                 [&] { return to_csv(calibration ? calibration->rows : tables.back()); },
                 [&] {
                   return to_yaml(
                       calibration.value(),
                       base_name(arguments.config, config.files.back(), arguments.output),
                       arguments.overrides);
                 }});
  return done;
}

}  // namespace npusim::cli
