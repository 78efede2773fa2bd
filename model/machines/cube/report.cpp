#include "machines/cube/report.hpp"

#include "base/text.hpp"
#include "config/units.hpp"
#include "machines/reporting.hpp"

namespace npusim::cube {
namespace {

/// A kernel, or all those of an independent job.
struct Row {
  std::vector<OpId> ops;
  KernelMeasurements measured;
  Bytes core_bytes;
  std::string tiling;
};

std::vector<NodeId> nodes_of(const Outcome& outcome, const std::vector<OpId>& ops) {
  std::vector<NodeId> nodes;
  for (const OpId op : ops) append(nodes, outcome.graph.ops[op].nodes);
  return outcome.job->in_source(nodes);
}

std::string types_of(const Outcome& outcome, const std::vector<OpId>& ops) {
  return join(mapped(ops, [&](OpId op) { return outcome.graph.ops[op].type; }), "+");
}

std::vector<Row> rows_of(const Trial& trial, bool as_one) {
  std::vector<Row> rows;
  for (size_t i = 0; i < trial.groups.size(); ++i) {
    const Kernel& kernel = trial.program.kernels[i];
    if (rows.empty() || !as_one) rows.emplace_back();
    Row& row = rows.back();
    append(row.ops, trial.groups[i]);
    row.measured += trial.measured.kernels[i];
    row.core_bytes += trial.program.core_bytes(i);
    if (!kernel.multiplies() && !row.tiling.empty()) continue;
    row.tiling = fmt::format(
        "{} x {}{}", counted(kernel.cores, "core"), counted(kernel.tiles, "tile"),
        kernel.multiplies() ? fmt::format(" of {}x{}", kernel.product.m, kernel.product.n) : "");
  }
  return rows;
}

Table empty_layer_table() {
  return {"layers",
          {{"name", "Kernel"},
           {"operators", "", Style::hidden},
           {"op_type", "", Style::hidden},
           {"macs", "", Style::hidden},
           {"cycles", "Cycles", Style::count},
           {"task_duration_us", "us", Style::number},
           {"bound", "Bound"},
           {"mac_ratio", "mac_ratio", Style::percent},
           {"vec_ratio", "vec_ratio", Style::percent},
           {"mte1_ratio", "mte1_ratio", Style::percent},
           {"mte2_ratio", "mte2_ratio", Style::percent},
           {"mte3_ratio", "mte3_ratio", Style::percent},
           {"core_bytes", "", Style::hidden},
           {"mapping", "", Style::hidden}},
          {}};
}

void add_layer(Result& result, const Workload& workload, const Outcome& outcome, const Row& row) {
  const std::vector<NodeId> nodes = nodes_of(outcome, row.ops);
  const KernelMeasurements& measured = row.measured;
  const Cycles launch = measured.breakdown.back();
  const auto busiest = std::max_element(measured.busy.begin(), measured.busy.end());
  result.layers.rows.push_back(
      {nodes.empty() ? outcome.graph.ops[row.ops[0]].name : leading_name(workload.graph, nodes),
       names_of(workload.graph, nodes), types_of(outcome, row.ops), macs_of(workload, nodes),
       measured.cycles().count(), 1e6 * seconds(measured.cycles(), result.machine.clock),
       std::string(launch.real() > *busiest ? kCategoryNames.back()
                                            : kCategoryNames.at(busiest - measured.busy.begin()))});
  // As in msprof, ratios are of the time on the core.
  for (const double busy : measured.busy)
    result.layers.rows.back().emplace_back(
        std::min(busy / std::max((measured.cycles() - launch).real(), 1.0), 1.0));
  append(result.layers.rows.back(), {row.core_bytes.count(), row.tiling});
}

void add_phases(Result& result, const Workload& workload, const Outcome& outcome) {
  const auto& [groups, program, measured] = outcome.trial;
  for (size_t i = 0; i < groups.size(); ++i) {
    const Kernel& kernel = program.kernels[i];
    result.phases.push_back({outcome.graph.ops[groups[i][0]].name, measured.kernels[i].cycles(),
                             macs_of(workload, nodes_of(outcome, groups[i])),
                             kernel.sum_of(&Traffic::ddr) * program.slices, kernel.l2_in_use});
  }
}

/// Cycles and bytes of the kernels that hold these ops.
std::pair<Cycles, Bytes> cost_of(const std::vector<OpId>& ops, const Trial& trial) {
  std::pair<Cycles, Bytes> cost;
  for (size_t i = 0; i < trial.groups.size(); ++i) {
    if (!contains(ops, trial.groups[i][0])) continue;
    cost.first += trial.measured.kernels[i].cycles();
    cost.second += trial.program.core_bytes(i);
  }
  return cost;
}

Table fusion_table(const Workload& workload, const std::vector<Outcome>& outcomes) {
  Table table{"fusion",
              {{"pass", "", Style::hidden},
               {"name", "Match"},
               {"chain", "Chain"},
               {"operators", "", Style::hidden},
               {"fused", "Fused"},
               {"cycles_saved", "Cycles saved", Style::count},
               {"bytes_saved", "Bytes saved", Style::bytes},
               {"reason", "Why not"}},
              {}};
  table.is_detail = true;
  for (const Outcome& outcome : outcomes) {
    for (const Fusion& fusion : outcome.fusions) {
      const std::vector<NodeId> nodes = nodes_of(outcome, fusion.ops);
      const bool fused = fusion.reason.empty();
      std::pair<Value, Value> saved;
      if (fused && outcome.unfused) {
        const auto [cycles, bytes] = cost_of(fusion.ops, outcome.trial);
        const auto [unfused_cycles, unfused_bytes] = cost_of(fusion.ops, *outcome.unfused);
        saved = {(unfused_cycles - cycles).count(), (unfused_bytes - bytes).count()};
      }
      table.rows.push_back({std::string(fusion.pass), leading_name(workload.graph, nodes),
                            types_of(outcome, fusion.ops), names_of(workload.graph, nodes), fused,
                            saved.first, saved.second, fusion.reason});
    }
  }
  return table;
}

Table pass_table(const std::vector<Outcome>& outcomes) {
  Table table{
      "passes",
      {{"pass", "Pass"}, {"matches", "Matches", Style::count}, {"fusions", "Fused", Style::count}},
      {}};
  for (const std::string& pass : pass_names()) {
    int64_t matches = 0;
    int64_t fused = 0;
    for (const Outcome& outcome : outcomes) {
      for (const Fusion& fusion : outcome.fusions) {
        matches += fusion.pass == pass ? 1 : 0;
        fused += fusion.pass == pass && fusion.reason.empty() ? 1 : 0;
      }
    }
    if (matches > 0) table.rows.push_back({pass, matches, fused});
  }
  return table;
}

void add_gain(Result& result, const std::vector<Outcome>& outcomes) {
  if (!any_of(outcomes, [](const Outcome& outcome) { return outcome.unfused.has_value(); })) return;
  Cycles cycles;
  Bytes bytes;
  for (const Outcome& outcome : outcomes) {
    if (!outcome.unfused) continue;
    const Row with = rows_of(outcome.trial, true)[0];
    const Row without = rows_of(*outcome.unfused, true)[0];
    cycles += without.measured.cycles() - with.measured.cycles();
    bytes += without.core_bytes - with.core_bytes;
  }
  append(result.figures, {{{"fusion_gain.cycles", "Cycles saved", Style::count}, cycles.count()},
                          {{"fusion_gain.bytes", "Bytes saved", Style::bytes}, bytes.count()}});
  result.notes.emplace_back(
      "Savings are against fusion.enabled=false, and bytes are those between the cores and the L2. "
      "A fused kernel that needs smaller tiles can move more. Savings are a prediction: no "
      "measurement of them is public.");
}

}  // namespace

Result report(const Workload& workload, const Parameters& chip,
              const std::vector<Outcome>& outcomes) {
  Result result;
  result.machine.clock = chip.clock;
  result.machine.description = fmt::format("{} with {} L1 and {} UB each, {} L2, {}; DDR {}",
                                           counted(chip.cores, "cube core"), to_text(chip.l1),
                                           to_text(chip.ub), to_text(chip.l2), to_text(chip.clock),
                                           format_quantity(chip.ddr_bandwidth, Unit::rate));
  result.machine.external_rate = chip.ddr_rate();
  result.machine.memory_name = "L2";
  result.machine.memory = chip.l2;
  result.phase_name = "Kernels";
  result.layers = empty_layer_table();
  Row total;
  Cycles ddr_busy;
  Bytes l2_peak;
  int64_t kernels = 0;
  std::vector<NodeId> absorbed;
  std::vector<std::string_view> precisions;
  bool multiplies_int8 = false;
  for (const Outcome& outcome : outcomes) {
    for (const Row& row : rows_of(outcome.trial, workload.independent)) {
      add_layer(result, workload, outcome, row);
      total.measured += row.measured;
      total.core_bytes += row.core_bytes;
    }
    add_phases(result, workload, outcome);
    result.ext_read += outcome.trial.measured.ddr_read;
    result.ext_write += outcome.trial.measured.ddr_written;
    ddr_busy += outcome.trial.measured.ddr_busy;
    l2_peak = std::max(l2_peak, outcome.trial.program.l2_peak);
    kernels += count_of(outcome.trial.groups);
    append(absorbed, outcome.job->in_source(outcome.graph.absorbed));
    for (const Op& op : outcome.graph.ops) {
      if (!op.nodes.empty()) precisions.push_back(name_of(op.precision));
      multiplies_int8 = multiplies_int8 || (op.precision == Precision::int8 && op.uses_the_cube());
    }
  }
  result.machine.peak_macs_per_cycle =
      chip.cores * kBlock * kBlock * kBlockBytes / (multiplies_int8 ? 1 : 2);
  result.workload.precision = precisions.empty() ? "fp16" : most_frequent_first(precisions);
  result.cycles = total.measured.cycles();
  result.fps = real(workload.batch()) / result.latency_seconds();
  for (size_t i = 0; i < kCategoryNames.size(); ++i)
    result.breakdown.emplace_back(kCategoryNames.at(i), total.measured.breakdown.at(i));
  for (size_t i = 0; i < kPipes; ++i)
    result.units.emplace_back(kCategoryNames.at(i), Cycles(saturate(total.measured.busy.at(i))));
  result.units.emplace_back("ddr", std::min(ddr_busy, result.cycles));
  result.figures = {{{"kernels", "Kernels", Style::count}, kernels},
                    {{"traffic.core_bytes", "Cores to L2", Style::bytes}, total.core_bytes.count()},
                    {{"memory.l2_peak_bytes", "Peak L2", Style::bytes}, l2_peak.count()},
                    datum("absorbed", names_of(workload.graph, absorbed))};
  result.tables = {fusion_table(workload, outcomes), pass_table(outcomes)};
  add_gain(result, outcomes);
  if (const int64_t slices = outcomes[0].trial.program.slices; slices > 1 && !workload.independent)
    result.notes.push_back(
        fmt::format("The batch runs in {} slices, so that more of each stays in the L2.", slices));
  if (!absorbed.empty())
    result.notes.push_back("Absorbed, with no kernel: " + tally(workload.graph, absorbed) + ".");
  return result;
}

}  // namespace npusim::cube
