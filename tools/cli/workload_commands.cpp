// The commands that take one workload.
#include <filesystem>

#include "api/checking.hpp"
#include "api/info.hpp"
#include "base/containers.hpp"
#include "base/errors.hpp"
#include "base/files.hpp"
#include "base/shipped.hpp"
#include "base/text.hpp"
#include "commands.hpp"
#include "formats/trace/trace.hpp"
#include "inputs.hpp"
#include "outputs.hpp"
#include "results/writers.hpp"

namespace npusim::cli {
namespace {

Rewritten as_asked(const Arguments& arguments, const Config& config, Workload workload) {
  return arguments.rewrite ? rewrite(config, workload) : Rewritten{config, std::move(workload), {}};
}

}  // namespace

Status run_command(const Arguments& arguments) {
  const Config config = config_of(arguments);
  if (arguments.show_config && arguments.workload.empty() && outputs_of(arguments).empty()) {
    write_files({{"-", config.to_yaml()}});
    return done;
  }
  check_outputs(arguments, config.files);
  const Rewritten job = as_asked(arguments, config, workload_of(arguments));
  Result result = run(job.config, job.workload);
  append(result.tables, job.tables);
  warn_of(result.warnings);
  write_outputs(arguments, {[&] {
                              return (arguments.show_config ? job.config.to_yaml() + '\n' : "") +
                                     to_text(result, arguments.layers);
                            },
                            [&] { return to_json(result); }, [&] { return to_csv(result); }});
  return done;
}

Status info_command(const Arguments& arguments) {
  check_outputs(arguments, {});
  const Workload workload = workload_of(arguments);
  write_outputs(arguments,
                {[&] { return info_text(workload, arguments.layers); },
                 [&] { return info_json(workload); }, [&] { return info_csv(workload); }});
  return done;
}

Status check_command(const Arguments& arguments) {
  const Config config = config_of(arguments);
  check_outputs(arguments, config.files);
  const Rewritten job = as_asked(arguments, config, workload_of(arguments));
  CheckReport report = check(job.config, job.workload);
  report.tables = job.tables;
  write_outputs(arguments, {[&] { return to_text(report, arguments.layers); },
                            [&] { return to_json(report); }, [&] { return to_csv(report); }});
  return report.count(Severity::error) > 0 ? found_failure : done;
}

Status import_command(const Arguments& arguments) {
  check_outputs(arguments, {});
  const auto format = workload_format_of(arguments.output);
  if (format && format != WorkloadFormat::trace)
    fail("{}: import writes a trace, so name it .trace", arguments.output);
  Workload workload = workload_of(arguments);
  if (arguments.rewrite) {
    Rewritten job = rewrite(load_config(shipped_path("configs/hailo8.yaml")), workload);
    fmt::print(
        stderr,
        "{}On hailo8. A trace cannot hold compiler.pin_matmul, so set that when you run it.\n{}",
        job.tables[0].rows.empty() ? "" : to_text(job.tables[0]) + '\n', to_text(job.tables[1]));
    workload = std::move(job.workload);
  }
  const std::string source = std::filesystem::path(arguments.workload).filename().string();
  const std::string origin =
      fmt::format("Made by: gpnpu-sim import {}{} -o {}", shell_word(source),
                  arguments.reading.to_text() + (arguments.rewrite ? " --rewrite" : ""),
                  shell_word(workload.name + ".trace"));
  write_files({{arguments.output, write_trace(workload, {origin})}});
  return done;
}

}  // namespace npusim::cli
