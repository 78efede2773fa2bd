// The commands that look at one workload without running it, or at the results of its runs.
#include <filesystem>

#include "commands.hpp"
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "driver/checking.hpp"
#include "driver/info.hpp"
#include "explore/diff.hpp"
#include "formats/trace/trace.hpp"
#include "inputs.hpp"
#include "io/files.hpp"
#include "io/shipped.hpp"
#include "io/text.hpp"
#include "outputs.hpp"
#include "results/writers.hpp"
#include "workloads/generative/generation.hpp"

namespace npusim::cli {
namespace {

/// The first sentence of the comment that a shipped file opens with.
std::string description_of(const std::string& path) {
  const std::string text = read_text_file(path);
  std::string comment;
  for (const std::string_view line : split(text, '\n')) {
    constexpr std::string_view in_json = R"(  "_comment": ")";
    if (starts_with(line, in_json)) {
      comment = line.substr(in_json.size());
    } else if (starts_with(line, "# ")) {
      comment += std::string(line.substr(2)) + ' ';
    } else if (!comment.empty()) {
      break;
    }
  }
  return std::string(trim(
      comment.substr(0, std::min({comment.find(". "), comment.find(": "), comment.find(" (")}))));
}

struct Checked {
  CheckReport report;
  std::vector<Diagnostic> notices;
};

std::shared_ptr<const Checked> checked(const Arguments& arguments) {
  const Config config = config_of(arguments);
  check_outputs(arguments, config.files);
  const Rewritten job = as_asked(arguments, config);
  auto found =
      std::make_shared<Checked>(Checked{check(job.config, job.workload), notices_of(job.workload)});
  found->report.tables = job.tables;
  return found;
}

Renderers renderers_of(const std::shared_ptr<const Checked>& found, const Arguments& arguments) {
  return {[=] { return to_text(found->report, arguments.layers); },
          [=] { return with_diagnostics(to_json(found->report), found->notices); },
          [=] { return to_csv(found->report); }};
}

}  // namespace

Renderers diff_results(const Arguments& arguments) {
  check_outputs(arguments, {});
  const auto stored = [&](size_t i) {
    const auto held = arguments.held_files.find(i);
    return held == arguments.held_files.end() ? read_stored_run(arguments.files[i])
                                              : parse_stored_run(held->second, arguments.files[i]);
  };
  const StoredRun first = stored(0);
  const auto found = std::make_shared<const Diff>(diff(first, stored(1)));
  return {[found, whole = arguments.all] { return to_text(*found, whole); },
          [=] { return to_json(*found); }, [=] { return to_csv(found->changes); }, nullptr,
          [=] { return to_html(*found); }};
}

Status diff_command(const Arguments& arguments) {
  write_outputs(arguments, diff_results(arguments));
  return done;
}

Status list_command(const Arguments& /*arguments*/) {
  std::vector<std::string> blocks;
  for (const auto& [title, folder] :
       {std::pair("Configs", kConfigs), std::pair("Workloads", kWorkloads),
        std::pair("Language models", kModels), std::pair("Scenarios", kScenarios),
        std::pair("Sweeps", kSweeps), std::pair("Kernels", kKernels),
        std::pair("DRAM devices", kDevices), std::pair("Process nodes", kNodes)}) {
    Table table{"", {{"", title}, {"", "in " + shipped_path(folder.path)}}, {}};
    for (const std::string& name : shipped_names(folder))
      table.rows.push_back({name, description_of(shipped_path(fmt::format(
                                      "{}/{}{}", folder.path, name, folder.extension)))});
    blocks.push_back(to_text(table));
    if (folder.unlisted.empty()) continue;
    blocks.back() += fmt::format(
        "The {} networks of 'validate' go by their names too. They are in {}\n",
        shipped_names({folder.unlisted, folder.extension}).size(), shipped_path(folder.unlisted));
  }
  write_files({{"-", join(blocks, "\n")}});
  return done;
}

Renderers info_results(const Arguments& arguments) {
  check_outputs(arguments, {});
  const auto workload = std::make_shared<const Workload>(workload_of(arguments));
  return {[=] { return info_text(*workload, arguments.layers); },
          [=] { return with_diagnostics(info_json(*workload), notices_of(*workload)); },
          [=] { return info_csv(*workload); }};
}

Status info_command(const Arguments& arguments) {
  write_outputs(arguments, info_results(arguments));
  return done;
}

Renderers check_results(const Arguments& arguments) {
  return renderers_of(checked(arguments), arguments);
}

Status check_command(const Arguments& arguments) {
  const auto found = checked(arguments);
  write_outputs(arguments, renderers_of(found, arguments));
  return found->report.count(Severity::error) > 0 ? found_failure : done;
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
  if (const auto& asked = workload.generation;
      asked && asked->generate > 0 && !asked->encoding_steps().empty())
    log_notice("import",
               "the trace is one decoding step; --generate 0 writes the encoder and the prompt");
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
