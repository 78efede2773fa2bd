#include "machines/npu/report/report.hpp"

#include <map>
#include "config/units.hpp"
#include "io/text.hpp"
#include "machines/dram_report.hpp"
#include "machines/npu/hardware/simulation.hpp"
#include "machines/npu/report/totals.hpp"
#include "machines/operator_accounts.hpp"
#include "machines/reporting.hpp"

namespace npusim::npu {
namespace {

/// A row of the layer table: one layer, or all of an independent kernel.
struct Row {
  std::vector<NodeId> nodes;
  CycleCounts cycles;
  Traffic traffic;
  std::vector<std::string> mappings;
};

std::string mapping_of(const Layer& layer, const std::vector<const Task*>& tasks) {
  if (layer.engine == Engine::fallback) return "falls back: " + layer.why_it_falls_back;
  if (layer.engine != Engine::array)
    return layer.engine == Engine::pooling ? "pooling" : "output stage";
  const ArrayWork& first = tasks[0]->array;
  std::vector<std::string> cuts;
  for (const auto& [name, axis] :
       {std::pair("rows", &ArrayWork::rows), std::pair("columns", &ArrayWork::columns),
        std::pair("channels", &ArrayWork::channels), std::pair("channels", &ArrayWork::kernels)}) {
    if ((first.*axis).count < (layer.whole.*axis).count) cuts.emplace_back(name);
  }
  return fmt::format(
      "{}{}{}{}{}", first.is_of_an_image ? "image, " : "", first.is_depthwise ? "depthwise, " : "",
      layer.is_filled_with_zeros ? "dense with zeros, " : "",
      counted(first.weight_banks, "weight bank"),
      cuts.empty()
          ? ""
          : fmt::format(", {} pieces of {}", with_commas(count_of(tasks)), join(cuts, " and ")));
}

Table empty_layer_table(const Result& result) {
  Table table{"layers",
              {{"name", "Layer"},
               {"operators", "", Style::hidden},
               {"operator_count", "Ops", Style::count},
               {"macs", "MACs", Style::count},
               {"cycles", "Cycles", Style::count},
               {"mac_utilization", "Util.", Style::percent},
               {"bound", "Bound"},
               {"mapping", "Mapping"}}};
  append(table.columns, shape_columns());
  append(table.columns, {{"ext_read_bytes", "DDR in", Style::bytes},
                         {"ext_write_bytes", "DDR out", Style::bytes}});
  for (const auto& [name, cycles] : result.breakdown)
    table.columns.push_back({"breakdown." + name, "", Style::hidden});
  table.folds_at = "input_shape";
  return table;
}

void add_row(Result& result, const Workload& workload, const Parameters& chip, const Row& row) {
  const Cycles cycles = total_of(row.cycles);
  const int64_t macs = macs_of(workload, row.nodes);
  std::vector<Cell> cells{
      {"name", leading_name(workload.graph, row.nodes)},
      {"operators", names_of(workload.graph, row.nodes)},
      {"operator_count", count_of(row.nodes)},
      {"macs", macs},
      {"cycles", cycles.count()},
      {"mac_utilization", real(macs) / (std::max(cycles.real(), 1.0) * real(peak_macs_of(chip)))},
      {"bound", largest_of(row.cycles)},
      {"mapping", join(row.mappings, "; ")},
      {"ext_read_bytes", row.traffic.read.count()},
      {"ext_write_bytes", row.traffic.written.count()}};
  append(cells, shape_cells(workload, row.nodes));
  add_cells(cells, "breakdown.", row.cycles);
  result.layers.add_row(std::move(cells));
}

/// What fell back, by the type of its leading operator and the reason.
class Fallbacks {
 public:
  void add(const Node& node, const Layer& layer, const CycleCounts& cycles, int64_t times) {
    if (layer.engine != Engine::fallback) return;
    for (const HandOff& one : {layer.before, layer.after})
      hand_offs_ += one.passes_control ? times : 0;
    Entry& entry = entries_[{std::string(node.op->name), layer.why_it_falls_back}];
    entry.count += times;
    entry.cycles += cycles.at(static_cast<size_t>(Category::fallback)).second;
    entry.hand_offs += cycles.at(static_cast<size_t>(Category::hand_off)).second;
  }

  void add_to(Result& result) const {
    Table table{"fallbacks",
                {{"type", "Falls back"},
                 {"count", "Times", Style::count},
                 {"cycles", "Cycles", Style::count},
                 {"hand_off_cycles", "Hand-offs", Style::count},
                 {"share", "Share", Style::percent},
                 {"reason", "Because"}}};
    for (const auto& [key, entry] : entries_)
      table.add_row({{"type", key.first},
                     {"count", entry.count},
                     {"cycles", entry.cycles.count()},
                     {"hand_off_cycles", entry.hand_offs.count()},
                     {"share", (entry.cycles + entry.hand_offs).real() / result.cycles.real()},
                     {"reason", key.second}});
    table.sort_falling_by("share");
    result.tables.push_back(table);
    result.figures.push_back(
        {{"hand_offs", "Hand-offs", hand_offs_ > 0 ? Style::count : Style::hidden}, hand_offs_});
    if (!entries_.empty())
      result.notes.emplace_back(
          "The costs of the fallback and of its hand-offs are assumed, and no measurement checks "
          "them.");
  }

 private:
  struct Entry {
    int64_t count = 0;
    Cycles cycles;
    Cycles hand_offs;
  };

  std::map<std::pair<std::string, std::string>, Entry> entries_;
  int64_t hand_offs_ = 0;
};

void add_layers(Result& result, const Workload& workload, const Parameters& chip,
                const std::vector<Run>& runs) {
  result.layers = empty_layer_table(result);
  OperatorAccounts accounts(workload, result.breakdown);
  Fallbacks fallbacks;
  std::vector<Row> rows;
  for (const Run& run : runs) {
    const Program& program = run.program;
    const int64_t times = run.job.block.times * run.job.workload.copies;
    const std::vector<std::vector<const Task*>> tasks = tasks_by_layer(program);
    for (size_t i = 0; i < program.layers.size(); ++i) {
      const std::vector<NodeId> nodes = run.job.in_source(program.layers[i].nodes);
      const CycleCounts cycles = run.statistics.breakdown(i);
      const Traffic traffic = traffic_of(tasks[i], program, times);
      Row& row = i == 0 || !workload.independent ? rows.emplace_back() : rows.back();
      append(row.nodes, nodes);
      add_to(row.cycles, cycles);
      row.traffic = {row.traffic.read + traffic.read, row.traffic.written + traffic.written};
      row.mappings.push_back(mapping_of(program.layers[i], tasks[i]));
      for (size_t category = 0; category < cycles.size(); ++category)
        accounts.bill(nodes, OperatorAccounts::Basis::macs, category,
                      cycles[category].second.real());
      fallbacks.add(workload.graph.node(leading_node(workload.graph, nodes)), program.layers[i],
                    cycles, times);
      result.phases.push_back({leading_name(workload.graph, nodes),
                               total_of(cycles),
                               macs_of(workload, nodes),
                               traffic.read + traffic.written,
                               program.ocm_in_use[i],
                               {},
                               std::nullopt,
                               traffic.written});
    }
  }
  for (const Row& row : rows) add_row(result, workload, chip, row);
  result.hardware_layers = count_of(rows);
  result.operators = accounts.table(result.layers);
  fallbacks.add_to(result);
}

}  // namespace

std::vector<std::string> layer_names(const Program& program, const Graph& graph) {
  return mapped(program.layers,
                [&](const Layer& layer) { return leading_name(graph, layer.nodes); });
}

void describe(MachineSummary& machine, const Parameters& chip) {
  machine.clock = chip.clock;
  machine.peak_macs_per_cycle = chip.cores * peak_macs_of(chip);
  machine.independent_cores = chip.cores;
  machine.description =
      fmt::format("{}{}x{}{} MACs, {} buffer{}, {}; fallback of {}; DDR {}",
                  chip.cores > 1 ? fmt::format("{} cores of ", chip.cores) : "", chip.channels,
                  chip.kernels, chip.pixels > 1 ? fmt::format("x{}", chip.pixels) : "",
                  to_text(Bytes(chip.banks * chip.bank_bytes())),
                  chip.ocm > 0 ? fmt::format(", {} OCM", to_text(Bytes(chip.ocm))) : "",
                  to_text(chip.clock), counted(chip.fallback_lanes, "lane"),
                  chip.device ? "on " + describe_dram(chip)
                              : fmt::format("{} read, {} write",
                                            format_quantity(chip.read_bandwidth, Unit::rate),
                                            format_quantity(chip.write_bandwidth, Unit::rate)));
  machine.external_rate = chip.most_read_rate();
  if (chip.shared_bandwidth == 0) machine.external_write_rate = chip.write_bandwidth;
  if (chip.ocm == 0) return;
  machine.memory_name = "OCM";
  machine.memory = Bytes(chip.ocm);
}

Result report(const Workload& workload, const Parameters& chip, const std::vector<Run>& runs) {
  Result result = summed(runs);
  describe(result.machine, chip);
  result.workload.precision = precisions_of(workload.graph, Precision::int8);
  result.workload.weight_formats = weight_formats_of(workload.graph, Precision::int8);
  result.fps = real(chip.cores * workload.batch()) / result.latency_seconds();
  result.phase_name = "Layers";
  result.units = {{"array", result.category("mac")},
                  {"fallback", result.category("fallback")},
                  {"ddr_read", result.statistics.cycles("memory.read_busy")},
                  {"ddr_write", result.statistics.cycles("memory.write_busy")}};
  add_external_traffic(result);
  int64_t tasks = 0;
  Bytes ocm;
  std::vector<NodeId> absorbed;
  for (const Run& run : runs) {
    tasks += hardware_layers_of(run.program) * run.job.block.times * run.job.workload.copies;
    ocm = std::max(ocm,
                   *std::max_element(run.program.ocm_in_use.begin(), run.program.ocm_in_use.end()));
    result.blocks[run.job.block.number] = once(run);
    append(absorbed, run.job.in_source(run.program.absorbed));
  }
  result.figures = {
      {{"hardware_layers", "Hardware layers", Style::count}, tasks},
      {{"memory.ocm_peak_bytes", "Peak OCM", chip.ocm > 0 ? Style::bytes : Style::hidden},
       ocm.count()}};
  add_layers(result, workload, chip, runs);
  add_absorbed(result, workload.graph, absorbed);
  return result;
}

}  // namespace npusim::npu
