// The commands that take one workload.
#include <filesystem>

#include "api/info.hpp"
#include "base/containers.hpp"
#include "base/errors.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "commands.hpp"
#include "formats/trace/trace.hpp"
#include "inputs.hpp"
#include "outputs.hpp"
#include "results/writers.hpp"

namespace npusim::cli {

Status run_command(const Arguments& arguments) {
  const Config config = config_of(arguments);
  if (arguments.show_config && arguments.workload.empty() && outputs_of(arguments).empty()) {
    write_files({{"-", config.to_yaml()}});
    return done;
  }
  check_outputs(arguments, config.files);
  const Result result = run(config, workload_of(arguments));
  write_outputs(arguments, {[&] {
                              return (arguments.show_config ? config.to_yaml() + '\n' : "") +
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

Status import_command(const Arguments& arguments) {
  check_outputs(arguments, {});
  const auto format = workload_format_of(arguments.output);
  if (format && format != WorkloadFormat::trace)
    fail("{}: import writes a trace, so name it .trace", arguments.output);
  const Workload workload = workload_of(arguments);
  const std::string source = std::filesystem::path(arguments.workload).filename().string();
  const std::string origin =
      fmt::format("Made by: gpnpu-sim import {}{} -o {}", shell_word(source),
                  arguments.reading.to_text(), shell_word(workload.name + ".trace"));
  write_files({{arguments.output, write_trace(workload, {origin})}});
  return done;
}

}  // namespace npusim::cli
