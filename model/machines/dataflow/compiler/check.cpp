#include "machines/dataflow/compiler/check.hpp"

#include <map>

#include "core/errors.hpp"
#include "machines/dataflow/compiler/compile.hpp"
#include "machines/dataflow/compiler/faults.hpp"
#include "machines/dataflow/compiler/gate.hpp"
#include "machines/dataflow/compiler/lower.hpp"

namespace npusim::dataflow {
namespace {

/// Marks what the job's layers absorb, and makes sure that they find room.
void check_job(const Job& job, const Parameters& chip, CheckReport& report) {
  const Network network = lower_graph(job.workload, chip);
  report.hardware_layers += count_of(network.layers);
  for (const Layer& layer : network.layers) {
    for (size_t i = 1; i < layer.nodes.size(); ++i) {
      OperatorVerdict& op = report.operators[job.source_nodes[layer.nodes[i]]];
      if (op.verdict == Verdict::rewritable) continue;
      op.verdict = Verdict::absorbed;
      op.reason = "fused into " + layer.name;
    }
  }
  if (network.layers.empty()) return;
  EventBudget budget;
  spend_on_rows(budget, network, 1);
  compile(network, chip);
}

}  // namespace

CheckReport check(const Config& config, const Workload& workload) {
  const Parameters chip = read_parameters(config);
  const Graph& graph = workload.graph;
  const Gate gate(graph, Patterns(graph));
  CheckReport report;
  for (const Node& node : graph.nodes()) {
    const NodeId id = graph.id_of(node);
    OperatorVerdict op{node.name, std::string(node.op->name), Verdict::native, ""};
    if (!gate.refusal(id).empty()) {
      op.verdict = Verdict::host_only;
      op.reason = gate.refusal(id);
    } else if (gate.is_view(id)) {
      op.verdict = Verdict::absorbed;
      op.reason = "its readers take the stream as it is";
    } else if (gate.on_host(id)) {
      op.reason = "it would compile, but follows an operator that does not";
    } else {
      op.reason = gate.doubt(id);
    }
    report.operators.push_back(std::move(op));
  }
  for (const UnreadOperator& op : workload.unread)
    report.operators.push_back({op.name, op.type, Verdict::host_only,
                                op.follows_another ? "it follows an operator with no static shape"
                                                   : "it has no static shape"});
  const Workarounds tried = rewrite(config, graph);
  for (Fault& fault : faults_in(graph, chip)) {
    for (const Workarounds::Step& step : tried.steps) {
      if (step.refusal.empty() || step.operator_name != fault.finding.operator_name ||
          step.rule != fault.finding.rule)
        continue;
      fault.finding.rewritable = false;
      fault.finding.workaround += fmt::format(" --rewrite cannot: {}.", step.refusal);
    }
    if (fault.rewrite && fault.finding.rewritable)
      report.operators[fault.node].verdict = Verdict::rewritable;
    report.findings.push_back(std::move(fault.finding));
  }
  append(report.findings, unread_findings(workload));
  try {
    for (const Job& job : jobs_of(workload)) check_job(job, chip, report);
  } catch (const CannotRun& refusal) {
    report.findings.push_back(finding_of(refusal));
  }

  return report;
}

Workarounds rewrite(const Config& config, const Graph& graph) {
  Workarounds done;
  std::map<NodeId, Fault> by_node;
  // Where the rule on attention fires, the pin is off. If --set says so, it stays off.
  const bool may_pin = !config.setting("compiler.pin_matmul").is_overridden();
  for (Fault& fault : faults_in(graph, read_parameters(config))) {
    if (fault.rewrite) {
      by_node.emplace(fault.rewrite_at, std::move(fault));
    } else if (fault.finding.rewritable) {
      done.steps.push_back({fault.finding.operator_name, fault.finding.rule,
                            may_pin ? "" : "--set turns compiler.pin_matmul off"});
    }
  }
  if (may_pin && !done.steps.empty()) {
    done.overrides = {"compiler.pin_matmul=true"};
    if (!config.setting("compiler.pin_scope").is_overridden())
      done.overrides.emplace_back("compiler.pin_scope=attention");
  }
  done.graph = rewritten(
      graph,
      [&](const Node& node) {
        return by_node.count(graph.id_of(node)) > 0 ? by_node.at(graph.id_of(node)).rewrite
                                                    : nullptr;
      },
      [&](const Node& node, const std::string& refusal) {
        const Finding& finding = by_node.at(graph.id_of(node)).finding;
        done.steps.push_back({finding.operator_name, finding.rule, refusal});
      });
  return done;
}

}  // namespace npusim::dataflow
