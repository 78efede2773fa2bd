// The commands that hold the model against measurements.
#include <filesystem>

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

}  // namespace npusim::cli
