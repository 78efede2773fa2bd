#include "machines/gpnpu/report/report.hpp"

#include "core/errors.hpp"
#include "machines/dram_report.hpp"
#include "machines/gpnpu/compiler/ir/kernel.hpp"
#include "machines/gpnpu/report/core_report.hpp"
#include "machines/gpnpu/report/layers.hpp"
#include "machines/reporting.hpp"
#include "patterns/patterns.hpp"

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
  if (chip.splits_frames() && chip.cores > 1)
    ddr += "; frames split over a link of " + rate(chip.link_bandwidth);
  return fmt::format("{}{}x{} PEs with {} MACs and {} LRM each, {} OCM, {}; DDR {}",
                     chip.cores > 1 ? fmt::format("{} cores of ", chip.cores) : "", chip.rows,
                     chip.cols, chip.macs_per_pe, to_text(chip.lrm), to_text(chip.ocm),
                     to_text(chip.clock), ddr);
}

}  // namespace

std::vector<std::string> region_names(const Program& program, const Graph& graph) {
  return mapped(program.labels,
                [&](const RegionLabel& label) { return leading_name(graph, label.named_after()); });
}

void describe_machine(Result& result, const Parameters& chip) {
  result.machine.clock = chip.clock;
  result.machine.peak_macs_per_cycle = chip.cores * chip.pes() * chip.macs_per_pe;
  result.machine.description = description_of(chip);
  const bool shares_a_bus = chip.shared_bandwidth > 0 && chip.shared_left() <= chip.read_left();
  result.machine.external_rate = shares_a_bus ? chip.shared_left() : chip.read_left();
  result.machine.external_write_rate = shares_a_bus ? 0 : chip.write_bandwidth;
  result.machine.independent_cores = chip.batches_at_once();
  result.machine.memory_name = "OCM";
  result.machine.memory = chip.ocm;
  result.machine.roofs = {{"the ALU", true}, {"the array's edge"}};
}

namespace {

/// What the regions leave out on purpose. Work that a requantization does anyway is not left out.
void add_note_on_skips(const std::vector<Run>& runs, std::vector<std::string>& notes) {
  std::vector<std::string> parts;
  for (const auto& [kind, what] :
       {std::pair(Skip::Kind::masked_scores, "an attention's scores, which its mask hides"),
        std::pair(Skip::Kind::undecoded_boxes,
                  "a detector's boxes, which are not selected and so not decoded"),
        std::pair(Skip::Kind::unchosen_experts, "a layer's experts, which no token chooses"),
        std::pair(Skip::Kind::zero_weights, "a layer's MACs, whose weights are zero")}) {
    double most = 0;
    for (const Run& run : runs) {
      for (const RegionLabel& label : run.program.labels) {
        for (const Skip& skip : label.skips)
          most = std::max(most, skip.kind == kind ? skip.share : 0);
      }
    }
    if (most > 0) parts.push_back(fmt::format("up to {:.1f}% of {}", 100 * most, what));
  }
  if (!parts.empty()) notes.push_back(fmt::format("Skips {}.", join(parts, "; ")));
}

std::vector<std::string> notes_on(const Config& config, const std::vector<Run>& runs,
                                  const std::string& precision) {
  std::vector<std::string> notes;
  std::vector<std::string> by_hand;
  std::vector<std::string> unpublished;
  for (const Run& run : runs) {
    for (const RegionLabel& label : run.program.labels) {
      const std::string& kernel = label.hand_written;
      if (kernel == name_of(Pattern::Kind::attention) || kernel == name_of(Pattern::Kind::decode)) {
        append_once(by_hand, kernel);
      } else if (!kernel.empty()) {
        append_once(unpublished, kernel == kDecoderAttention
                                     ? "a decoder's attention, which broadcasts its keys and skips "
                                       "masked ones"
                                     : kernel);
      }
    }
  }
  if (!unpublished.empty())
    notes.push_back(fmt::format("Assumes a hand-written kernel for {}. The vendor publishes none.",
                                join(unpublished, ", and for ")));
  if (!by_hand.empty()) {
    notes.push_back(fmt::format("Assumes a hand-written kernel, as the vendor used, for: {}.",
                                join(by_hand, ", ")));
  }
  add_note_on_skips(runs, notes);
  for (const std::string format : {"int16", "fp16"}) {
    if (!has_part(precision, format) && !(format == "fp16" && has_part(precision, "a16"))) continue;
    const std::string key = fmt::format("cost.{}_mac", format);
    notes.push_back(fmt::format(
        "The {} rate is {}: {} a MAC instruction ({}). Utilization is against the int8 peak.",
        format, name_of(config.setting(key).origin), config.text(key), key));
  }
  if (config.count("cores") > 1 && config.text("multicore.mode") == "frames")
    notes.emplace_back(
        "Each core runs a batch of its own. FPS and traffic count all cores. With "
        "multicore.mode=split they work on one batch together.");
  return notes;
}

/// Summed over the jobs.
int64_t of_last_cores(const std::vector<Run>& runs, const Parameters& chip, std::string_view name) {
  double sum = 0;
  for (const Run& run : runs) sum += of_last_core(run.statistics, chip, name);
  return saturate(sum);
}

CycleCounts units_of(const Statistics& all, const std::vector<Run>& runs, const Parameters& chip) {
  CycleCounts units{{"array", all.cycles("breakdown.compute") + all.cycles("breakdown.data_array") +
                                  all.cycles("breakdown.mac")},
                    {"tile_dma", Cycles(of_last_cores(runs, chip, "array.edge_busy"))},
                    {"broadcast", Cycles(of_last_cores(runs, chip, "array.broadcast_busy"))},
                    {"ocm", Cycles(of_last_cores(runs, chip, "ocm.busy"))},
                    {"ddr_read", all.cycles("memory.read_busy")},
                    {"ddr_write", all.cycles("memory.write_busy")}};
  if (chip.splits_frames()) units.emplace_back("link", all.cycles("chip.link.busy"));
  return units;
}

/// A detector's tail that runs as plain operators costs far more than the hand-written kernel.
void warn_of_lost_decodes(Result& result, const std::vector<Run>& runs, const Graph& graph) {
  std::vector<bool> is_hand_written(graph.nodes().size());
  for (const Run& run : runs) {
    for (const RegionLabel& label : run.program.labels) {
      for (const NodeId id :
           label.hand_written.empty() ? std::vector<NodeId>() : run.job.in_source(label.nodes))
        is_hand_written[id] = true;
    }
  }
  for (const Node& node : graph.nodes()) {
    if (is_hand_written[graph.id_of(node)] || !selects_among_maps(graph, node)) continue;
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
              const std::vector<JobRun<Program>>& runs, const Rerun& rerun) {
  Result result = summed(runs);
  describe_machine(result, chip);
  result.workload.independent = workload.independent;
  result.workload.is_a_request = workload.generation != nullptr;
  result.phase_name = "Regions";
  result.workload.precision = precisions_of(workload.graph, chip.precision);
  result.workload.weight_formats = weight_formats_of(workload.graph, chip.precision);
  result.fps = real(workload.batch() * chip.batches_at_once()) / result.latency_seconds();
  result.units = units_of(result.statistics, runs, chip);
  add_external_traffic(result);
  result.masked_macs = masked_macs_of(workload);
  result.skipped_zeros = zeros_skipped_in(workload, chip.sparsity);
  const std::vector<std::vector<Activity>> activities = add_layers(result, workload, chip, runs);
  result.figures.push_back(datum("regions", result.hardware_layers));
  Activity activity;
  for (const Run& run : runs) {
    for (const Activity& region : activities[&run - runs.data()]) activity += region;
    result.blocks[run.job.block.number] = once(run);
  }
  add_parts_of_waits(result, chip);
  result.tables.push_back(
      utilization_walk(cycles_of_a_batch(result.statistics, chip), activity,
                       ratio(workload.macs() - result.masked_macs - result.skipped_zeros,
                             chip.pes() * chip.macs_per_pe)));
  result.notes = notes_on(config, runs, result.workload.precision);
  if (chip.splits_frames()) {
    add_cores(result, chip);
    add_link(result, config);
  }
  warn_of_lost_decodes(result, runs, workload.graph);
  std::vector<NodeId> absorbed;
  for (const Run& run : runs) append(absorbed, run.job.in_source(run.program.absorbed_nodes));
  add_absorbed(result, workload.graph, absorbed);
  add_dram(result, config, chip);
  add_power(result, workload, runs, activities, chip, rerun);
  add_silicon(result, config, chip);
  return result;
}

}  // namespace npusim::gpnpu
