#include "machines/gpnpu/report/layers.hpp"

#include "core/errors.hpp"
#include "machines/gpnpu/hardware/categories.hpp"
#include "machines/gpnpu/report/traffic.hpp"
#include "machines/reporting.hpp"

namespace npusim::gpnpu {
namespace {

struct Layer {
  const Job* job = nullptr;
  const RegionLabel* first = nullptr;
  std::vector<NodeId> nodes = {};
  std::string hand_written = "";
  CycleCounts cycles = {};
  Activity activity = {};  ///< Of the first core, as `cycles` is.
  Activity of_team = {};
  Traffic traffic = {};
};

/// Cycles for which the array's edge is busy in one run of a region.
double edge_cycles_of(const Region& region, const Parameters& chip) {
  const Loops& loops = region.loops;
  const double leftovers = ratio(loops.leftover_tiles, loops.tiles);
  double cycles = 0;
  for (const auto* transfers : {&region.loads, &region.stores}) {
    for (const Transfer& transfer : *transfers)
      cycles += real(loops.occurrences(transfer.cadence)) *
                (edge_cycles(transfer.edge, chip) * (1 - leftovers) +
                 edge_cycles(transfer.leftover_edge, chip) * leftovers);
  }
  return cycles;
}

Table empty_table(const Result& result, const Workload& workload, const Parameters& chip) {
  Table table{"layers",
              {{"name", workload.independent ? "Kernel" : "Region"},
               {"operators", "", Style::hidden},
               {"operator_count", "Ops", Style::count},
               {"macs", "MACs", Style::count},
               {"cycles", "Cycles", Style::count},
               {"latency_ms", "ms", Style::number},
               {"mac_utilization", "Util.", Style::percent},
               {"bound", "Bound"},
               {"mapping", "Mapping"},
               {"hand_written", "", Style::hidden}}};
  for (const auto& [name, cycles] : result.breakdown)
    table.columns.push_back({"breakdown." + name, "", Style::hidden});
  append(table.columns, shape_columns());
  append(table.columns, {{"tile", "Tile"},
                         {"pe_occupancy", "Occupancy", Style::percent},
                         {"ext_read_bytes", "DDR in", Style::bytes},
                         {"ext_write_bytes", "DDR out", Style::bytes},
                         {"spill_bytes", "Spill", Style::bytes},
                         {"edge_bytes", "Edge", Style::bytes},
                         {"broadcast_bytes", "Broadcast", Style::bytes},
                         {"ocm_peak_bytes", "", Style::hidden},
                         {"lrm_peak_bytes", "LRM", Style::bytes}});
  for (const auto& [name, cycles] : Activity().compute_parts())
    table.columns.push_back({"compute." + name, "", Style::hidden});
  if (chip.splits_frames()) {
    const auto before = [&](std::string_view key) {
      return table.columns.begin() + static_cast<int64_t>(table.place_of(key));
    };
    table.columns.insert(before("mapping"), {"split", "Split"});
    table.columns.insert(before("edge_bytes"), {"link_bytes", "Link", Style::bytes});
  }
  table.folds_at = "input_shape";
  return table;
}

std::vector<Cell> cells_of(const Layer& layer, const Workload& workload,
                           const std::vector<int64_t>& executed_macs, const Parameters& chip) {
  int64_t executed = 0;
  for (const NodeId node : layer.nodes) executed += layer.job->own_part(executed_macs[node]);
  const Cycles total = total_of(layer.cycles);
  const int64_t macs = layer.job->own_part(macs_of(workload, layer.nodes));
  const bool by_hand = !layer.hand_written.empty();
  const Traffic& traffic = layer.traffic;
  std::vector<Cell> cells{
      {"name", leading_name(workload.graph, layer.nodes) + layer.job->suffix()},
      {"operators", names_of(workload.graph, layer.nodes)},
      {"operator_count", count_of(layer.nodes)},
      {"macs", macs},
      {"cycles", total.count()},
      {"latency_ms", 1e3 * seconds(total, chip.clock)},
      {"mac_utilization", real(executed) / (total.real() * real(chip.cores_of_a_batch() *
                                                                chip.pes() * chip.macs_per_pe))},
      {"bound", largest_of(layer.cycles)},
      {"mapping",
       (by_hand ? "hand-written " + layer.hand_written + ": " : "") + layer.first->mapping},
      {"hand_written", by_hand},
      {"tile", layer.first->tile},
      {"pe_occupancy", layer.of_team.occupancy()},
      {"ext_read_bytes", traffic.ddr_read.count()},
      {"ext_write_bytes", traffic.ddr_written.count()},
      {"spill_bytes", traffic.spilled.count()},
      {"edge_bytes", traffic.edge.count()},
      {"broadcast_bytes", traffic.broadcast.count()},
      {"ocm_peak_bytes", traffic.ocm_peak.count()},
      {"lrm_peak_bytes", traffic.lrm_peak.count()}};
  if (chip.splits_frames())
    append(cells, {{"split", layer.first->split}, {"link_bytes", traffic.link.count()}});
  append(cells, shape_cells(workload, layer.nodes));
  add_cells(cells, "breakdown.", layer.cycles);
  add_cells(cells, "compute.", layer.activity.compute_parts());
  return cells;
}

}  // namespace

std::vector<std::vector<Activity>> add_layers(Result& result, const Workload& workload,
                                              const Parameters& chip,
                                              const std::vector<JobRun<Program>>& runs) {
  OperatorAccounts accounts(workload, result.breakdown);
  std::vector<Layer> layers;
  std::vector<std::vector<Activity>> of_jobs;
  Traffic all;
  for (const JobRun<Program>& run : runs) {
    const auto& [job, program, statistics] = run;
    const std::vector<Activity> of_first = activities_of(run, 0, chip, &accounts);
    const std::vector<Activity>& of_all = of_jobs.emplace_back(with_partners(of_first, run, chip));
    for (size_t i = 0, step = 0; i < program.regions.size(); ++i) {
      const Region& region = program.regions[i];
      const RegionLabel& label = program.labels[i];
      if (i == 0 || !(label.nodes.empty() || workload.independent))
        layers.push_back({&job, &label});
      Layer& layer = layers.back();
      append(layer.nodes, job.in_source(label.nodes));
      if (!label.hand_written.empty()) layer.hand_written = label.hand_written;
      if (label.is_recurrence || region.tiles.chunks == ChunkAxis::items) layer.first = &label;
      layer.activity += of_first[i];
      layer.of_team += of_all[i];
      CycleCounts cycles;
      for (const size_t end = step + steps_of(region); step < end; ++step)
        add_to(cycles, statistics.breakdown(step));
      add_to(layer.cycles, cycles);
      Traffic own;
      for (Traffic* traffic : {&own, &layer.traffic, &all})
        traffic->add(program, i, job.block.times);
      result.phases.push_back(
          {leading_name(job.workload.graph, label.named_after()),
           total_of(cycles),
           macs_of(job.workload, label.nodes) * job.block.times,
           own.ddr_read + own.ddr_written,
           region.ocm_in_use,
           {cycles.at(static_cast<size_t>(Category::compute)).second.real(),
            edge_cycles_of(region, chip) * real(program.runs_of(region) * job.block.times)},
           std::nullopt,
           own.ddr_written});
    }
  }
  Activity activity;
  Activity of_team;
  const std::vector<int64_t> executed_macs = executed_macs_of(workload, chip.sparsity);
  result.layers = empty_table(result, workload, chip);
  for (const Layer& layer : layers) {
    result.layers.add_row(cells_of(layer, workload, executed_macs, chip));
    activity += layer.activity;
    of_team += layer.of_team;
  }
  result.parts["compute"] = activity.compute_parts();
  result.hardware_layers = count_of(layers);
  result.operators = accounts.table(result.layers);
  append(result.figures,
         {{{"pe_occupancy", "PE occupancy", Style::percent}, of_team.occupancy()},
          {{"memory.ocm_peak_bytes", "Peak OCM", Style::bytes}, all.ocm_peak.count()},
          {{"memory.lrm_peak_bytes", "Peak LRM", Style::bytes}, all.lrm_peak.count()},
          {{"memory.spill_bytes", "Spill to DDR", Style::bytes}, all.spilled.count()}});
  return of_jobs;
}

}  // namespace npusim::gpnpu
