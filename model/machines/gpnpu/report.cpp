#include "machines/gpnpu/report.hpp"

#include "core/errors.hpp"
#include "machines/dram_report.hpp"
#include "machines/gpnpu/hardware/categories.hpp"
#include "machines/gpnpu/layers.hpp"
#include "machines/gpnpu/power.hpp"
#include "machines/reporting.hpp"
#include "passes/patterns.hpp"

namespace npusim::gpnpu {
namespace {

using Run = JobRun<Program>;

std::string description_of(const Parameters& chip) {
  const auto rate = [](double bandwidth) { return format_quantity(bandwidth, Unit::rate); };
  std::string ddr =
      chip.shared_bandwidth > 0
          ? rate(chip.shared_bandwidth) + " shared"
          : fmt::format("{} read, {} write", rate(chip.read_bandwidth), rate(chip.write_bandwidth));
  if (chip.device) ddr = "on " + describe_dram(chip);
  if (chip.background > 0) ddr += fmt::format(", {} taken by others", rate(chip.background));
  return fmt::format("{}{}x{} PEs with {} MACs and {} LRM each, {} OCM, {}; DDR {}",
                     chip.cores > 1 ? fmt::format("{} cores of ", chip.cores) : "", chip.rows,
                     chip.cols, chip.macs_per_pe, to_text(chip.lrm), to_text(chip.ocm),
                     to_text(chip.clock), ddr);
}

std::vector<std::string> notes_on(const Config& config, const std::vector<Run>& runs,
                                  const std::string& precision) {
  std::vector<std::string> notes;
  std::vector<std::string> by_hand;
  for (const Run& run : runs) {
    for (const RegionLabel& label : run.program.labels) {
      if (!label.hand_written.empty()) append_once(by_hand, label.hand_written);
    }
  }
  if (!by_hand.empty()) {
    notes.push_back(fmt::format("Assumes a hand-written kernel, as the vendor used, for: {}.",
                                join(by_hand, ", ")));
  }
  for (const std::string format : {"int16", "fp16"}) {
    if (!has_part(precision, format)) continue;
    const std::string key = fmt::format("cost.{}_mac", format);
    notes.push_back(fmt::format(
        "The {} rate is {}: {} a MAC instruction ({}). Utilization is against the int8 peak.",
        format, name_of(config.setting(key).origin), config.text(key), key));
  }
  if (config.count("cores") > 1)
    notes.emplace_back("Each core runs a batch of its own. FPS and traffic count all cores.");
  return notes;
}

/// A statistic of the core that finished each job last, summed over the jobs.
int64_t of_last_core(const std::vector<Run>& runs, const Parameters& chip, std::string_view name) {
  double sum = 0;
  for (const Run& run : runs) {
    const auto read = [&](int64_t core, std::string_view statistic) {
      return run.statistics.number(fmt::format("chip.core{}.{}", core, statistic));
    };
    int64_t core = 0;
    while (core + 1 < chip.cores &&
           read(core, "sequencer.finished_at") < run.statistics.number("cycles"))
      ++core;
    sum += read(core, name);
  }
  return saturate(sum);
}

CycleCounts units_of(const Statistics& all, const std::vector<Run>& runs, const Parameters& chip) {
  return {{"array", all.cycles("breakdown.compute") + all.cycles("breakdown.data_array") +
                        all.cycles("breakdown.mac")},
          {"tile_dma", Cycles(of_last_core(runs, chip, "array.edge_busy"))},
          {"broadcast", Cycles(of_last_core(runs, chip, "array.broadcast_busy"))},
          {"ocm", Cycles(of_last_core(runs, chip, "ocm.busy"))},
          {"ddr_read", all.cycles("memory.read_busy")},
          {"ddr_write", all.cycles("memory.write_busy")}};
}

/// A detector's tail that runs as plain operators costs far more than the hand-written kernel.
void warn_of_lost_decodes(Result& result, const Graph& graph) {
  std::optional<Patterns> patterns;
  for (const Node& node : graph.nodes()) {
    if (!selects_among_maps(graph, node)) continue;
    if (!patterns) patterns.emplace(graph);
    if (patterns->containing(graph.id_of(node)) != nullptr) continue;
    result.warnings.push_back(
        {"decode-not-recognized",
         quote(node.name) + " looks like a detector's decode, but the hand-written kernel does not "
                            "fit it, so every box is decoded operator by operator",
         node.name,
         "the kernel needs sigmoid scores, and nothing else may read the boxes before they are "
         "selected"});
    return;
  }
}

}  // namespace

Result report(const Workload& workload, const Config& config, const Parameters& chip,
              const std::vector<JobRun<Program>>& runs) {
  Result result = summed(runs);
  result.machine.clock = chip.clock;
  result.machine.peak_macs_per_cycle = chip.cores * chip.pes() * chip.macs_per_pe;
  result.machine.description = description_of(chip);
  result.machine.external_rate =
      chip.shared_bandwidth > 0 ? chip.shared_left() : chip.read_left() + chip.write_bandwidth;
  result.machine.independent_cores = chip.cores;
  result.machine.memory_name = "OCM";
  result.machine.memory = chip.ocm;
  result.phase_name = "Regions";
  result.workload.precision = precisions_of(workload.graph, chip.precision);
  result.fps = real(workload.batch() * chip.cores) / result.latency_seconds();
  result.units = units_of(result.statistics, runs, chip);
  add_external_traffic(result);
  const Activity activity = add_layers(result, workload, chip, runs);
  result.parts["compute"] = activity.compute_parts();
  for (const CategoryName& wait : kOcmWaits)
    result.parts["data_ocm"].emplace_back(
        wait.name, result.statistics.cycles(fmt::format("chip.{}", wait.name)));
  result.tables.push_back(
      utilization_walk(result, activity, ratio(workload.macs(), chip.pes() * chip.macs_per_pe)));
  result.notes = notes_on(config, runs, result.workload.precision);
  warn_of_lost_decodes(result, workload.graph);
  std::vector<NodeId> absorbed;
  for (const Run& run : runs) append(absorbed, run.job.in_source(run.program.absorbed_nodes));
  add_absorbed(result, workload.graph, absorbed);
  add_dram(result, config, chip);
  const auto bytes = [&](std::string_view name) { return Bytes(of_last_core(runs, chip, name)); };
  add_power_and_area(result, workload,
                     {activity, bytes("ocm.moved_bytes"), bytes("array.edge_bytes"),
                      bytes("array.broadcast_bytes")},
                     chip);
  return result;
}

}  // namespace npusim::gpnpu
