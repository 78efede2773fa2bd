// The commands that hold the model against measurements.
#include <filesystem>

#include "accuracy/calibrate.hpp"
#include "accuracy/compare.hpp"
#include "accuracy/validate.hpp"
#include "commands.hpp"
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "driver/replay.hpp"
#include "formats/address_trace/address_trace.hpp"
#include "inputs.hpp"
#include "io/files.hpp"
#include "io/shipped.hpp"
#include "io/text.hpp"
#include "outputs.hpp"
#include "results/writers.hpp"

namespace npusim::cli {
namespace {

/// Reads tables of measurements, and pairs of a workload and its post-ISS report.
std::vector<Measurement> measurements_in(const std::vector<std::string>& files) {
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
    // The report's other timings only restate its cycles.
    const std::vector<Measurement> figures = measurements_in_report(files[i], workload);
    const size_t before = all.size();
    std::copy_if(figures.begin(), figures.end(), std::back_inserter(all), [](const Measurement& m) {
      return m.figure == "cycles" || m.figure == "power.average_mw" ||
             starts_with(m.figure, "breakdown.");
    });
    if (all.size() == before) append(all, figures);
  }
  return timings_among(all);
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

std::string report_beside(const std::string& suites) {
  std::string path = std::filesystem::path(suites).replace_extension(".md").string();
  if (is_file(path) && !starts_with(read_text_file(path), kValidationHeading))
    fail_at(path, "this is no validation report, so it is not replaced; name the report with -o");
  return path;
}

}  // namespace

Status compare_command(const Arguments& arguments) {
  Transcript told;
  const Config config = config_of(arguments);
  require_comparable(config);
  check_outputs(arguments, config.files);
  const Workload workload = workload_of(arguments);
  const PostIssReport report =
      parse_post_iss_report(read_text_file(arguments.report), arguments.report);
  const Result result = run(config, workload);
  const Comparison comparison = compare(config, result, report);
  log_warnings(result.warnings);
  log_warnings(comparison.warnings);
  write_outputs(arguments,
                {[&] { return to_text(comparison, result); },
                 [&] { return with_diagnostics(to_json(comparison, result), told.diagnostics); },
                 [&] { return to_csv(comparison.rows); }});
  return done;
}

Status dram_command(const Arguments& arguments) {
  const Config config = config_of(arguments);
  check_outputs(arguments, config.files);
  const DdrParameters ddr = dram_of(config);
  Replay replay(ddr);
  const FileBytes trace(arguments.report, limits::kAddressTraceBytes);
  read_address_trace(
      trace.view(), arguments.report, [&](const DramRequest& request) { replay.add(request); },
      [&](std::string_view piece) { trace.release(piece); });
  DramReport report = replay.finish();
  write_outputs(arguments, {[&] {
                              return labelled("Device", describe_dram(ddr)) +
                                     to_text(report.figures) + '\n' + to_text(report.time);
                            },
                            [&] {
                              std::vector figures{datum("schema", kResultSchema),
                                                  datum("version", std::string(version()))};
                              append(figures, report.figures);
                              return to_json(figures, {report.time});
                            },
                            [&] { return to_csv(report.time); }});
  return done;
}

Status validate_command(const Arguments& arguments) {
  Transcript told;
  const std::string local = "reports/validation.yaml";
  const std::string index = !arguments.files.empty() ? arguments.files[0]
                            : is_file(local)         ? local
                                                     : shipped_path(local);
  Arguments outputs = arguments;
  // By default the report goes beside the list of suites, but never into the installed data.
  if (outputs.output.empty() && (index == local || !arguments.files.empty()))
    outputs.output = report_beside(index);
  const std::vector<Suite> suites = read_suites(index);
  std::vector<std::string> inputs = files_of(suites);
  inputs.push_back(index);
  check_outputs(outputs, inputs);
  const Validation validation = validate(suites, workers_of(arguments));
  write_outputs(outputs, {[&] { return to_text(validation); },
                          [&] { return with_diagnostics(to_json(validation), told.diagnostics); },
                          [&] { return to_csv(validation.all(&Validation::Part::rows)); },
                          [&] { return printable_lines(to_markdown(validation)); },
                          [&] { return to_html(validation); }});
  return validation.passed ? done : found_failure;
}

Status calibrate_command(const Arguments& arguments) {
  Transcript told;
  const Config config = config_of(arguments);
  std::vector<Measurement> measurements = measurements_in(arguments.files);
  if (measurements.empty()) fail_at(arguments.files[0], "no figure here says how long a run took");
  for (Measurement& measurement : measurements)
    measurement.overrides.insert(measurement.overrides.begin(), arguments.overrides.begin(),
                                 arguments.overrides.end());
  const Predictor predictor(measurements, config, workers_of(arguments));
  std::vector<std::string> inputs = predictor.files();
  append(inputs, config.files);
  check_outputs(arguments, inputs);
  const Calibration calibration =
      calibrate(config, predictor,
                {arguments.fit, arguments.from_defaults, arguments.folds, arguments.evaluations});
  log_warnings(calibration.warnings);
  const auto base = [&] {
    return base_name(arguments.config, config.files.back(), arguments.output);
  };
  write_outputs(arguments,
                {[&] { return to_text(calibration); },
                 [&] { return with_diagnostics(to_json(calibration), told.diagnostics); },
                 [&] { return to_csv(calibration.rows); },
                 [&] { return to_yaml(calibration, base(), arguments.overrides); }});
  return done;
}

}  // namespace npusim::cli
