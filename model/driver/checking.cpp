#include "driver/checking.hpp"

#include <set>

#include "core/errors.hpp"
#include "driver/request.hpp"

namespace npusim {
namespace {

/// For a machine with no faults on record, a run shows all there is to say.
CheckReport check_by_running(const Config& config, const Workload& workload) {
  CheckReport report;
  std::set<std::string> absorbed;
  try {
    const Result result = run(config, workload);
    report.hardware_layers = result.hardware_layers;
    for (const Figure& figure : result.figures) {
      const auto* names = std::get_if<std::vector<std::string>>(&figure.value);
      if (figure.field.key == "absorbed" && names != nullptr)
        absorbed.insert(names->begin(), names->end());
    }
  } catch (const CannotRun& refusal) {
    report.findings.push_back(finding_of(refusal));
  }
  for (const Node& node : workload.graph.nodes()) {
    const bool free = absorbed.count(node.name) > 0;
    report.operators.push_back({node.name, std::string(node.op->name),
                                free ? Verdict::absorbed : Verdict::native,
                                free ? "it needs no work of its own" : ""});
  }
  return report;
}

std::vector<Cell> price_of(const std::string& stage, const Config& config,
                           const Workload& workload) {
  std::vector<Cell> cells{{"stage", stage}, {"operators", count_of(workload.graph.nodes())}};
  try {
    const Result result = run(config, workload);
    append(cells, {{"fps", result.fps}, {"scope", result.scope}});
    for (const Figure& figure : result.figures) {
      if (figure.field.key == "allocation.contexts") cells.push_back({"contexts", figure.value});
    }
  } catch (const CannotRun&) {
    cells.push_back({"scope", "cannot run"});
  }
  return cells;
}

}  // namespace

CheckReport check(const Config& config, const Workload& workload) {
  const Machine& machine = machine_of(config);
  CheckReport report = at_place(workload.name, [&] {
    if (machine.check != nullptr && !workload.has_blocks()) return machine.check(config, workload);
    return check_by_running(
        config, machine.decoder_facts != nullptr ? planned(config, workload) : workload);
  });
  report.machine = config.name;
  report.workload = workload.name;
  return report;
}

Rewritten rewrite(const Config& config, const Workload& workload, bool priced) {
  check_runs_blocks(config, workload);
  Rewritten after{config, workload, {}};
  Table steps{"rewrites",
              {{"operator", "Operator"},
               {"rule", "Rule"},
               {"applied", "", Style::hidden},
               {"outcome", "Workaround"}},
              {}};
  if (const Machine& machine = machine_of(config); machine.rewrite != nullptr) {
    Workarounds done =
        at_place(workload.name, [&] { return machine.rewrite(config, workload.graph); });
    after.config = with_overrides(config, done.overrides);
    after.workload.graph = std::move(done.graph);
    after.workload.hash = hash_of(after.workload);
    for (const Workarounds::Step& step : done.steps)
      steps.add_row({{"operator", step.operator_name},
                     {"rule", step.rule},
                     {"applied", step.refusal.empty()},
                     {"outcome", step.refusal.empty() ? "applied" : "refused: " + step.refusal}});
  }
  if (!priced) return after;
  Table cost{"rewrite_cost",
             {{"stage", "Rewrite"},
              {"operators", "Operators", Style::count},
              {"contexts", "Contexts", Style::count},
              {"fps", "FPS", Style::number},
              {"scope", ""}}};
  cost.add_row(price_of("before", config, workload));
  cost.add_row(price_of("after", after.config, after.workload));
  after.tables = {steps, cost};
  return after;
}

}  // namespace npusim
