// Runs the compiler and the hardware, and turns what they found into a Result.
#include "machines/gpnpu/gpnpu.hpp"

#include <fmt/format.h>

#include <numeric>

#include "base/containers.hpp"
#include "base/text.hpp"
#include "base/timeline.hpp"
#include "machines/gpnpu/compiler/compile.hpp"
#include "machines/gpnpu/hardware/measurements.hpp"
#include "machines/gpnpu/power.hpp"
#include "machines/reporting.hpp"

namespace npusim::gpnpu {
namespace {

struct Layer {
  RegionLabel label;
  Breakdown cycles{};
};

void add_to(Breakdown& sum, const Breakdown& part) {
  for (size_t i = 0; i < kCategories; ++i) sum[i] += part[i];
}

Cycles total_of(const Breakdown& cycles) {
  return std::accumulate(cycles.begin(), cycles.end(), Cycles());
}

Phase phase_of(const Workload& workload, const Program& program, size_t index, Cycles cycles) {
  const Region& region = program.regions[index];
  const std::vector<NodeId>& nodes = program.labels[index].nodes;
  Bytes external = region.fetched_weights() * (program.weights_stay ? 1 : program.repeats);
  for (const Stream& stream : region.streams) external += stream.bytes * program.repeats;
  return {leading_name(workload.graph, nodes), cycles, macs_of(workload, nodes), external,
          region.ocm_in_use};
}

/// What the jobs of a workload add up to.
struct Totals {
  std::vector<Layer> layers;
  std::vector<Phase> phases;
  std::vector<NodeId> absorbed;
  Breakdown cycles{};
  Measurements units;
  Bytes ocm_peak;
  Bytes lrm_peak;
  Bytes spilled;

  /// Adds a layer for each region. One that only continues an operator or an independent kernel
  /// joins the layer before it.
  void add(const Job& job, const Program& program, const Measurements& measured) {
    for (size_t i = 0; i < program.regions.size(); ++i) {
      const RegionLabel& label = program.labels[i];
      if (i == 0 || !(label.nodes.empty() || job.workload.independent))
        layers.push_back({{{}, label.mapping, label.hand_written}});
      append(layers.back().label.nodes, job.in_source(label.nodes));
      if (!label.hand_written.empty()) layers.back().label.hand_written = label.hand_written;
      add_to(layers.back().cycles, measured.regions[i]);
      add_to(cycles, measured.regions[i]);
      phases.push_back(phase_of(job.workload, program, i, total_of(measured.regions[i])));
    }
    append(absorbed, job.in_source(program.absorbed_nodes));
    for (const auto busy :
         {&Measurements::tile_dma_busy, &Measurements::broadcast_busy, &Measurements::ocm_busy,
          &Measurements::ddr_read_busy, &Measurements::ddr_write_busy}) {
      units.*busy += measured.*busy;
    }
    units.ocm_moved += measured.ocm_moved;
    units.ddr_read += measured.ddr_read;
    units.ddr_written += measured.ddr_written;
    ocm_peak = std::max(ocm_peak, program.ocm_peak);
    lrm_peak = std::max(lrm_peak, program.lrm_peak);
    spilled += program.spilled;
  }
};

Totals run_jobs(const Workload& workload, const Parameters& chip) {
  const std::vector<Job> jobs = jobs_of(workload);
  std::vector<Program> programs;
  double events = 0;
  for (const Job& job : jobs) {
    programs.push_back(compile(job.workload, chip));
    events += count_events(programs.back(), chip);
    check_event_limit(events, "use a smaller batch or workload, or a larger array or OCM");
  }
  Totals totals;
  for (size_t i = 0; i < jobs.size(); ++i) {
    if (Timeline* timeline = Timeline::current())
      timeline->step_names = mapped(programs[i].labels, [&](const RegionLabel& label) {
        return leading_name(jobs[i].workload.graph, label.nodes);
      });
    totals.add(jobs[i], programs[i], simulate(chip, programs[i]));
  }
  return totals;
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
               {"hand_written", "", Style::hidden}},
              {}};
  for (const std::string_view name : kCategoryNames)
    table.columns.push_back({fmt::format("breakdown.{}", name), "", Style::hidden});
  for (const auto& [label, cycles] : layers) {
    const Cycles total = total_of(cycles);
    const int64_t macs = macs_of(workload, label.nodes);
    const bool by_hand = !label.hand_written.empty();
    table.rows.push_back(
        {leading_name(workload.graph, label.nodes), names_of(workload.graph, label.nodes),
         count_of(label.nodes), macs, total.count(), 1e3 * seconds(total, chip.clock),
         real(macs) / (total.real() * real(chip.pes() * chip.macs_per_pe)),
         std::string(
             kCategoryNames.at(std::max_element(cycles.begin(), cycles.end()) - cycles.begin())),
         by_hand ? fmt::format("hand-written {}: {}", label.hand_written, label.mapping)
                 : label.mapping,
         by_hand});
    for (const Cycles part : cycles) table.rows.back().emplace_back(part.count());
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

std::vector<std::string> notes_on(const Workload& workload, const Config& config,
                                  const Totals& totals, const std::string& precision) {
  std::vector<std::string> notes;
  std::vector<std::string> by_hand;
  for (const auto& [label, cycles] : totals.layers) {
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
  if (!totals.absorbed.empty()) {
    notes.push_back("Absorbed into addressing, with no instructions: " +
                    tally(workload.graph, totals.absorbed) + ".");
  }
  return notes;
}

Result run(const Config& config, const Workload& workload) {
  const Parameters chip = read_parameters(config);
  const Totals totals = run_jobs(workload, chip);
  const Breakdown& cycles = totals.cycles;
  const Measurements& measured = totals.units;

  Result result;
  result.machine.clock = chip.clock;
  result.machine.peak_macs_per_cycle = chip.cores * chip.pes() * chip.macs_per_pe;
  result.machine.description = description_of(chip);
  result.machine.external_rate =
      chip.shared_bandwidth > 0 ? chip.shared_left() : chip.read_left() + chip.write_bandwidth;
  result.machine.independent_cores = chip.cores;
  result.machine.memory_name = "OCM";
  result.machine.memory = chip.ocm;
  result.phase_name = "Regions";
  result.phases = totals.phases;
  result.workload.precision = precisions_of(workload.graph, chip.precision);
  result.cycles = total_of(cycles);
  result.fps = real(workload.batch() * chip.cores) / result.latency_seconds();
  for (size_t i = 0; i < kCategories; ++i)
    result.breakdown.emplace_back(kCategoryNames.at(i), cycles[i]);
  const auto in = [&](Category category) { return cycles[static_cast<size_t>(category)]; };
  result.units = {{"array", in(Category::compute) + in(Category::data_array) + in(Category::mac)},
                  {"tile_dma", measured.tile_dma_busy},
                  {"broadcast", measured.broadcast_busy},
                  {"ocm", measured.ocm_busy},
                  {"ddr_read", measured.ddr_read_busy},
                  {"ddr_write", measured.ddr_write_busy}};
  result.ext_read = measured.ddr_read;
  result.ext_write = measured.ddr_written;
  result.figures = {{{"memory.ocm_peak_bytes", "Peak OCM", Style::bytes}, totals.ocm_peak.count()},
                    {{"memory.lrm_peak_bytes", "Peak LRM", Style::bytes}, totals.lrm_peak.count()},
                    {{"memory.spill_bytes", "Spill to DDR", Style::bytes}, totals.spilled.count()},
                    {{"absorbed", "", Style::hidden}, names_of(workload.graph, totals.absorbed)}};
  result.layers = layer_table(workload, chip, totals.layers);
  result.notes = notes_on(workload, config, totals, result.workload.precision);
  add_power_and_area(result, workload, measured.ocm_moved, chip);
  return result;
}

}  // namespace

const Machine& machine() {
  static const Machine gpnpu{
      "gpnpu",
      declared_parameters(),
      {"clock", "cores", "array.rows", "array.cols", "array.macs_per_pe", "array.lrm", "ocm.size",
       "ocm.banks", "tile_dma.width", "broadcast.width", "ddr.read_bandwidth+ddr.write_bandwidth",
       "ddr.shared_bandwidth"},
      [](const Config& config) { read_parameters(config); },
      run};
  return gpnpu;
}

}  // namespace npusim::gpnpu
