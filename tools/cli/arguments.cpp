#include "arguments.hpp"

#include <CLI/CLI.hpp>

#include "commands.hpp"
#include "config/ensemble.hpp"
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "formats/workload_file.hpp"
#include "io/files.hpp"
#include "io/shipped.hpp"
#include "io/text.hpp"
#include "results/result.hpp"

namespace npusim::cli {
namespace {

/// Adds options to one command's parser, in the groups that commands share.
class Options {
 public:
  Options(CLI::App& app, Arguments& arguments) : app(app), typed(arguments) {}

  CLI::App& app;
  Arguments& typed;

  template <typename Value>
  CLI::Option* value(const std::string& name, Value& field, const std::string& form,
                     const std::string& description) {
    return app.add_option(name, field, description)->type_name(form)->allow_extra_args(false);
  }
  template <typename Value>
  CLI::Option* operand(const std::string& name, Value& field, const std::string& description) {
    return app.add_option(name, field, description)->type_name("")->required();
  }
  CLI::Option* file(const std::string& name, std::string& field, const std::string& what) {
    return value(name, field, "FILE", fmt::format("Write {}; - is standard output", what));
  }

  CLI::Option* config() {
    value("--set", typed.overrides, "KEY=VALUE", "Override a config key");
    return operand("CONFIG", typed.config, "A machine: a YAML file or a shipped name");
  }
  CLI::Option* workload() {
    reading();
    return operand(
        "WORKLOAD", typed.workload,
        "A .trace, an .onnx, a .tflite, a SCALE-Sim .csv, a config.json or a shipped name");
  }
  void reading() {
    for (const WorkloadOption& option : workload_options()) {
      const auto set = [&options = typed.reading, &option](const std::string& text) {
        options.set(option.key, text);
      };
      const auto set_each = [set](const std::vector<std::string>& texts) {
        for (const std::string& text : texts) set(text);
      };
      CLI::Option* added =
          option.repeats() ? app.add_option_function<std::vector<std::string>>(
                                 option.flag(), set_each, option.help)
                           : app.add_option_function<std::string>(option.flag(), set, option.help);
      added->type_name(option.form)->allow_extra_args(false);
    }
  }
  void data_files() {
    file("--json", typed.json, "JSON");
    file("--csv", typed.csv, "CSV");
  }
  void layers() {
    app.add_flag("--layers", typed.layers, "Show the table of layers, or a scenario's jobs");
  }
  void rewrite() {
    app.add_flag("--rewrite", typed.rewrite, "Apply check's workarounds, and show their cost");
  }
  void html() { file("--html", typed.html, "a page with charts"); }
  void studies() {
    value("--fps", typed.fps, "N", "Give the power at this frame rate, and not at full speed");
    app.add_flag("--sensitivity", typed.sensitivity, "Show what doubling each resource buys");
    app.add_flag("--uncertainty", typed.uncertainty,
                 "Run the config's ensemble, for intervals and chances");
    jobs();
  }
  void criteria() {
    value("--require", typed.constraints, "'fps>=500'",
          "What a design must do on every workload; with @90%, in so many of --uncertainty's "
          "members too");
    CLI::Option* minimize =
        value("--minimize", typed.minimize, "FIGURE",
              "What makes one best; by default area, or with no constraint speed");
    value("--maximize", typed.maximize, "FIGURE", "Likewise")->excludes(minimize);
  }
  void logging() {
    // CLI11 2.4 takes a flag that is bound to an integer as always given.
    CLI::Option* verbose = app.add_flag_function(
        "-v,--verbose",
        [&level = typed.verbose](int64_t times) { level = static_cast<int>(times); },
        "Tell the phases; -vv also the compilers' decisions");
    app.add_flag("-q,--quiet", typed.quiet, "Leave only errors on standard error")
        ->excludes(verbose);
  }
  void jobs() { value("-j,--jobs", typed.jobs, "N", "Worker processes; one a core by default"); }
};

void run_options(Options& add) {
  add.config();
  add.workload()->required(false)->description(
      "A .trace, an .onnx, a .tflite, a SCALE-Sim .csv, a config.json, a scenario or a shipped "
      "name");
  add.data_files();
  add.layers();
  add.app.add_flag("--operators", add.typed.operators,
                   "Show each operator's cycles; --csv then has a row for each");
  add.value("--explain", add.typed.explain, "NAME", "Tell what became of this operator, and why");
  add.file("--dump-program", add.typed.dump_program, "the GPNPU's program as JSON");
  add.value("--mapping", add.typed.mapping, "FILE",
            "Force the GPNPU's cuts and mappings; a dump fixes them all");
  add.rewrite();
  add.html();
  add.file("--timeline", add.typed.timeline, "a trace for Perfetto");
  CLI::Option* requests =
      add.file("--dram-trace", add.typed.dram_trace, "the DDR's requests as an address trace");
  add.value("--dram-trace-form", add.typed.dram_trace_form, "FORM",
            "ramulator, or dramsim3, which also holds their times")
      ->transform(CLI::IsMember({"ramulator", "dramsim3"}, CLI::ignore_case).description(""))
      ->needs(requests);
  add.studies();
  add.app.add_flag("--statistics", add.typed.statistics,
                   "Show all that the hardware modules counted");
  add.app.add_flag("--show-config", add.typed.show_config,
                   "Show the resolved config, with each value's origin");
  add.app.add_flag("--full", add.typed.full, "Simulate work that repeats each time it does");
  add.app.add_flag("--profile", add.typed.profile,
                   "Tell how long reading, compiling and simulating took");
  add.app.set_version_flag("--version", fmt::format("gpnpu-sim {}", version()));
}

void info_options(Options& add) {
  add.workload();
  add.data_files();
  add.layers();
}

void import_options(Options& add) {
  add.workload();
  add.rewrite();
  add.file("-o,--output", add.typed.output, "the trace")->required();
}

void check_options(Options& add) {
  add.config();
  add.workload();
  add.data_files();
  add.app.add_flag("--layers", add.typed.layers, "Show each operator's verdict");
  add.rewrite();
}

void sweep_options(Options& add) {
  add.operand("FILES", add.typed.files,
              "Configs, and workloads or scenarios, after a sweep file if there is one");
  add.value("--vary", add.typed.axes, "KEY=A,B,C",
            "Also A..B:STEP, A..B:x2, KEY+KEY= for keys that move together, and streams.NAME.KEY=");
  add.value("--budget", add.typed.budget, "N", "Search the grid, and simulate at most N designs");
  add.value("--seed", add.typed.seed, "N", "Of a search, 1 by default");
  add.value("--set", add.typed.overrides, "KEY=VALUE", "Override a config key");
  add.reading();
  add.rewrite();
  add.criteria();
  add.data_files();
  add.html();
  add.studies();
  add.value("--timeout", add.typed.timeout, "SECONDS", "For one point, 600 by default")
      ->check(CLI::Range(1e-6, 1e9));
  add.value("--shard", add.typed.shard, "I/N", "Run only every Nth point, from the Ith on");
  add.value("--merge", add.typed.shards, "SHARD.csv...", "Take the rows from this sweep's shards")
      ->allow_extra_args()
      ->excludes("--shard");
  add.app.add_flag("--restart", add.typed.restart, "Drop the rows of an earlier run");
}

void merge_options(Options& add) {
  add.operand("SHARDS", add.typed.files, "The CSV files of all shards, or of one whole sweep");
  add.criteria();
  add.data_files();
  add.html();
}

void diff_options(Options& add) {
  add.operand("FILES", add.typed.files, "A and B, each written by a run's --json")->expected(2);
  add.app.add_flag("--all", add.typed.all, "Show every operator, and not only the largest changes");
  add.data_files();
  add.html();
}

void compare_options(Options& add) {
  add.config();
  add.workload();
  add.operand("REPORT", add.typed.report, "The pasted report; - is standard input");
  add.data_files();
}

void dram_options(Options& add) {
  add.config();
  add.operand("TRACE", add.typed.report,
              "An address trace in Ramulator's or DRAMsim3's form; - is standard input");
  add.data_files();
}

void validate_options(Options& add) {
  add.operand("SUITES", add.typed.files, "A list of suites; reports/validation.yaml by default")
      ->required(false)
      ->expected(0, 1);
  add.file("-o,--output", add.typed.output,
           "the report in Markdown, in place of the one beside SUITES");
  add.html();
  add.data_files();
  add.jobs();
}

void calibrate_options(Options& add) {
  add.config();
  add.operand("DATA", add.typed.files,
              "Tables of measurements, or pairs of a workload and its post-ISS report")
      ->required(false);
  add.file("-o,--output", add.typed.output, "the fitted config, with its ensemble");
  add.value("--fit", add.typed.fit, "KEY,KEY", "Fit these, and not whatever the data determine")
      ->delimiter(',');
  add.app.add_flag("--from-defaults", add.typed.from_defaults,
                   "Start from the declared defaults, not from an earlier fit");
  add.value("--folds", add.typed.folds, "N", "Of the cross-validation, 5 by default; 0 skips it")
      ->check(CLI::Range(0, 100));
  add.value("--evaluations", add.typed.evaluations, "N",
            "The most steps of one search, 60 by default")
      ->check(CLI::Range(1, 10'000));
  add.value("--members", add.typed.members, "N", "Of the ensemble, 40 by default; 0 skips it")
      ->check(CLI::Range(0, static_cast<int>(kMostMembers)))
      ->option_text("N");
  add.value("--noise", add.typed.noise, "2%", "The doubt about each measured time and power");
  add.value("--central-for", add.typed.central_for, "A,B",
            "Keep the fit at its members' median on these workloads")
      ->delimiter(',');
  CLI::Option* const question = add.value("--suggest", add.typed.workload, "WORKLOAD",
                                          "Rank what to measure, to know this workload better");
  add.value("--candidates", add.typed.candidates, "A,B", "The workloads that you could measure")
      ->delimiter(',')
      ->needs(question);
  add.value("--sizes", add.typed.sizes, "8,16,32", "The sides of the arrays that you could measure")
      ->delimiter(',')
      ->check(CLI::Range(1, 1024))
      ->needs(question);
  add.reading();
  add.data_files();
  add.jobs();
}

struct Command {
  std::string_view name;
  std::string_view operands;
  std::string_view description;
  std::string_view example;
  void (*add_options)(Options&);
  Status (*run)(const Arguments&);
};

/// The first command is the default, and its name may be left out.
constexpr Command kCommands[] = {
    {"run", "CONFIG WORKLOAD", "Simulate a network or a scenario on an NPU",
     "qc_u yolo26n --layers\nqc_u model.onnx --set ocm.size=8MiB --batch 4 --json -\nhailo8 "
     "yolo11n --end-nodes auto\nqc_u four_cameras --html schedule.html\nqc_u llama3_1_8b --prompt "
     "2048 --generate 256 --precision w4a16",
     run_options, run_command},
    {"list", "", "Name the shipped configs, workloads and other files", "list", [](Options&) {},
     list_command},
    {"info", "WORKLOAD", "Show operators, shapes, MACs and parameters", "info model.onnx --layers",
     info_options, info_command},
    {"import", "WORKLOAD -o OUT.trace", "Convert a workload to a trace",
     "import model.onnx -o model.trace", import_options, import_command},
    {"check", "CONFIG WORKLOAD", "Find what the compiler refuses or gets wrong",
     "check hailo8 yolov8s-seg --end-nodes auto --rewrite", check_options, check_command},
    {"sweep", "CONFIG... WORKLOAD...", "Run every combination of some values, or search them",
     "sweep qc_u yolo26n --vary array.rows+array.cols=8..64:x2 --require 'fps>=500' --csv "
     "out.csv\nsweep hailo8 hailo8l yolov8n --end-nodes auto --vary batch=1,8\nsweep "
     "array_bandwidth --html out.html\nsweep qc_u yolo26n --vary array.rows=8..64 --vary "
     "array.cols=8..64 --require 'fps>=500' --budget 100",
     sweep_options, sweep_command},
    {"merge", "SHARD.csv...", "Join a sweep's shards, and report on them",
     "merge shard*.csv --csv all.csv --require 'fps>=500'", merge_options, merge_command},
    {"diff", "A.json B.json", "Set two runs side by side, operator by operator",
     "diff before.json after.json", diff_options, diff_command},
    {"compare", "CONFIG WORKLOAD REPORT", "Set a run beside a vendor's post-ISS report",
     "compare qc_u yolo26n report.txt", compare_options, compare_command},
    {"dram", "CONFIG TRACE", "Replay an address trace on a config's DRAM",
     "dram camera_lpddr4x requests.txt\ndram qc_u requests.txt --set ddr.device=ddr4_3200 --json -",
     dram_options, dram_command},
    {"validate", "", "Simulate every published figure, and show the errors", "validate",
     validate_options, validate_command},
    {"calibrate", "CONFIG DATA...", "Fit a config to measurements",
     "calibrate hailo8 measured.csv -o mine.yaml\ncalibrate qc_u a.onnx a.txt b.onnx b.txt -o "
     "mine.yaml\ncalibrate qc_u --suggest resnet50",
     calibrate_options, calibrate_command},
};

std::string examples_of(const Command& command) {
  std::string text = "Examples:";
  for (const std::string_view line : split(command.example, '\n'))
    text += fmt::format("\n  gpnpu-sim {}", line);
  return text;
}

std::string overview() {
  std::string text = "Commands, each with its own --help:\n";
  for (const Command& command : kCommands) {
    const std::string form = &command == kCommands
                                 ? std::string(command.operands)
                                 : fmt::format("{} {}", command.name, command.operands);
    text += fmt::format("  gpnpu-sim {:<32}{}\n", form, command.description);
  }
  return text + '\n' + examples_of(kCommands[0]) +
         "\n\nExit status: 0 done, 1 check or validate found a failure, 2 bad usage or input,\n"
         "3 the workload cannot run on this machine.";
}

void check_for_misspelt_command(const std::string& word) {
  if (is_file(or_shipped(word, word, kConfigs)) || is_file(workload_path(word)) ||
      is_file(or_shipped(word, word, kScenarios)) ||
      word.find_first_of("./") != std::string::npos || starts_with(word, "-")) {
    return;
  }
  std::vector<std::string> names = shipped_names(kConfigs);
  for (const Command& command : kCommands) names.emplace_back(command.name);
  fail("{} is neither a command nor a file{}", quote(word), did_you_mean(word, names));
}

/// Null for a word that is no command.
const Command* command_named(std::string_view name) {
  const Command* found = std::find_if(std::begin(kCommands), std::end(kCommands),
                                      [&](const Command& c) { return c.name == name; });
  return found == std::end(kCommands) ? nullptr : found;
}

void add_options_of(const Command& command, CLI::App& app, Arguments& arguments) {
  Options options(app, arguments);
  command.add_options(options);
  options.logging();
}

}  // namespace

std::map<std::string, bool> options_of(std::string_view command) {
  const Command* known = command_named(command);
  if (known == nullptr) fail("{} is no command", quote(command));
  Arguments unused;
  CLI::App app;
  add_options_of(*known, app, unused);
  std::map<std::string, bool> takes_a_value;
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames())
      takes_a_value[name] = option->get_items_expected_max() > 0;
  }
  return takes_a_value;
}

std::optional<Arguments> parse_arguments(int count, const char* const* words) {
  if (count < 2) fail("expected a config and a workload\n\n{}", overview());
  // Options for logging may stand before the command's name too.
  std::vector<const char*> line(words, words + count);
  const auto first = std::find_if_not(line.begin() + 1, line.end() - 1, [](std::string_view word) {
    return contains(split("-v -vv --verbose -q --quiet", ' '), word);
  });
  const Command* command = command_named(*first);
  const bool named = command != nullptr;
  if (named) {
    line.erase(first);
  } else {
    check_for_misspelt_command(*first);
    command = kCommands;
  }
  const std::string usage = named ? fmt::format("gpnpu-sim {}", command->name) : "gpnpu-sim";
  Arguments arguments;
  arguments.command = command->run;
  CLI::App app(fmt::format("{}.", command->description), usage);
  add_options_of(*command, app, arguments);
  app.footer(command == kCommands ? overview() : examples_of(*command));
  try {
    app.parse(static_cast<int>(line.size()), line.data());
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    fail("{}; see '{} --help'", printable(error.what()), usage);
  }
  return arguments;
}

}  // namespace npusim::cli
