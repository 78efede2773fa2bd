// The commands that take one workload, or the results of its runs.
#include <filesystem>

#include "commands.hpp"
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/stopwatch.hpp"
#include "driver/checking.hpp"
#include "driver/explain.hpp"
#include "driver/info.hpp"
#include "explore/diff.hpp"
#include "explore/sensitivity.hpp"
#include "explore/uncertainty.hpp"
#include "formats/address_trace.hpp"
#include "formats/trace/trace.hpp"
#include "inputs.hpp"
#include "io/files.hpp"
#include "io/shipped.hpp"
#include "io/text.hpp"
#include "outputs.hpp"
#include "results/writers.hpp"

namespace npusim::cli {
namespace {

Rewritten as_asked(const Arguments& arguments, const Config& config) {
  Workload workload = workload_of(arguments, machine_of(config).has_host);
  return arguments.rewrite ? rewrite(config, workload) : Rewritten{config, std::move(workload), {}};
}

void add_studies(Result& result, Candidate candidate, const Workload& workload,
                 const Arguments& arguments) {
  if (!arguments.sensitivity && !arguments.uncertainty) return;
  candidate.workloads = {workload};
  if (arguments.sensitivity)
    result.tables.push_back(sensitivity_of(candidate, workers_of(arguments)));
  if (!arguments.uncertainty) return;
  SweepRequest demands;
  if (!arguments.fps.empty()) demands.constraints = {{"fps>=" + arguments.fps, "--fps"}};
  const Uncertainty found = uncertainty_of({candidate}, Criteria(demands), workers_of(arguments));
  result.tables.push_back(found.table);
  append(result.notes, found.notes);
}

/// The first sentence of the comment that a shipped file opens with.
std::string description_of(const std::string& path) {
  const std::string text = read_text_file(path);
  std::string comment;
  for (const std::string_view line : split(text, '\n')) {
    if (starts_with(line, "# ")) {
      comment += std::string(line.substr(2)) + ' ';
    } else if (!comment.empty()) {
      break;
    }
  }
  return std::string(trim(
      comment.substr(0, std::min({comment.find(". "), comment.find(": "), comment.find(" (")}))));
}

}  // namespace

Status run_command(const Arguments& arguments) {
  const Stopwatch stopwatch;
  const Config config = config_of(arguments);
  if (arguments.show_config && arguments.workload.empty() && outputs_of(arguments).empty()) {
    write_files({{"-", resolved(config).to_yaml()}});
    return done;
  }
  check_outputs(arguments, config.files);
  const Rewritten job = as_asked(arguments, config);
  const double reading = stopwatch.seconds();
  std::optional<NodeId> explained;
  if (const auto& name = arguments.explain)
    explained = at_place("--explain", [&] { return node_named(job.workload, *name); });
  Harness::Options options;
  options.records_timeline = !arguments.timeline.empty();
  options.records_requests = !arguments.dram_trace.empty();
  Harness harness(options);
  Result result = run(job.config, job.workload, harness);
  if (arguments.profile) {
    const double simulating = harness.seconds_simulating();
    log_notice(
        "profile",
        fmt::format("reading {:.2f} ms, compiling {:.2f} ms, simulating {:.2f} ms", 1e3 * reading,
                    1e3 * (stopwatch.seconds() - reading - simulating), 1e3 * simulating));
  }
  if (arguments.operators && result.operators.rows.empty())
    fail_at(
        "--operators",
        "the layers of the {} machine all work at once, so its cycles cannot be shared out; use "
        "--layers",
        config.machine);
  if (options.records_requests && harness.requests().period == 0)
    fail_at("--dram-trace", "a {} machine has no DRAM", config.machine);
  const Explanation explanation =
      explained ? explain(job.config, job.workload, result, *explained) : Explanation();
  if (arguments.statistics) result.tables.push_back(result.statistics.table());
  add_studies(result, {job.config.name, job.config, {}}, job.workload, arguments);
  append(result.tables, job.tables);
  log_warnings(result.warnings);
  write_outputs(
      arguments,
      {[&] {
         return (arguments.show_config ? resolved(job.config).to_yaml() + '\n' : "") +
                to_text(result, {arguments.layers, arguments.operators}) +
                (explained ? '\n' + to_text(explanation) : "");
       },
       [&] { return to_json(result, explanation); },
       [&] { return to_csv(result, arguments.operators); }, nullptr,
       [&] { return to_html(result); }, [&] { return to_trace_events(harness.timeline(), result); },
       [&] {
         return write_address_trace(harness.requests(), arguments.dram_trace_form == "dramsim3"
                                                            ? AddressTraceForm::dramsim3
                                                            : AddressTraceForm::ramulator);
       }});
  return done;
}

Status diff_command(const Arguments& arguments) {
  check_outputs(arguments, {});
  const StoredRun first = read_stored_run(arguments.files[0]);
  const Diff found = diff(first, read_stored_run(arguments.files[1]));
  write_outputs(arguments, {[&] { return to_text(found, arguments.all); },
                            [&] { return to_json(found); }, [&] { return to_csv(found.changes); }});
  return done;
}

Status list_command(const Arguments& /*arguments*/) {
  std::vector<std::string> blocks;
  for (const auto& [title, shelf] :
       {std::pair("Configs", kConfigs), std::pair("Workloads", kWorkloads),
        std::pair("Sweeps", kSweeps), std::pair("Kernels", kKernels),
        std::pair("DRAM devices", kDevices)}) {
    Table table{"", {{"", title}, {"", "in " + shipped_path(shelf.folder)}}, {}};
    for (const std::string& name : shipped_names(shelf))
      table.rows.push_back({name, description_of(shipped_path(fmt::format(
                                      "{}/{}{}", shelf.folder, name, shelf.extension)))});
    blocks.push_back(to_text(table));
  }
  write_files({{"-", join(blocks, "\n")}});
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
  const Rewritten job = as_asked(arguments, config);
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
    fail_at(arguments.output, "import writes a trace, so name it .trace");
  Workload workload = workload_of(arguments);
  if (arguments.rewrite) {
    Rewritten job = rewrite(load_config(shipped_path("configs/hailo8.yaml")), workload);
    Table& steps = job.tables[0];
    for (size_t row = 0; row < steps.rows.size(); ++row) {
      if (steps.at(row, "rule") == Value("matmul-input-split"))
        steps.at(row, "outcome") = "not stored: a trace cannot hold it, so set compiler.pin_matmul";
    }
    log_notice("rewrite",
               fmt::format("on hailo8\n{}{}", steps.rows.empty() ? "" : to_text(steps) + '\n',
                           trim(to_text(job.tables[1]))));
    workload = std::move(job.workload);
  }
  const std::string source = std::filesystem::path(arguments.workload).filename().string();
  const std::string origin =
      fmt::format("Made by: gpnpu-sim import {}{} -o {}", shell_word(source),
                  arguments.reading.to_text() + (arguments.rewrite ? " --rewrite" : ""),
                  shell_word(is_stream(arguments.output)
                                 ? workload.name + ".trace"
                                 : std::filesystem::path(arguments.output).filename().string()));
  write_files({{arguments.output, write_trace(workload, {origin})}});
  return done;
}

}  // namespace npusim::cli
