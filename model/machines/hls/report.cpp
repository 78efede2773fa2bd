#include "machines/hls/report.hpp"

#include <algorithm>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "machines/hls/compiler/layer_names.hpp"
#include "machines/hls/compiler/layout.hpp"
#include "machines/hls/hardware/simulate.hpp"
#include "machines/reporting.hpp"

namespace npusim::hls {
namespace {

using Run = JobRun<Design>;

/// The layer's DSP count, or nothing where no synthesis report supports a figure.
std::optional<int64_t> dsps_of(const Layer& layer) {
  if (layer.kind == Layer::Kind::softmax) return std::nullopt;
  if (layer.is_float) return std::nullopt;
  const auto [narrower, wider] = std::minmax(layer.bits, layer.input_bits);
  // A product with one bit only chooses a sign.
  if (layer.n_in == 0 || wider <= 8 || narrower == 1) return 0;
  const bool known = narrower == 16 && wider == 16 && layer.strategy == Strategy::resource &&
                     layer.reuse > 1 && layer.kind != Layer::Kind::pointwise &&
                     !layer.timing_is_assumed;
  return known ? std::optional(layer.multipliers()) : std::nullopt;
}

bool has_quantizers(const Graph& graph) {
  return any_of(graph.nodes(), [](const Node& node) {
    return node.bits.input + node.bits.weight + node.bits.output > 0;
  });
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
           {"dsps", "DSPs", Style::count},
           {"timing", "", Style::hidden}},
          {}};
}

/// Input and output widths are shown only where a quantizer fixes them.
std::vector<Cell> width_cells(const Layer& layer) {
  std::vector<Cell> cells;
  if (layer.quantized.input > 0) cells.push_back({"input_bits", layer.quantized.input});
  if (layer.n_in > 0) cells.push_back({"weight_bits", layer.bits});
  if (layer.quantized.output > 0) cells.push_back({"output_bits", layer.quantized.output});
  return cells;
}

void add_layer(Result& result, const Workload& workload, const Run& run, size_t index,
               bool with_widths) {
  const Layer& layer = run.program.layers[index];
  const std::vector<NodeId> nodes = run.job.in_source(layer.nodes);
  const int64_t ii = run.statistics.cycles(alone(index) + "chip.ii").count();
  const bool multiplies = layer.n_in > 0;
  std::vector<Cell> cells{
      {"name", layer.name},
      {"operators", names_of(workload.graph, nodes)},
      {"type", layer.type},
      {"macs", macs_of(workload, nodes)},
      {"cycles", ii},
      {"bound",
       multiplies && layer.reuse > 1 ? "reuse" : (layer.words_in > 1 ? "pixels" : "pipeline")},
      {"ii", ii},
      {"latency", run.statistics.cycles(alone(index) + "chip.latency").count()},
      {"multipliers", layer.multipliers()},
      {"timing", layer.timing_is_assumed ? "assumed" : "derived"}};
  if (multiplies) {
    append(cells, {{"strategy", layer.strategy == Strategy::resource ? "Resource" : "Latency"},
                   {"reuse_factor", layer.reuse},
                   {"parallelization_factor", layer.parallel}});
  }
  if (with_widths) append(cells, width_cells(layer));
  if (const std::optional<int64_t> dsps = dsps_of(layer)) cells.push_back({"dsps", *dsps});
  result.layers.add_row(std::move(cells));
  ++result.hardware_layers;
}

/// The layers' number formats as text, as in "16-bit + 8-bit fixed point".
std::string precision_text(const std::vector<Run>& runs) {
  std::vector<std::string> kinds;
  for (const bool is_float : {false, true}) {
    std::vector<std::string> widths;
    for (const Run& run : runs) {
      for (const Layer& layer : run.program.layers) {
        if (layer.is_float == is_float) append_once(widths, fmt::format("{}-bit", layer.bits));
      }
    }
    if (!widths.empty())
      kinds.push_back(join(widths, " + ") + (is_float ? " floating point" : " fixed point"));
  }
  return join(kinds, " + ");
}

void note_assumed_timing(Result& result, const std::vector<Run>& runs) {
  std::vector<std::string> types;
  for (const Run& run : runs) {
    for (const Layer& layer : run.program.layers) {
      if (layer.timing_is_assumed) append_once(types, layer.type);
    }
  }
  if (!types.empty())
    result.notes.push_back(fmt::format(
        "The timing of these layers is assumed, since no synthesis report has them: {}.",
        join(types, ", ")));
}

/// The design has no memory behind it, so its traffic is its inputs and outputs.
void add_traffic(Result& result, const Workload& workload, const Parameters& model) {
  const auto count_in = [&](Bytes& traffic, TensorId id) {
    const Node* producer = workload.graph.producer(id);
    const bool is_quantized = producer != nullptr && producer->bits.output > 0;
    const int64_t bits = is_quantized ? producer->bits.output : model.bits;
    traffic += Bytes(ceil_div(workload.graph.elements(id) * bits, 8)) * workload.copies;
  };
  for (const TensorId input : workload.graph.inputs()) count_in(result.ext_read, input);
  for (const GraphOutput& output : workload.graph.outputs())
    count_in(result.ext_write, output.tensor);
}

}  // namespace

Result report(const Workload& workload, const Settings& settings, const std::vector<Run>& runs) {
  const Parameters& model = settings.model;
  Result result = summed(runs);
  result.layers = empty_layer_table();
  const bool with_widths = has_quantizers(workload.graph);
  if (with_widths) {
    append(result.layers.columns, {{"input_bits", "In bits", Style::count},
                                   {"weight_bits", "Weight bits", Style::count},
                                   {"output_bits", "Out bits", Style::count}});
  }
  result.always_with_layers = true;
  result.warnings = settings.warnings;
  std::pair<Cycles, std::string> slowest;
  int64_t multipliers = 0;
  std::vector<NodeId> absorbed;
  for (const Run& run : runs) {
    const Design& design = run.program;
    for (size_t i = 0; i < design.layers.size(); ++i) {
      add_layer(result, workload, run, i, with_widths);
      multipliers = checked_add(multipliers, design.layers[i].multipliers());
    }
    const size_t layer = slowest_layer(design, run.statistics);
    slowest = std::max(
        slowest, {run.statistics.cycles(alone(layer) + "chip.ii"), design.layers[layer].name});
    append(absorbed, run.job.in_source(design.absorbed));
    for (const Diagnostic& warning : design.warnings) append_once(result.warnings, warning);
  }
  append(result.warnings, LayerNames(settings.names).warnings(workload.graph));

  result.machine.clock = model.clock;
  result.machine.external_name = "the ports";
  result.machine.peak_macs_per_cycle = std::max<int64_t>(multipliers, 1);
  result.machine.description =
      fmt::format("a stage for each layer, {}, {} rules, {}",
                  model.io_type == IoType::io_stream ? "io_stream" : "io_parallel",
                  model.rules == Rules::pr600 ? "pr600" : "current", to_text(model.clock));
  result.workload.precision = precision_text(runs);
  // A frame is one inference, unless the user has said how many frames the input holds.
  const int64_t inferences = inferences_of(workload);
  const int64_t frames = workload.graph.stated_frames().value_or(inferences);
  result.workload.batch = checked_mul(workload.copies, frames);
  result.units = {{"slowest_layer", result.statistics.cycles("breakdown.streaming")}};
  const Cycles ii = result.statistics.cycles(fmt::format("{}chip.ii", kSteady));
  result.fps = model.clock.real() / ii.real() * ratio(frames, inferences);
  add_traffic(result, workload, model);
  result.figures = {{{"ii", "II", Style::count}, ii.count()},
                    datum("inference_cycles",
                          result.statistics.cycles(fmt::format("{}chip.latency", kSteady)).count()),
                    {{"slowest_layer.name", "Slowest layer", Style::text}, slowest.second},
                    datum("slowest_layer.ii", slowest.first.count()),
                    {{"multipliers", "Multipliers", Style::count}, multipliers}};
  result.notes = {
      "DSPs are given only for 16-bit Resource layers with RF above 1, and for 8 bits or fewer, "
      "which take none."};
  note_assumed_timing(result, runs);
  add_absorbed(result, workload.graph, absorbed);
  return result;
}

}  // namespace npusim::hls
