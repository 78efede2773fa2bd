#include "machines/cube/report.hpp"

#include "config/units.hpp"
#include "core/errors.hpp"
#include "machines/cube/compiler/tiling.hpp"
#include "machines/cube/fusion_report.hpp"
#include "machines/cube/hardware/simulation.hpp"
#include "machines/dram_report.hpp"
#include "machines/operator_accounts.hpp"
#include "machines/reporting.hpp"

namespace npusim::cube {
namespace {

constexpr std::array<const char*, kPipes> kRatioColumns{"mac_ratio", "vec_ratio", "mte1_ratio",
                                                        "mte2_ratio", "mte3_ratio"};

std::string busy_statistic(size_t pipe) {
  return fmt::format("chip.{}_busy", kCategories.at(pipe).name);
}

/// A row of the layer table: one kernel, all kernels of an independent job, or the network's
/// start-up.
struct Row {
  std::vector<size_t> kernels;
  std::vector<OpId> ops;
  CycleCounts cycles;
  std::array<double, kPipes> busy{};
  Bytes core_bytes;
  Bytes ddr_bytes;
  std::string tiling;
  int64_t launches = 0;
  double cpu_time = 0;

  void add_step(const Statistics& statistics, size_t step) {
    add_to(cycles, statistics.breakdown(step));
    for (size_t pipe = 0; pipe < kPipes; ++pipe)
      busy.at(pipe) += statistics.number(busy_statistic(pipe), step);
  }
};

std::vector<Row> rows_of(const Run& run) {
  const auto& [groups, program] = run.program.fused;
  const int64_t launches = program.slices * run.job.block.times;
  std::vector<Row> rows;
  if (!run.statistics.cycles("breakdown.launch", kStartUpStep).zero())
    rows.emplace_back().add_step(run.statistics, kStartUpStep);
  for (size_t i = 0; i < groups.size(); ++i) {
    if (!program.kernels[i].is_launched()) continue;
    if (i == 0 || !run.job.workload.independent) rows.emplace_back();
    Row& row = rows.back();
    row.kernels.push_back(i);
    append(row.ops, groups[i]);
    row.add_step(run.statistics, step_of_kernel(i));
    row.core_bytes += program.kernels[i].core_bytes() * launches;
    row.ddr_bytes += program.kernels[i].sum_of(&Traffic::ddr) * launches;
    row.launches += launches;
    row.cpu_time += program.kernels[i].cpu_time * real(launches);
    if (program.kernels[i].multiplies() || row.tiling.empty())
      row.tiling =
          program.kernels[i].cpu_time > 0 ? "on the AI CPU" : tiling_of(program.kernels[i]);
  }
  return rows;
}

Table empty_layer_table() {
  Table table{"layers",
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
               {"core_bytes", "Cores to L2", Style::bytes},
               {"mapping", "Tiling"}}};
  append(table.columns, shape_columns());
  table.columns.push_back({"ext_bytes", "DDR", Style::bytes});
  table.folds_at = "core_bytes";
  return table;
}

std::string row_name(const Workload& workload, const Run& run, const Row& row) {
  if (row.ops.empty()) return kStartUpName;
  const std::vector<NodeId> nodes = nodes_of(run, row.ops);
  return nodes.empty() ? run.program.graph.ops[row.ops[0]].name
                       : leading_name(workload.graph, nodes);
}

/// Shares a kernel's cycles among its ops. Vector time goes in proportion to their passes, and
/// stores to the last op. The first op gets the rest, as it multiplies or waits for the loads and
/// the launch.
void bill_kernel(OperatorAccounts& accounts, const Run& run, size_t kernel,
                 const std::string& layer) {
  using Basis = OperatorAccounts::Basis;
  const std::vector<OpId>& ops = run.program.fused.groups[kernel];
  const OpGraph& graph = run.program.graph;
  // A product's results pass through the vector unit once on their way out.
  const std::vector<double> passes = mapped(ops, [&](OpId op) {
    return graph.ops[op].passes +
           (graph.ops[op].uses_the_cube() ? real(graph.result(op).elements) : 0) + 1;
  });
  for (size_t i = 0; i < ops.size(); ++i) {
    const Op& op = graph.ops[ops[i]];
    const std::vector<NodeId> nodes = op.nodes.empty()
                                          ? std::vector{accounts.open(op.name, op.type, layer)}
                                          : run.job.in_source(op.nodes);
    for (size_t category = 0; category < kCategories.size(); ++category) {
      const auto pipe = static_cast<Pipe>(category);
      const bool owns = i == (pipe == Pipe::mte3 ? ops.size() - 1 : 0);
      const double share = pipe == Pipe::vector
                               ? passes[i] / std::accumulate(passes.begin(), passes.end(), 0.0)
                               : (owns ? 1 : 0);
      accounts.bill(nodes, Basis::macs, category,
                    share * run.statistics.category(category, step_of_kernel(kernel)));
    }
  }
}

void bill_row(OperatorAccounts& accounts, const Run& run, const Row& row,
              const std::string& layer) {
  for (const size_t kernel : row.kernels) bill_kernel(accounts, run, kernel, layer);
  if (!row.kernels.empty()) return;
  accounts.bill({accounts.open(kStartUpName, "StartUp", layer)}, OperatorAccounts::Basis::macs,
                static_cast<size_t>(Pipe::launch), total_of(row.cycles).real());
}

void add_layer(Result& result, const Workload& workload, const Run& run, const Row& row) {
  const std::vector<NodeId> nodes = nodes_of(run, row.ops);
  const Cycles cycles = total_of(row.cycles);
  const Cycles launch = row.cycles.at(static_cast<size_t>(Pipe::launch)).second;
  const auto busiest = std::max_element(row.busy.begin(), row.busy.end());
  // As in msprof, the ratios leave out launch time. The time on the core is rounded to whole cycles
  // at each launch.
  const double on_core = (cycles - launch).real();
  assert_law(*busiest <= on_core + real(row.launches), "a pipe is busy for {} of {} cycles",
             *busiest, on_core);
  std::string bound(kCategories.at(busiest - row.busy.begin()).name);
  if (launch.real() > *busiest) bound = row.cpu_time > 0 ? "ai_cpu" : kCategories.back().name;
  std::vector<Cell> cells{{"name", row_name(workload, run, row) + run.job.suffix()},
                          {"operators", names_of(workload.graph, nodes)},
                          {"op_type", types_of(run, row.ops)},
                          {"macs", run.job.own_part(macs_of(workload, nodes))},
                          {"cycles", cycles.count()},
                          {"task_duration_us", 1e6 * seconds(cycles, result.machine.clock)},
                          {"bound", bound},
                          {"core_bytes", row.core_bytes.count()},
                          {"mapping", row.tiling},
                          {"ext_bytes", row.ddr_bytes.count()}};
  append(cells, shape_cells(workload, nodes));
  for (size_t pipe = 0; pipe < kPipes; ++pipe)
    cells.push_back({kRatioColumns.at(pipe), on_core > 0 ? row.busy.at(pipe) / on_core : 0.0});
  result.layers.add_row(std::move(cells));
  result.hardware_layers += row.ops.empty() ? 0 : 1;
}

void add_phases(Result& result, const Workload& workload, const Run& run) {
  const auto& [groups, program] = run.program.fused;
  const auto cycles_of = [&](size_t step) { return total_of(run.statistics.breakdown(step)); };
  if (program.starts_a_network)
    result.phases.push_back({kStartUpName, cycles_of(kStartUpStep), 0, {}, {}});
  for (size_t i = 0; i < groups.size(); ++i) {
    const Kernel& kernel = program.kernels[i];
    result.phases.push_back(
        {run.program.graph.ops[groups[i][0]].name,
         cycles_of(step_of_kernel(i)),
         run.job.own_part(macs_of(workload, nodes_of(run, groups[i]))),
         kernel.sum_of(&Traffic::ddr) * program.slices * run.job.block.times,
         kernel.l2_in_use + program.resident_weights,
         {run.statistics.number(busy_statistic(static_cast<size_t>(Pipe::vector)),
                                step_of_kernel(i))}});
  }
}

/// The precision to report for an op: the one asked for if it is a float or w4a8, or else the
/// cube's.
Precision precision_run(const Graph& graph, const Op& op) {
  const Precision asked = precision_of(graph, graph.node(op.nodes[0]), Precision::fp16);
  return is_float(asked) || asked == Precision::w4a8 ? asked : op.precision;
}

/// The networks of reports/ascend_*.csv are in fp16, and their kernels begin with these operators.
void add_doubts(Result& result, bool multiplies_int8) {
  const auto fitted = split(
      "Add AveragePool Cast Concat Conv2D ConvTranspose Expand Gather GatherElements Gemm "
      "GlobalAveragePool LayerNorm MatMul MaxPool Mod Mul Pad RealDiv ReduceMax Resize Sigmoid "
      "Slice Softmax Split Sub Tile TopK TransData Transpose",
      ' ');
  doubt_unfitted_work(result, [&](size_t row) {
    const std::string types = to_text(result.layers.at(row, "op_type"), Style::text);
    const std::string first = types.substr(0, types.find('+'));
    return contains(fitted, first) ? "" : first;
  });
  if (multiplies_int8) result.doubts.add(1, "int8, in which no fitted network runs");
}

void add_cpu(Result& result, double seconds) {
  if (seconds == 0) return;
  const Cycles launch = result.category("launch");
  const Cycles cpu = std::min(Cycles(saturate(seconds * result.machine.clock.real())), launch);
  result.parts["launch"] = {{"starting", launch - cpu}, {"ai_cpu", cpu}};
  result.units.emplace_back("ai_cpu", cpu);
  result.doubts.add(2 * cpu.real() / result.cycles.real(),
                    "the AI CPU, whose speed is fitted to one network");
}

void add_units(Result& result) {
  const Statistics& all = result.statistics;
  for (size_t pipe = 0; pipe < kPipes; ++pipe)
    result.units.emplace_back(kCategories.at(pipe).name, all.cycles(busy_statistic(pipe)));
  // Reads and writes share one bus.
  result.units.emplace_back("ddr",
                            all.cycles("memory.read_busy") + all.cycles("memory.write_busy"));
}

}  // namespace

std::vector<NodeId> nodes_of(const Run& run, const std::vector<OpId>& ops) {
  std::vector<NodeId> nodes;
  for (const OpId op : ops) append(nodes, run.program.graph.ops[op].nodes);
  return run.job.in_source(nodes);
}

std::string types_of(const Run& run, const std::vector<OpId>& ops) {
  return join(mapped(ops, [&](OpId op) { return run.program.graph.ops[op].type; }), "+");
}

Result report(const Workload& workload, const Parameters& chip, const std::vector<Run>& runs) {
  Result result = summed(runs);
  result.machine.clock = chip.clock;
  result.machine.description = fmt::format(
      "{} with {} L1 and {} UB each, {} L2, {}; DDR {}", counted(chip.cores, "cube core"),
      to_text(chip.l1), to_text(chip.ub), to_text(chip.l2), to_text(chip.clock),
      chip.ddr.device
          ? "on " + describe_dram(chip.ddr)
          : fmt::format("{}, of which the chip can use {:.4g} GB/s",
                        format_quantity(chip.ddr_bandwidth, Unit::rate), chip.ddr_rate() / 1e9));
  result.machine.external_rate = chip.ddr_rate();
  result.machine.memory_name = "L2";
  result.machine.memory = chip.l2;
  result.machine.roofs = {{"the vector unit"}};
  result.phase_name = "Kernels";
  result.layers = empty_layer_table();
  OperatorAccounts accounts(workload, result.breakdown);
  Bytes core_bytes;
  Bytes l2_peak;
  Bytes resident;
  double cpu_time = 0;
  int64_t kernels = 0;
  std::vector<NodeId> absorbed;
  std::vector<std::string_view> precisions;
  bool multiplies_int8 = false;
  for (const Run& run : runs) {
    for (const Row& row : rows_of(run)) {
      add_layer(result, workload, run, row);
      bill_row(accounts, run, row, row_name(workload, run, row));
      core_bytes += row.core_bytes;
      cpu_time += row.cpu_time;
    }
    add_phases(result, workload, run);
    l2_peak = std::max(l2_peak, run.program.fused.program.l2_peak);
    resident += run.program.fused.program.resident_weights;
    for (const Kernel& kernel : run.program.fused.program.kernels)
      kernels += kernel.is_launched() ? run.job.block.times : 0;
    result.blocks[run.job.block.number] = once(run);
    append(absorbed, run.job.in_source(run.program.graph.absorbed));
    for (const Op& op : run.program.graph.ops) {
      if (op.is_in_place) append(absorbed, run.job.in_source(op.nodes));
      if (!op.nodes.empty())
        precisions.push_back(name_of(precision_run(run.job.workload.graph, op)));
      multiplies_int8 = multiplies_int8 || (op.precision == Precision::int8 && op.uses_the_cube());
    }
  }
  result.machine.peak_macs_per_cycle =
      chip.cores * kBlock * kBlock * kBlockBytes / (multiplies_int8 ? 1 : 2);
  result.workload.precision = precisions.empty() ? "fp16" : most_frequent_first(precisions);
  result.workload.weight_formats = weight_formats_of(workload.graph, Precision::fp16);
  result.fps = real(workload.batch()) / result.latency_seconds();
  result.masked_macs = masked_macs_of(workload);
  result.operators = accounts.table(result.layers);
  add_units(result);
  add_external_traffic(result);
  result.figures = {
      {{"kernels", "Kernels", Style::count}, kernels},
      {{"traffic.core_bytes", "Cores to L2", Style::bytes}, core_bytes.count()},
      {{"memory.l2_peak_bytes", "Peak L2", Style::bytes}, (l2_peak + resident).count()},
      {{"memory.resident_weight_bytes", "  weights",
        resident.zero() ? Style::hidden : Style::bytes},
       resident.count()}};
  add_cpu(result, cpu_time);
  add_doubts(result, multiplies_int8);
  add_fusion_report(result, workload, runs);
  if (const int64_t slices = runs[0].program.fused.program.slices;
      slices > 1 && !workload.independent)
    result.notes.push_back(
        fmt::format("The batch runs in {} slices, so that more of each stays in the L2.", slices));
  add_absorbed(result, workload.graph, absorbed);
  return result;
}

}  // namespace npusim::cube
