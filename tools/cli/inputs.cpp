#include "inputs.hpp"

#include "core/errors.hpp"
#include "io/files.hpp"
#include "io/shipped.hpp"
#include "io/text.hpp"

namespace npusim::cli {

namespace {

/// YAML takes JSON too, so a .json may be a config.
bool names_a_workload(const std::string& name) {
  const std::string path = workload_path(name);
  const auto format = workload_format_of(path);
  if (format != WorkloadFormat::model_config) return format.has_value();
  return is_file(path) && has_part(read_text_file(path), "\"model_type\"");
}

}  // namespace

bool names_a_config(const std::string& name) {
  const std::string extension = extension_of(or_shipped(name, name, kConfigs));
  return extension == ".yaml" || extension == ".yml";
}

void check_frame_rate(const Arguments& arguments, const Config& config) {
  const auto is_the_rate = [](const Setting& setting) {
    return setting.parameter->key == "power.fps";
  };
  if (arguments.fps.empty()) return;
  if (parse_real(arguments.fps).value_or(0) <= 0)
    fail("--fps: expected a positive number, not {}", quote(arguments.fps));
  if (!any_of(config.settings(), is_the_rate))
    fail("--fps sets the rate for power, which the {} machine does not model", config.machine);
}

Config config_of(const Arguments& arguments) {
  const bool is_scenario = names_a_scenario(arguments.config);
  if (is_scenario || (!names_a_config(arguments.config) && names_a_workload(arguments.config))) {
    if (names_a_config(arguments.workload) && !names_a_scenario(arguments.workload)) {
      fail("the arguments are swapped: the config comes first, as in: gpnpu-sim {} {}",
           shell_word(arguments.workload), shell_word(arguments.config));
    }
    fail_at(arguments.config,
            "this is a {}, but a config comes first, as in: gpnpu-sim configs/qc_u.yaml {}",
            is_scenario ? "scenario" : "workload", shell_word(arguments.config));
  }
  const Config config = load_config(arguments.config, arguments.overrides);
  check_frame_rate(arguments, config);
  return arguments.fps.empty() ? config : with_overrides(config, {"power.fps=" + arguments.fps});
}

Workload workload_of(const Arguments& arguments, bool has_host) {
  if (const auto& loaded = arguments.loaded; loaded && !is_a_scenario(arguments)) {
    if (loaded->needs_a_host && !has_host) std::rethrow_exception(loaded->needs_a_host);
    return std::get<Workload>(loaded->application);
  }
  if (arguments.workload.empty()) fail("a workload must follow the config; see 'gpnpu-sim --help'");
  if (is_a_scenario(arguments))
    fail_at(arguments.workload,
            "this is a scenario, which only a run and a sweep take; give one of its workloads");
  if (names_a_config(arguments.workload)) {
    // Refuses a file that is not there.
    read_text_file(or_shipped(arguments.workload, arguments.workload, kConfigs));
    fail_at(arguments.workload,
            "this is a config, but a workload belongs here: a .trace, an .onnx, a .tflite, a .csv, "
            "a config.json, "
            "or a scenario, which has 'streams'");
  }
  if (workload_format_of(arguments.report) && !workload_format_of(arguments.workload)) {
    fail("the arguments are swapped: the workload {} comes before the report",
         shell_word(arguments.report));
  }
  ReadOptions options = parse_read_options(arguments.reading);
  options.has_host = has_host;
  Workload workload = load_workload(arguments.workload, options);
  log_diagnostics(all_at(arguments.workload, workload.notices));
  return workload;
}

bool is_a_scenario(const Arguments& arguments) {
  return arguments.loaded ? std::holds_alternative<Scenario>(arguments.loaded->application)
                          : names_a_scenario(arguments.workload);
}

Scenario scenario_of(const Arguments& arguments) {
  if (arguments.loaded) return std::get<Scenario>(arguments.loaded->application);
  refuse_options_for_a_scenario(arguments.workload, arguments.reading);
  return load_scenario(arguments.workload);
}

LoadedWorkload load_for_any_machine(const Arguments& arguments) {
  if (is_a_scenario(arguments)) return {scenario_of(arguments)};
  try {
    return {workload_of(arguments)};
  } catch (const InputError&) {
    const std::exception_ptr refusal = std::current_exception();
    return {workload_of(arguments, true), refusal};
  }
}

Rewritten as_asked(const Arguments& arguments, const Config& config) {
  Workload workload = workload_of(arguments, machine_of(config).has_host);
  return arguments.rewrite ? rewrite(config, workload) : Rewritten{config, std::move(workload), {}};
}

WorkerOptions workers_of(const Arguments& arguments) {
  constexpr int64_t most = 1024;
  WorkerOptions workers;
  if (arguments.jobs)
    workers.processes = at_place("-j", [&] { return positive_integer(*arguments.jobs); });
  if (workers.processes > most) fail("-j: {} is past the limit of {}", workers.processes, most);
  return workers;
}

}  // namespace npusim::cli
