#include "machines/hls/compiler/check.hpp"

#include "io/text.hpp"
#include "machines/hls/compiler/compile.hpp"
#include "machines/hls/compiler/layer_names.hpp"
#include "machines/hls/compiler/layers.hpp"

namespace npusim::hls {
namespace {

const char* remedy_for(const Diagnostic& warning) {
  if (warning.kind == kPartitionLimit) return "Use IOType: io_stream.";
  if (warning.kind == kBatchAxis) return "Export the model with a batch of 1 in dimension 0.";
  return "Change that setting in the hls4ml config.";
}

}  // namespace

CheckReport check(const Config& config, const Workload& workload) {
  const Graph& graph = workload.graph;
  const Settings settings = read_settings(config);
  CheckReport report;
  for (const Node& node : graph.nodes())
    report.operators.push_back({node.name, std::string(node.op->name),
                                node.is(Family::reshape) ? Verdict::absorbed : Verdict::native,
                                ""});
  try {
    const Design design = compile(workload, settings);
    report.hardware_layers = count_of(design.layers);
    for (const NodeId id : design.absorbed) report.operators[id].verdict = Verdict::absorbed;
    for (const Layer& layer : design.layers) {
      if (layer.timing_is_assumed)
        report.operators[layer.nodes[0]].reason = "its timing is assumed";
      for (size_t i = 1; i < layer.nodes.size(); ++i)
        report.operators[layer.nodes[i]].verdict = Verdict::absorbed;
    }
    std::vector<Diagnostic> warnings = settings.warnings;
    append(warnings, design.warnings);
    append(warnings, LayerNames(settings.names).warnings(graph));
    for (const Diagnostic& warning : warnings) {
      const std::string text = warning.text();
      report.findings.push_back({warning.kind, Severity::warning, warning.operator_name,
                                 ends_with(text, "?") ? text : text + '.', remedy_for(warning)});
    }
  } catch (const CannotRun& refusal) {
    for (const Node& node : graph.nodes()) {
      OperatorVerdict& op = report.operators[graph.id_of(node)];
      op.reason = refusal_of(graph, node, settings.model.io_type);
      if (op.reason.empty()) continue;
      op.verdict = Verdict::host_only;
      report.findings.push_back({"operator-refused", Severity::error, op.name,
                                 fmt::format("{} is not modelled: {}.", op.type, op.reason),
                                 "Cut it off with --end-nodes. hls4ml itself may have it."});
    }
    if (report.findings.empty()) report.findings.push_back(finding_of(refusal));
  }
  return report;
}

}  // namespace npusim::hls
