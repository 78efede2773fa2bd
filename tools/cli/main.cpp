#include <filesystem>

#include "api/info.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"
#include "formats/trace/trace.hpp"
#include "inputs.hpp"
#include "outputs.hpp"
#include "results/writers.hpp"
#include "studies/compare.hpp"

namespace npusim::cli {
namespace {

enum Status { done = 0, bad_input = 2, cannot_run = 3, internal_error = 70 };

Status run_command(const Arguments& arguments) {
  const Config config = config_of(arguments);
  if (arguments.show_config && arguments.workload.empty() && arguments.json.empty() &&
      arguments.csv.empty()) {
    write_files({{"-", config.to_yaml()}});
    return done;
  }
  check_outputs(arguments, config.files);
  const Result result = run(config, workload_of(arguments));
  write_outputs(
      arguments,
      [&] {
        return (arguments.show_config ? config.to_yaml() + '\n' : "") +
               to_text(result, arguments.layers);
      },
      [&] { return to_json(result); }, [&] { return to_csv(result); });
  return done;
}

Status info_command(const Arguments& arguments) {
  check_outputs(arguments, {});
  const Workload workload = workload_of(arguments);
  write_outputs(
      arguments, [&] { return info_text(workload, arguments.layers); },
      [&] { return info_json(workload); }, [&] { return info_csv(workload); });
  return done;
}

Status import_command(const Arguments& arguments) {
  check_outputs(arguments, {});
  const auto format = workload_format_of(arguments.output);
  if (format && format != WorkloadFormat::trace)
    fail("{}: import writes a trace, so name it .trace", arguments.output);
  const Workload workload = workload_of(arguments);
  const std::string source = std::filesystem::path(arguments.workload).filename().string();
  const std::string origin =
      fmt::format("Made by: gpnpu-sim import {}{} -o {}", shell_word(source),
                  workload_options(arguments), shell_word(workload.name + ".trace"));
  write_files({{arguments.output, write_trace(workload, {origin})}});
  return done;
}

Status compare_command(const Arguments& arguments) {
  const Config config = config_of(arguments);
  require_comparable(config);
  check_outputs(arguments, config.files);
  const Workload workload = workload_of(arguments);
  const PostIssReport report =
      parse_post_iss_report(read_text_file(arguments.report), arguments.report);
  const Result result = run(config, workload);
  const Comparison comparison = compare(config, result, report);
  for (const std::string& warning : comparison.warnings)
    fmt::print(stderr, "warning: {}\n", warning);
  write_outputs(
      arguments, [&] { return to_text(comparison, result); },
      [&] { return to_json(comparison, result); }, [&] { return to_csv(comparison.rows); });
  return done;
}

Status dispatch(const Arguments& arguments) {
  switch (arguments.command) {
    case Command::info:
      return info_command(arguments);
    case Command::import:
      return import_command(arguments);
    case Command::compare:
      return compare_command(arguments);
    case Command::run:
      break;
  }
  return run_command(arguments);
}

Status report(std::string_view kind, const std::exception& error, Status status) {
  fmt::print(stderr, "{}: {}\n", kind, error.what());
  return status;
}

}  // namespace
}  // namespace npusim::cli

int main(int count, char* words[]) {
  using namespace npusim::cli;
  try {
    const auto arguments = parse_arguments(count, words);
    return arguments ? dispatch(*arguments) : done;
  } catch (const npusim::InputError& error) {
    return report("error", error, bad_input);
  } catch (const npusim::CannotRun& error) {
    return report("cannot run", error, cannot_run);
  } catch (const std::exception& error) {
    return report("internal error, please report it", error, internal_error);
  }
}
