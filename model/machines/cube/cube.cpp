#include "machines/cube/cube.hpp"

#include "base/errors.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "base/timeline.hpp"
#include "machines/cube/compiler/compile.hpp"
#include "machines/cube/report.hpp"

namespace npusim::cube {
namespace {

Switches switches_of(const Config& config) {
  const Setting& file = config.setting("fusion.switch_file");
  if (file.words.empty()) return {};
  return parse_switches(
      at_place(file.place + ": fusion.switch_file",
               [&] { return read_text_file(file.words, limits::kConfigFileBytes); }),
      file.words);
}

Trial trial_of(const OpGraph& graph, const std::vector<Fusion>& fusions, const Parameters& chip) {
  Trial trial{group_into_kernels(graph, fusions), {}, {}};
  trial.program = compile(graph, trial.groups, chip);
  if (Timeline* timeline = Timeline::current())
    timeline->step_names =
        mapped(trial.groups, [&](const std::vector<OpId>& ops) { return graph.ops[ops[0]].name; });
  trial.measured = simulate(chip, trial.program);
  return trial;
}

Outcome outcome_of(const Job& job, const Parameters& chip, const Switches& switches) {
  Outcome outcome{&job, assign_layouts(job.workload, chip), {}, {}, {}};
  if (outcome.graph.ops.empty())
    fail<CannotRun>("{} only renames its input, so no kernel is left to run",
                    quote(job.workload.graph.node(0).name));
  outcome.fusions = run_passes(outcome.graph, chip, switches);
  outcome.trial = trial_of(outcome.graph, outcome.fusions, chip);
  // Pricing takes a second run, so it is kept for where fusion is the question.
  const auto is_priced = [&](const Fusion& fusion) {
    return fusion.reason.empty() && (job.workload.independent || fusion.pass == pass_names()[0]);
  };
  const Timeline::Scope unrecorded(nullptr);
  if (any_of(outcome.fusions, is_priced)) outcome.unfused = trial_of(outcome.graph, {}, chip);
  return outcome;
}

Result run(const Config& config, const Workload& workload) {
  const Parameters chip = read_parameters(config);
  const Switches switches = switches_of(config);
  const std::vector<Job> jobs = jobs_of(workload);
  Result result =
      report(workload, chip,
             mapped(jobs, [&](const Job& job) { return outcome_of(job, chip, switches); }));
  std::vector<std::string> unknown;
  for (const auto& [name, on] : switches.named) {
    const auto is_it = [&name = name](const std::string& pass) {
      return equal_ignoring_case(pass, name);
    };
    if (!any_of(pass_names(), is_it))
      unknown.push_back(quote(name) + did_you_mean(name, pass_names()));
  }
  if (!unknown.empty())
    result.notes.push_back("The switch file names passes that are not modelled: " +
                           join(unknown, ", "));
  return result;
}

void check_config(const Config& config) {
  read_parameters(config);
  switches_of(config);
}

}  // namespace

const Machine& machine() {
  static const Machine cube{
      "cube",
      declared_parameters(),
      {"clock", "cores", "l1.size", "l0a.size+l0b.size", "l0c.size", "ub.size", "vector.lanes",
       "l2.size", "l2.read_width+l2.write_width+ub.width+l2.shared_width", "ddr.bandwidth"},
      check_config,
      run};
  return cube;
}

}  // namespace npusim::cube
