#include "arguments.hpp"

#include <CLI/CLI.hpp>

#include "base/errors.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "results/result.hpp"

namespace npusim::cli {
namespace {

constexpr std::string_view kOverview = R"(
Commands:
  gpnpu-sim CONFIG WORKLOAD                 simulate and report
  gpnpu-sim info WORKLOAD                   operators, shapes, MACs and parameters
  gpnpu-sim import WORKLOAD -o OUT.trace    convert to a trace
  gpnpu-sim compare CONFIG WORKLOAD REPORT  beside a vendor's post-ISS report
Each has its own --help.

Examples:
  gpnpu-sim configs/qc_u.yaml workloads/yolo26n.trace --layers
  gpnpu-sim configs/qc_u.yaml model.onnx --set ocm.size=8MiB --batch 4 --json -

Exit status: 0 done, 2 bad usage or input, 3 the workload cannot run on this machine.)";

struct CommandInfo {
  std::string_view name;
  Command command;
  std::string_view description;
};

constexpr CommandInfo kCommands[] = {
    {"run", Command::run, "Cycle-approximate simulation of a neural network on an NPU."},
    {"info", Command::info, "A workload's operators, shapes, MACs and parameters."},
    {"import", Command::import, "Converts a workload to a trace."},
    {"compare", Command::compare,
     "A run beside a post-ISS report, as the vendor's tool prints it."},
};

void add_repeatable(CLI::App& app, const std::string& name, std::vector<std::string>& values,
                    const std::string& form, const std::string& description) {
  app.add_option(name, values, description)->type_name(form)->allow_extra_args(false);
}

void add_config(CLI::App& app, Arguments& arguments) {
  app.add_option("CONFIG", arguments.config, "A machine, in YAML")->required()->type_name("");
  add_repeatable(app, "--set", arguments.overrides, "KEY=VALUE", "Override a config key");
}

void add_workload(CLI::App& app, Arguments& arguments) {
  app.add_option("WORKLOAD", arguments.workload, "A .trace, an .onnx or a SCALE-Sim .csv")
      ->required(arguments.command != Command::run)
      ->type_name("");
  app.add_option("--batch", arguments.batch, "Frames in one invocation")->type_name("N");
  add_repeatable(app, "--input", arguments.inputs, "NAME=1x3x320x320", "Change an input's shape");
  add_repeatable(app, "--dim", arguments.dimensions, "NAME=N", "Bind a symbolic dimension");
  add_repeatable(app, "--end-nodes", arguments.end_nodes, "A,B",
                 "Keep only what these operators need; auto cuts a detector at its heads");
  add_repeatable(app, "--precision", arguments.precisions, "[GLOB=]P",
                 "int8, int16, fp16 or w4a8, for all operators or those that match");
}

void add_outputs(CLI::App& app, Arguments& arguments) {
  app.add_option("--json", arguments.json, "Write JSON; - is standard output")->type_name("FILE");
  app.add_option("--csv", arguments.csv, "Write CSV; - is standard output")->type_name("FILE");
}

void add_options(CLI::App& app, Arguments& arguments) {
  const Command command = arguments.command;
  if (command == Command::run || command == Command::compare) add_config(app, arguments);
  add_workload(app, arguments);
  if (command == Command::import) {
    app.add_option("-o,--output", arguments.output, "The trace; - is standard output")
        ->required()
        ->type_name("FILE");
    return;
  }
  add_outputs(app, arguments);
  if (command == Command::compare) {
    app.add_option("REPORT", arguments.report, "The pasted report; - is standard input")
        ->required()
        ->type_name("");
    return;
  }
  app.add_flag("--layers", arguments.layers, "Show the table of layers");
  if (command == Command::run) {
    app.add_flag("--show-config", arguments.show_config,
                 "Show the resolved config, with each value's origin");
    app.set_version_flag("--version", fmt::format("gpnpu-sim {}", version()));
    app.footer(std::string(kOverview));
  }
}

void check_for_misspelt_command(const std::string& word) {
  if (is_file(word) || word.find_first_of("./") != std::string::npos || starts_with(word, "-"))
    return;
  std::vector<std::string> names;
  for (const CommandInfo& info : kCommands) names.emplace_back(info.name);
  fail("{} is neither a command nor a file{}", quote(word), did_you_mean(word, names));
}

}  // namespace

std::optional<Arguments> parse_arguments(int count, const char* const* words) {
  if (count < 2) fail("expected a config and a workload\n{}", kOverview);
  const CommandInfo* info = std::find_if(std::begin(kCommands), std::end(kCommands),
                                         [&](const CommandInfo& c) { return c.name == words[1]; });
  const bool named = info != std::end(kCommands);
  if (!named) {
    check_for_misspelt_command(words[1]);
    info = kCommands;
  }
  const std::string usage = named ? fmt::format("gpnpu-sim {}", info->name) : "gpnpu-sim";
  Arguments arguments;
  arguments.command = info->command;
  CLI::App app(std::string(info->description), usage);
  add_options(app, arguments);
  try {
    app.parse(count - (named ? 1 : 0), words + (named ? 1 : 0));
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    fail("{}; see '{} --help'", printable(error.what()), usage);
  }
  return arguments;
}

}  // namespace npusim::cli
