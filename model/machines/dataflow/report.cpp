#include "machines/dataflow/report.hpp"

#include "base/errors.hpp"
#include "base/text.hpp"
#include "machines/dataflow/compiler/compile.hpp"
#include "machines/dataflow/timing.hpp"
#include "machines/reporting.hpp"

namespace npusim::dataflow {
namespace {

std::string mapping_of(const Layer& layer, const Split& split) {
  std::vector<std::string> cuts;
  for (const auto& [parts, axis] :
       {std::pair(split.by_features, "features"), std::pair(split.by_width, "width"),
        std::pair(split.by_input_features, "input features")}) {
    if (parts > 1) cuts.push_back(fmt::format("{} by {}", parts, axis));
  }
  return fmt::format(
      "{}{}{}{}", layer.kind,
      layer.precision == Precision::int8 ? "" : fmt::format(" in {}", name_of(layer.precision)),
      cuts.empty() ? "" : ", ", join(cuts, " x "));
}

std::string bound_of(const Split& split, const Parameters& chip) {
  const double compute = compute_cycles(split.piece, chip) / real(split.each.subclusters);
  const double port = port_cycles(split.piece, chip);
  return compute >= port ? "compute" : "port";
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

void add_context(Result& result, const Workload& workload, const Parameters& chip,
                 const Outcome& outcome, size_t index) {
  const Context& context = outcome.program.contexts[index];
  const ContextMeasurements& measured = outcome.measured.contexts[index];
  Table& contexts = result.tables[0];
  const int64_t number = count_of(contexts.rows) + 1;
  std::vector<std::string> names;
  int64_t macs = 0;
  for (size_t i = 0; i < context.splits.size(); ++i) {
    const Layer& layer = outcome.network.layers[context.first + static_cast<int64_t>(i)];
    const Split& split = context.splits[i];
    names.push_back(layer.name);
    macs += macs_of(workload, layer.nodes);
    result.layers.rows.push_back(
        {layer.name, names_of(workload.graph, layer.nodes), number, macs_of(workload, layer.nodes),
         ceil_to_int(measured.layer_busy[i]), bound_of(split, chip), split.pieces(),
         split.total().subclusters, layer.weights.count(), mapping_of(layer, split)});
  }
  const auto slowest = std::max_element(measured.layer_busy.begin(), measured.layer_busy.end());
  const double setup = chip.frame_setup * chip.clock.real();
  const auto [busy, bottleneck] = std::max(
      {std::pair(*slowest + setup, names[slowest - measured.layer_busy.begin()] +
                                       (setup > *slowest ? ", in its frame set-up" : "")),
       std::pair(link_cycles(measured.streamed_in, chip), std::string("link, from the host")),
       std::pair(link_cycles(measured.streamed_out, chip), std::string("link, to the host"))});
  const Resources all = resources_of(chip);
  const Resources& used = context.used;
  const Bytes loaded = outcome.program.contexts.size() > 1
                           ? load_size(context.weights, used.controllers, chip)
                           : Bytes();
  result.phases.push_back(
      {fmt::format("context {}", number), measured.cycles, macs,
       loaded + (measured.streamed_in + measured.streamed_out) * outcome.network.frames,
       chip.memory_unit * used.memory});
  contexts.rows.push_back({number, names, count_of(names), ratio(used.controllers, all.controllers),
                           ratio(used.subclusters, all.subclusters), ratio(used.memory, all.memory),
                           used.controllers, used.subclusters, used.memory, context.weights.count(),
                           measured.cycles.count(), 1e3 * seconds(measured.cycles, chip.clock),
                           1e3 * busy / chip.clock.real(), bottleneck});
}

std::string description_of(const Parameters& chip) {
  const Resources all = resources_of(chip);
  return fmt::format(
      "{} with {} controllers, {} subclusters and {}, {}; PCIe Gen{} x{} ({} GB/s each way)",
      counted(chip.clusters, "cluster"), all.controllers, all.subclusters,
      to_text(chip.memory_unit * all.memory), to_text(chip.clock), chip.generation, chip.lanes,
      to_text(chip.data_rate() / 1e9, Style::number));
}

/// Says how near the network is to fitting in one context. Of several jobs, the tightest speaks.
void add_fit(Result& result, const Parameters& chip, const std::vector<Outcome>& outcomes) {
  const auto need_of = [&](const Outcome& outcome) {
    return scarcest(outcome.program.least, resources_of(chip));
  };
  const Outcome& tightest = *std::max_element(
      outcomes.begin(), outcomes.end(),
      [&](const Outcome& a, const Outcome& b) { return need_of(a).share() < need_of(b).share(); });
  const Scarcest need = need_of(tightest);
  const bool is_cut = tightest.program.contexts.size() > 1;
  std::string cause;
  if (is_cut)
    cause = need.share() > 1    ? need.name
            : chip.contexts > 1 ? "compiler.contexts"
                                : "packing into clusters";
  const std::string margin = fmt::format(
      "one context takes at least {} of {} {}, {} {}", with_commas(need.needed),
      with_commas(need.available), need.name, to_text(std::abs(1 - need.share()), Style::percent),
      need.share() > 1 ? "too many" : "to spare");
  append(result.figures,
         {{{"allocation.contexts", "Contexts", Style::count}, count_of(result.tables[0].rows)},
          {{"allocation.summary", is_cut ? "Cut by" : "Margin", Style::text},
           is_cut ? cause + ": " + margin : margin},
          datum("allocation.cut_by", is_cut ? Value(cause) : Value()),
          datum("allocation.scarcest", std::string(need.name)),
          datum("allocation.margin", 1 - need.share())});
}

void add_host(Result& result, const Workload& workload, const std::vector<NodeId>& on_host) {
  std::vector<std::string> names = names_of(workload.graph, on_host);
  for (const UnreadOperator& op : workload.unread) names.push_back(op.name);
  result.figures.push_back(datum("host", names));
  if (names.empty()) return;
  result.scope = "chip only";
  result.host_macs = macs_of(workload, on_host);
  result.layers.rows.push_back({std::string("(host)"),
                                names,
                                {},
                                result.host_macs,
                                int64_t{0},
                                std::string("host"),
                                {},
                                {},
                                {},
                                std::string("not timed")});
  if (!on_host.empty())
    result.notes.push_back(fmt::format("Left to the host, and not timed: {}. The first is {}.",
                                       tally(workload.graph, on_host), quote(names[0])));
  if (!workload.unread.empty())
    result.notes.push_back(
        fmt::format("Left to the host, and neither timed nor counted in the MACs: {} with no "
                    "static shape. The first is {} ({}).",
                    counted(count_of(workload.unread), "operator"), quote(workload.unread[0].name),
                    workload.unread[0].type));
}

}  // namespace

Result report(const Workload& workload, const Parameters& chip,
              const std::vector<Outcome>& outcomes) {
  Result result;
  result.machine.clock = chip.clock;
  result.machine.peak_macs_per_cycle = chip.peak_macs();
  result.machine.description = description_of(chip);
  result.machine.external_rate = 2 * chip.data_rate();
  result.machine.memory_name = "Cluster memory";
  result.machine.memory = chip.memory_unit * resources_of(chip).memory;
  result.phase_name = "Contexts";
  result.layers = empty_layer_table();
  result.tables = {empty_context_table()};
  for (const std::string_view name : kCategoryNames) result.breakdown.emplace_back(name, Cycles());
  result.units = {{"slowest_layers", {}}, {"link_read", {}}, {"link_write", {}}};
  double cycles_per_frame = 0;
  std::vector<NodeId> absorbed;
  std::vector<NodeId> on_host;
  std::vector<std::string_view> precisions;
  for (const Outcome& outcome : outcomes) {
    const Measurements& measured = outcome.measured;
    for (size_t i = 0; i < measured.contexts.size(); ++i)
      add_context(result, workload, chip, outcome, i);
    for (size_t i = 0; i < measured.breakdown.size(); ++i) {
      result.breakdown[i].second += measured.breakdown[i];
      result.cycles += measured.breakdown[i];
    }
    result.units[0].second += measured.breakdown[static_cast<size_t>(Category::streaming)];
    result.units[1].second += measured.link_read_busy;
    result.units[2].second += measured.link_write_busy;
    result.ext_read += measured.link_read;
    result.ext_write += measured.link_written;
    cycles_per_frame += outcome.cycles_per_frame;
    append(absorbed, outcome.network.absorbed);
    append(on_host, outcome.network.on_host);
    for (const Layer& layer : outcome.network.layers)
      precisions.push_back(name_of(layer.precision));
  }
  result.fps = chip.clock.real() / cycles_per_frame;
  result.workload.precision = most_frequent_first(precisions);
  add_fit(result, chip, outcomes);
  result.figures.push_back(datum("absorbed", names_of(workload.graph, absorbed)));
  add_host(result, workload, on_host);
  if (!absorbed.empty())
    result.notes.push_back("Absorbed into their neighbours: " + tally(workload.graph, absorbed) +
                           ".");
  return result;
}

}  // namespace npusim::dataflow
