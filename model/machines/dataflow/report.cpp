#include "machines/dataflow/report.hpp"

#include "core/errors.hpp"
#include "io/text.hpp"
#include "machines/dataflow/compiler/compile.hpp"
#include "machines/dataflow/host_report.hpp"
#include "machines/dataflow/timing.hpp"
#include "machines/reporting.hpp"

namespace npusim::dataflow {
namespace {

using Run = JobRun<CompiledJob>;

std::string mapping_of(const Network& network, const Context& context, int64_t index) {
  const Layer& layer = network.layers[index];
  const Split& split = context.splits[index - context.first];
  std::vector<std::string> cuts;
  for (const auto& [parts, axis] :
       {std::pair(split.by_features, "features"), std::pair(split.by_width, "width"),
        std::pair(split.by_input_features, "input features")}) {
    if (parts > 1) cuts.push_back(fmt::format("{} by {}", parts, axis));
  }
  const bool has_portal =
      any_of(context.portals, [&](const Portal& portal) { return portal.layer == index; });
  return fmt::format(
      "{}{}{}{}{}{}", layer.kind,
      layer.precision == Precision::int8 ? "" : fmt::format(" in {}", name_of(layer.precision)),
      cuts.empty() ? "" : ", ", join(cuts, " x "),
      contains(context.merged, index) ? ", merged with the layer that it reads" : "",
      has_portal ? ", with a skip through the host" : "");
}

std::string bound_of(const Split& split, const Parameters& chip) {
  const double compute = compute_cycles(split.piece, chip) / real(split.each.subclusters);
  const double port = port_cycles(split.piece, chip);
  return compute >= port ? "compute" : "port";
}

std::string busier_way(Bytes in, Bytes out, const Parameters& chip) {
  constexpr double notable = 1.1;
  if (link_cycles(in, out, chip) > notable * read_cycles(std::max(in, out), chip))
    return "link, both ways";
  return in >= out ? "link, from the host" : "link, to the host";
}

Table empty_layer_table() {
  return {"layers",
          {{"name", "Layer", Style::text},
           {"operators", "", Style::hidden},
           {"context", "Context", Style::count},
           {"macs", "MACs", Style::count},
           {"cycles", "Cycles a frame", Style::count},
           {"bound", "Bound", Style::text},
           {"pieces", "Pieces", Style::count},
           {"subclusters", "Subclusters", Style::count},
           {"weight_bytes", "Weights", Style::bytes},
           {"mapping", "Mapping", Style::text}},
          {}};
}

Table empty_context_table() {
  return {"contexts",
          {{"index", "Context", Style::count},
           {"layers", "", Style::hidden},
           {"layer_count", "Layers", Style::count},
           {"controller_utilization", "Control", Style::percent},
           {"subcluster_utilization", "Compute", Style::percent},
           {"memory_utilization", "Memory", Style::percent},
           {"controllers", "", Style::hidden},
           {"subclusters", "", Style::hidden},
           {"memory_units", "", Style::hidden},
           {"weight_bytes", "", Style::hidden},
           {"cycles", "", Style::hidden},
           {"latency_ms", "ms", Style::number},
           {"frame_ms", "ms a frame", Style::number},
           {"bottleneck", "Bottleneck", Style::text}},
          {}};
}

void add_context(Result& result, const Workload& workload, const Parameters& chip, const Run& run,
                 size_t index) {
  const Network& network = run.program.network;
  const Program& program = run.program.program;
  const Context& context = program.contexts[index];
  const std::string module = fmt::format("chip.context{}.", index);
  const Bytes streamed_in = run.statistics.bytes(module + "frame_in_bytes");
  const Bytes streamed_out = run.statistics.bytes(module + "frame_out_bytes");
  const Cycles cycles = run.statistics.cycles("chip.context_cycles", index);
  Table& contexts = result.tables[0];
  const int64_t number = count_of(contexts.rows) + 1;
  std::vector<std::string> names;
  std::vector<double> layer_busy;
  int64_t macs = 0;
  for (int64_t i = context.first; i < context.end; ++i) {
    const Layer& layer = network.layers[i];
    const Split& split = context.splits[i - context.first];
    names.push_back(layer.name);
    layer_busy.push_back(run.statistics.number(fmt::format("{}layer{}.busy", module, i)) /
                         real(network.frames));
    macs += macs_of(workload, layer.nodes);
    result.layers.add_row({{"name", layer.name},
                           {"operators", names_of(workload.graph, layer.nodes)},
                           {"context", number},
                           {"macs", macs_of(workload, layer.nodes)},
                           {"cycles", ceil_to_int(layer_busy.back())},
                           {"bound", bound_of(split, chip)},
                           {"pieces", split.pieces()},
                           {"subclusters", split.total().subclusters},
                           {"weight_bytes", layer.weights.count()},
                           {"mapping", mapping_of(network, context, i)}});
    ++result.hardware_layers;
  }
  const auto slowest = std::max_element(layer_busy.begin(), layer_busy.end());
  const double setup = chip.frame_setup * chip.clock.real();
  const auto [busy, bottleneck] =
      std::max({std::pair(*slowest + setup, names[slowest - layer_busy.begin()] +
                                                (setup > *slowest ? ", in its frame set-up" : "")),
                std::pair(link_cycles(streamed_in, streamed_out, chip),
                          busier_way(streamed_in, streamed_out, chip))});
  const Resources all = resources_of(chip);
  const Resources& used = context.used;
  const auto with_weights_of = [&](const Context& loaded) {
    const Bytes streamed = (streamed_in + streamed_out) * network.frames;
    if (program.contexts.size() == 1) return streamed;
    return streamed + load_size(loaded.weights, loaded.used.controllers, chip);
  };
  // A context's time includes the loading of the next. In a sole context frames overlap, and the
  // charts are of the steady rate, as the FPS and the link's load are.
  const Cycles period = program.contexts.size() == 1
                            ? Cycles(ceil_to_int(cycles_per_frame(run.program, run.statistics) *
                                                 real(network.frames)))
                            : cycles;
  result.phases.push_back({fmt::format("context {}", number),
                           period,
                           macs,
                           with_weights_of(context),
                           chip.memory_unit * used.memory,
                           {},
                           with_weights_of(program.contexts[(index + 1) % program.contexts.size()]),
                           streamed_out * network.frames});
  contexts.add_row({{"index", number},
                    {"layers", names},
                    {"layer_count", count_of(names)},
                    {"controller_utilization", ratio(used.controllers, all.controllers)},
                    {"subcluster_utilization", ratio(used.subclusters, all.subclusters)},
                    {"memory_utilization", ratio(used.memory, all.memory)},
                    {"controllers", used.controllers},
                    {"subclusters", used.subclusters},
                    {"memory_units", used.memory},
                    {"weight_bytes", context.weights.count()},
                    {"cycles", cycles.count()},
                    {"latency_ms", 1e3 * seconds(cycles, chip.clock)},
                    {"frame_ms", 1e3 * busy / chip.clock.real()},
                    {"bottleneck", bottleneck}});
}

std::string description_of(const Parameters& chip) {
  const Resources all = resources_of(chip);
  return fmt::format(
      "{} with {} controllers, {} subclusters and {}, {}; PCIe Gen{} x{} ({} GB/s each way)",
      counted(chip.clusters, "cluster"), all.controllers, all.subclusters,
      to_text(chip.memory_unit * all.memory), to_text(chip.clock), chip.generation, chip.lanes,
      to_text(chip.data_rate() / 1e9, Style::number));
}

/// Says how near the network is to fitting in one context. Of several jobs, it reports the one that
/// is closest to needing another context.
void add_fit(Result& result, const Parameters& chip, const std::vector<Run>& runs) {
  const auto need_of = [&](const Run& run) {
    return scarcest(run.program.program.least, run.program.program.room);
  };
  const Run& tightest = *std::max_element(
      runs.begin(), runs.end(),
      [&](const Run& a, const Run& b) { return need_of(a).share() < need_of(b).share(); });
  const Scarcest need = need_of(tightest);
  const bool is_cut = tightest.program.program.contexts.size() > 1;
  std::string cause;
  if (is_cut)
    cause = need.share() > 1    ? need.name
            : chip.contexts > 1 ? "compiler.contexts"
                                : "speed, or packing into clusters";
  const std::string margin = fmt::format(
      "one context takes at least {} {} and may have {}, {} {}", with_commas(need.needed),
      need.name, with_commas(need.available), to_text(std::abs(1 - need.share()), Style::percent),
      need.share() > 1 ? "too many" : "to spare");
  append(result.figures,
         {{{"allocation.contexts", "Contexts", Style::count}, count_of(result.tables[0].rows)},
          {{"allocation.summary", is_cut ? "Cut by" : "Margin", Style::text},
           is_cut ? cause + ": " + margin : margin},
          datum("allocation.cut_by", is_cut ? Value(cause) : Value()),
          datum("allocation.scarcest", std::string(need.name)),
          datum("allocation.margin", 1 - need.share())});
}

/// Totals over all contexts, as the vendor's allocation scripts show them.
void add_allocation(Result& result, const std::vector<Run>& runs) {
  Resources used;
  int64_t channels = 0;
  int64_t merges = 0;
  int64_t portals = 0;
  for (const Run& run : runs) {
    for (const Context& context : run.program.program.contexts) {
      used += context.used;
      channels += count_of(context.loads) + count_of(context.stores) + count_of(context.portals);
      merges += count_of(context.merged);
      portals += count_of(context.portals);
    }
  }
  append(
      result.figures,
      {datum("allocation.pieces", used.controllers - channels + merges),
       datum("allocation.subclusters", used.subclusters),
       {{"allocation.merges", "Merged pairs", merges > 0 ? Style::count : Style::hidden}, merges},
       {{"allocation.portals", "Skips via host", portals > 0 ? Style::count : Style::hidden},
        portals}});
}

void add_doubts(Result& result, const Parameters& chip, const std::vector<Run>& runs) {
  // The kinds of layer in the networks of reports/hailo_zoo*.csv.
  const auto fitted = split(
      "add batchnormalization concat conv DECONV dense depthtospace depthwise gather matmul mul "
      "norm pool reduce resize slice softmax spacetodepth split sub",
      ' ');
  doubt_unfitted_work(result, [&](size_t row) {
    const std::string mapping = to_text(result.layers.at(row, "mapping"), Style::text);
    const std::string kind = mapping.substr(0, mapping.find_first_of(" ,"));
    return contains(fitted, kind) ? "" : kind;
  });
  Bytes widest;
  for (const Run& run : runs) {
    for (const Stream& stream : run.program.network.streams) {
      if (stream.rows > 1) widest = std::max(widest, stream.row_bytes());
    }
  }
  // From a quarter of the limit up, a row no longer fits one memory unit of the real chip.
  const double width = std::min(widest.real() / chip.row_limit.real(), 1.0);
  result.doubts.add(std::max(width - 0.25, 0.0), "rows of up to " + to_text(widest));
}

/// Of the busier direction, at the reported FPS.
void add_link_load(Result& result, const Workload& workload) {
  const Cycles busy = std::max(result.statistics.cycles("memory.read_busy"),
                               result.statistics.cycles("memory.write_busy"));
  result.figures.push_back(
      {{"link_load", "Link's load", Style::percent},
       seconds(busy, result.machine.clock) * result.fps / real(workload.batch())});
}

void note_untested(Result& result, const Graph& graph, const std::vector<NodeId>& untested) {
  if (untested.empty()) return;
  result.notes.push_back(fmt::format(
      "Timed on the chip at an assumed cost, though no source shows that they compile: {}.",
      tally(graph, untested)));
}

}  // namespace

double cycles_per_frame(const CompiledJob& compiled, const Statistics& statistics) {
  return compiled.program.contexts.size() == 1
             ? statistics.number(fmt::format("{}chip.frame_interval", kSteady))
             : statistics.number("cycles") / real(compiled.network.frames);
}

Result report(const Workload& workload, const Parameters& chip, const std::vector<Run>& runs) {
  Result result = summed(runs);
  result.machine.clock = chip.clock;
  result.machine.peak_macs_per_cycle = chip.peak_macs();
  result.machine.description = description_of(chip);
  result.machine.external_rate = result.machine.external_write_rate = chip.data_rate();
  result.machine.external_name = "the link";
  result.machine.memory_name = "Cluster memory";
  result.machine.memory = chip.memory_unit * resources_of(chip).memory;
  result.phase_name = "Contexts";
  result.layers = empty_layer_table();
  result.tables = {empty_context_table()};
  result.units = {{"slowest_layers", result.statistics.cycles("breakdown.streaming")},
                  {"link_read", result.statistics.cycles("memory.read_busy")},
                  {"link_write", result.statistics.cycles("memory.write_busy")}};
  add_external_traffic(result);
  double frame_cycles = 0;
  std::vector<NodeId> absorbed;
  std::vector<NodeId> on_host;
  std::vector<NodeId> untested;
  std::vector<std::string_view> precisions;
  for (const Run& run : runs) {
    const auto& [network, program] = run.program;
    for (size_t i = 0; i < program.contexts.size(); ++i)
      add_context(result, workload, chip, run, i);
    frame_cycles += cycles_per_frame(run.program, run.statistics);
    append(absorbed, network.absorbed);
    append(on_host, network.on_host);
    append(untested, network.untested);
    for (const Layer& layer : network.layers) precisions.push_back(name_of(layer.precision));
  }
  result.fps = chip.clock.real() / frame_cycles;
  result.overlaps_batches = true;
  result.workload.precision = most_frequent_first(precisions);
  result.workload.weight_formats =
      weight_formats_of(workload.graph, Precision::int8, /*has_floats=*/false);
  add_link_load(result, workload);
  add_fit(result, chip, runs);
  add_allocation(result, runs);
  add_doubts(result, chip, runs);
  add_host(result, workload, on_host);
  note_untested(result, workload.graph, untested);
  add_absorbed(result, workload.graph, absorbed);
  return result;
}

}  // namespace npusim::dataflow
