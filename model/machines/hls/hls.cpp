#include "machines/hls/hls.hpp"

#include "base/text.hpp"
#include "machines/hls/compiler/compile.hpp"
#include "machines/hls/compiler/layers.hpp"
#include "machines/hls/hardware/measurements.hpp"
#include "machines/reporting.hpp"
#include "passes/patterns.hpp"

namespace npusim::hls {
namespace {

/// Reports support a figure only in these cases.
std::optional<int64_t> dsps_of(const Layer& layer) {
  if (layer.kind == Layer::Kind::softmax) return std::nullopt;
  if (layer.n_in == 0 || layer.bits <= 8) return 0;
  const bool known = layer.bits == 16 && layer.strategy == Strategy::resource && layer.reuse > 1 &&
                     layer.kind != Layer::Kind::pointwise;
  return known ? std::optional(layer.multipliers()) : std::nullopt;
}

Table empty_layer_table() {
  return {"layers",
          {{"name", "Layer"},
           {"operators", "", Style::hidden},
           {"type", "Type"},
           {"macs", "", Style::hidden},
           {"cycles", "", Style::hidden},
           {"bound", "", Style::hidden},
           {"strategy", "Strategy"},
           {"reuse_factor", "RF", Style::count},
           {"parallelization_factor", "PF", Style::count},
           {"ii", "II", Style::count},
           {"latency", "Latency", Style::count},
           {"multipliers", "Multipliers", Style::count},
           {"dsps", "DSPs", Style::count}},
          {}};
}

/// What the jobs of a workload add up to.
struct Totals {
  Timing network;
  Cycles filling;
  Cycles streaming;
  Cycles draining;
  std::pair<Cycles, std::string> slowest;
  int64_t multipliers = 0;
  std::vector<NodeId> absorbed;
  std::vector<std::string> widths;
};

void add_job(Result& result, Totals& totals, const Workload& workload, const Job& job,
             const Settings& settings) {
  const Design design = compile(job.workload.graph, settings);
  const Measurements measured = simulate(settings.model, design, job.workload.batch());
  for (size_t i = 0; i < design.layers.size(); ++i) {
    const Layer& layer = design.layers[i];
    const Timing& timing = measured.layers[i];
    const std::vector<NodeId> nodes = job.in_source(layer.nodes);
    const auto if_it_multiplies = [&](Value value) {
      return layer.n_in > 0 ? std::move(value) : Value();
    };
    const std::optional<int64_t> dsps = dsps_of(layer);
    result.layers.rows.push_back(
        {layer.name, names_of(workload.graph, nodes), layer.type, macs_of(workload, nodes),
         timing.ii.count(),
         std::string(layer.n_in > 0 && layer.reuse > 1 ? "reuse"
                     : layer.words_in > 1              ? "pixels"
                                                       : "pipeline"),
         if_it_multiplies(
             std::string(layer.strategy == Strategy::resource ? "Resource" : "Latency")),
         if_it_multiplies(layer.reuse), if_it_multiplies(layer.parallel), timing.ii.count(),
         timing.latency.count(), layer.multipliers(), dsps ? Value(*dsps) : Value()});
    totals.multipliers = checked_add(totals.multipliers, layer.multipliers());
    append_once(totals.widths, fmt::format("{}-bit", layer.bits));
  }
  totals.network = {totals.network.ii + measured.network.ii,
                    totals.network.latency + measured.network.latency};
  totals.filling += measured.filling;
  totals.streaming += measured.streaming;
  totals.draining += measured.draining;
  totals.slowest = std::max(
      totals.slowest, {measured.layers[measured.slowest].ii, design.layers[measured.slowest].name});
  append(totals.absorbed, job.in_source(design.absorbed));
  for (const std::string& warning : design.warnings) append_once(result.warnings, warning);
}

void warn_of_unused_names(Result& result, const Graph& graph, const Settings& settings) {
  std::vector<std::string> unused;
  for (const Section& section : settings.names) {
    const bool matters = section.reuse || section.parallel || section.strategy;
    if (matters &&
        !any_of(graph.nodes(), [&](const Node& node) { return names_layer(section, node.name); }))
      unused.push_back(quote(section.name));
  }
  if (!unused.empty())
    result.warnings.push_back(
        fmt::format("no layer is named {}, so those settings do nothing", join(unused, " or ")));
}

Result run(const Config& config, const Workload& workload) {
  const Settings settings = read_settings(config);
  const Parameters& model = settings.model;
  Result result;
  result.layers = empty_layer_table();
  result.always_with_layers = true;
  result.warnings = settings.warnings;
  Totals totals;
  for (const Job& job : jobs_of(workload)) add_job(result, totals, workload, job, settings);
  warn_of_unused_names(result, workload.graph, settings);

  result.machine.clock = model.clock;
  result.machine.peak_macs_per_cycle = std::max<int64_t>(totals.multipliers, 1);
  result.machine.description =
      fmt::format("a stage for each layer, {}, {} rules, {}",
                  model.io_type == IoType::io_stream ? "io_stream" : "io_parallel",
                  config.text("hls.rules"), to_text(model.clock));
  result.workload.precision = join(totals.widths, " + ") + " fixed point";
  result.breakdown = {
      {"filling", totals.filling}, {"streaming", totals.streaming}, {"draining", totals.draining}};
  result.cycles = totals.filling + totals.streaming + totals.draining;
  result.units = {{"slowest_layer", totals.streaming}};
  result.fps = model.clock.real() / totals.network.ii.real();
  const auto count_in = [&](Bytes& traffic, TensorId id) {
    traffic += Bytes(ceil_div(workload.graph.elements(id) * model.bits, 8)) * workload.copies;
  };
  for (const TensorId input : workload.graph.inputs()) count_in(result.ext_read, input);
  for (const GraphOutput& output : workload.graph.outputs())
    count_in(result.ext_write, output.tensor);
  result.figures = {{{"ii", "II", Style::count}, totals.network.ii.count()},
                    datum("inference_cycles", totals.network.latency.count()),
                    {{"slowest_layer.name", "Slowest layer", Style::text}, totals.slowest.second},
                    datum("slowest_layer.ii", totals.slowest.first.count()),
                    {{"multipliers", "Multipliers", Style::count}, totals.multipliers},
                    datum("absorbed", names_of(workload.graph, totals.absorbed))};
  result.notes = {
      "DSPs are given only for 16-bit Resource layers with RF above 1, and for 8 bits or fewer, "
      "which take none."};
  if (!totals.absorbed.empty())
    result.notes.push_back("Absorbed into wiring: " + tally(workload.graph, totals.absorbed) + ".");
  return result;
}

/// The rules know no operator that is fine in one place and refused in another, but for those that
/// spell out an activation together.
std::string refusal_within(const Graph& graph, const Patterns& patterns, const Node& node) {
  const Pattern* pattern = patterns.containing(graph.id_of(node));
  const bool in_activation = pattern != nullptr && (pattern->kind == Pattern::Kind::silu ||
                                                    pattern->kind == Pattern::Kind::gelu);
  return in_activation ? "" : refusal_of(graph, node);
}

CheckReport check(const Config& config, const Workload& workload) {
  const Graph& graph = workload.graph;
  const Patterns patterns(graph);
  CheckReport report;
  for (const Node& node : graph.nodes())
    report.operators.push_back({node.name, std::string(node.op->name),
                                node.is(Family::reshape) ? Verdict::absorbed : Verdict::native,
                                ""});
  try {
    const Design design = compile(graph, read_settings(config));
    report.hardware_layers = count_of(design.layers);
    for (const NodeId id : design.absorbed) report.operators[id].verdict = Verdict::absorbed;
    for (const Layer& layer : design.layers) {
      for (size_t i = 1; i < layer.nodes.size(); ++i)
        report.operators[layer.nodes[i]].verdict = Verdict::absorbed;
    }
    for (const std::string& warning : design.warnings) {
      const bool too_large = has_part(warning, "can partition");
      report.findings.push_back(
          {too_large ? "partition-limit" : "setting-corrected", Severity::warning,
           first_quoted(warning), warning + '.',
           too_large ? "Use IOType: io_stream." : "Change that setting in the hls4ml config."});
    }
  } catch (const CannotRun& refusal) {
    for (const Node& node : graph.nodes()) {
      OperatorVerdict& op = report.operators[graph.id_of(node)];
      op.reason = refusal_within(graph, patterns, node);
      if (op.reason.empty()) continue;
      op.verdict = Verdict::host_only;
      report.findings.push_back({"operator-refused", Severity::error, op.name,
                                 fmt::format("{} is not modelled: {}.", op.type, op.reason),
                                 "Cut it off with --end-nodes. hls4ml itself may have it."});
    }
    if (report.findings.empty()) report.findings.push_back(cannot_run(refusal));
  }
  return report;
}

}  // namespace

const Machine& machine() {
  static const Machine hls{"hls",
                           declared_parameters(),
                           {"clock", "hls.parallelization_factor", "hls.reuse_factor"},
                           [](const Config& config) { read_settings(config); },
                           run,
                           check,
                           nullptr,
                           false,
                           with_hls4ml_file};
  return hls;
}

}  // namespace npusim::hls
