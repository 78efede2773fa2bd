#include "machines/gpnpu/report.hpp"

#include "core/errors.hpp"
#include "machines/gpnpu/power.hpp"
#include "machines/reporting.hpp"

namespace npusim::gpnpu {
namespace {

using Run = JobRun<Program>;

struct Layer {
  RegionLabel label;
  CycleCounts cycles = {};
};

/// One for each region. A region that only continues an operator or an independent kernel joins the
/// layer before it.
std::vector<Layer> layers_of(const std::vector<Run>& runs) {
  std::vector<Layer> layers;
  for (const auto& [job, program, statistics] : runs) {
    for (size_t i = 0; i < program.regions.size(); ++i) {
      const RegionLabel& label = program.labels[i];
      if (i == 0 || !(label.nodes.empty() || job.workload.independent))
        layers.push_back({{{}, label.mapping, label.hand_written}});
      append(layers.back().label.nodes, job.in_source(label.nodes));
      if (!label.hand_written.empty()) layers.back().label.hand_written = label.hand_written;
      add_to(layers.back().cycles, statistics.breakdown(i));
    }
  }
  return layers;
}

void add_phases(Result& result, const Run& run) {
  const auto& [job, program, statistics] = run;
  for (size_t i = 0; i < program.regions.size(); ++i) {
    const Region& region = program.regions[i];
    const std::vector<NodeId>& nodes = program.labels[i].nodes;
    Bytes external = region.fetched_weights() * (program.weights_stay ? 1 : program.repeats);
    for (const Stream& stream : region.streams) external += stream.bytes * program.repeats;
    result.phases.push_back({leading_name(job.workload.graph, nodes),
                             total_of(statistics.breakdown(i)), macs_of(job.workload, nodes),
                             external, region.ocm_in_use});
  }
}

Table layer_table(const Workload& workload, const Parameters& chip,
                  const std::vector<Layer>& layers) {
  Table table{"layers",
              {{"name", workload.independent ? "Kernel" : "Region", Style::text},
               {"operators", "", Style::hidden},
               {"operator_count", "Ops", Style::count},
               {"macs", "MACs", Style::count},
               {"cycles", "Cycles", Style::count},
               {"latency_ms", "ms", Style::number},
               {"mac_utilization", "Util.", Style::percent},
               {"bound", "Bound", Style::text},
               {"mapping", "Mapping", Style::text},
               {"hand_written", "", Style::hidden}}};
  for (const auto& [name, cycles] : layers[0].cycles)
    table.columns.push_back({"breakdown." + name, "", Style::hidden});
  for (const auto& [label, cycles] : layers) {
    const Cycles total = total_of(cycles);
    const int64_t macs = macs_of(workload, label.nodes);
    const bool by_hand = !label.hand_written.empty();
    std::vector<Cell> cells{
        {"name", leading_name(workload.graph, label.nodes)},
        {"operators", names_of(workload.graph, label.nodes)},
        {"operator_count", count_of(label.nodes)},
        {"macs", macs},
        {"cycles", total.count()},
        {"latency_ms", 1e3 * seconds(total, chip.clock)},
        {"mac_utilization", real(macs) / (total.real() * real(chip.pes() * chip.macs_per_pe))},
        {"bound", largest_of(cycles)},
        {"mapping", by_hand ? fmt::format("hand-written {}: {}", label.hand_written, label.mapping)
                            : label.mapping},
        {"hand_written", by_hand}};
    for (const auto& [name, part] : cycles) cells.push_back({"breakdown." + name, part.count()});
    table.add_row(std::move(cells));
  }
  return table;
}

std::string description_of(const Parameters& chip) {
  const auto rate = [](double bandwidth) { return format_quantity(bandwidth, Unit::rate); };
  std::string ddr =
      chip.shared_bandwidth > 0
          ? rate(chip.shared_bandwidth) + " shared"
          : fmt::format("{} read, {} write", rate(chip.read_bandwidth), rate(chip.write_bandwidth));
  if (chip.background > 0) ddr += fmt::format(", {} taken by others", rate(chip.background));
  return fmt::format("{}{}x{} PEs with {} MACs and {} LRM each, {} OCM, {}; DDR {}",
                     chip.cores > 1 ? fmt::format("{} cores of ", chip.cores) : "", chip.rows,
                     chip.cols, chip.macs_per_pe, to_text(chip.lrm), to_text(chip.ocm),
                     to_text(chip.clock), ddr);
}

std::vector<std::string> notes_on(const Config& config, const std::vector<Layer>& layers,
                                  const std::string& precision) {
  std::vector<std::string> notes;
  std::vector<std::string> by_hand;
  for (const auto& [label, cycles] : layers) {
    if (!label.hand_written.empty()) append_once(by_hand, label.hand_written);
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

void add_memory(Result& result, const std::vector<Run>& runs) {
  Bytes ocm_peak;
  Bytes lrm_peak;
  Bytes spilled;
  for (const Run& run : runs) {
    ocm_peak = std::max(ocm_peak, run.program.ocm_peak);
    lrm_peak = std::max(lrm_peak, run.program.lrm_peak);
    spilled += run.program.spilled;
  }
  append(result.figures, {{{"memory.ocm_peak_bytes", "Peak OCM", Style::bytes}, ocm_peak.count()},
                          {{"memory.lrm_peak_bytes", "Peak LRM", Style::bytes}, lrm_peak.count()},
                          {{"memory.spill_bytes", "Spill to DDR", Style::bytes}, spilled.count()}});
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
  add_memory(result, runs);
  const std::vector<Layer> layers = layers_of(runs);
  result.layers = layer_table(workload, chip, layers);
  result.hardware_layers = count_of(layers);
  result.notes = notes_on(config, layers, result.workload.precision);
  std::vector<NodeId> absorbed;
  for (const Run& run : runs) {
    add_phases(result, run);
    append(absorbed, run.job.in_source(run.program.absorbed_nodes));
  }
  add_absorbed(result, workload.graph, absorbed);
  add_power_and_area(result, workload, Bytes(of_last_core(runs, chip, "ocm.moved_bytes")), chip);
  return result;
}

}  // namespace npusim::gpnpu
