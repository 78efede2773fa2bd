#include "machines/gpnpu/report/switching.hpp"

#include "graph/geometry.hpp"
#include "machines/gpnpu/compiler/ir/kernel.hpp"
#include "machines/gpnpu/report/core_report.hpp"
#include "machines/gpnpu/report/traffic.hpp"
#include "machines/reporting.hpp"

namespace npusim::gpnpu {
namespace {

/// How many outputs each element of a node's first operand goes into, at one tap. A recurrent layer
/// reads a weight from the LRM for each MAC, and a user's kernel is taken to do so.
double outputs_fed_by_an_operand(const Graph& graph, const Node& node) {
  if (node.is(Family::convolution))
    return ratio(graph.shape(node.outputs[0])[1], window_of(graph.signature(node)).groups);
  if (node.is(Family::matrix_product)) return real(contraction_of(graph.signature(node)).n);
  return node.is(Family::experts) ? real(graph.shape(node.outputs[0]).back()) : 1;
}

/// Partitions and passes share out the outputs, and each reads the operands for itself.
void add_macs(Switching& switching, const JobRun<Program>& run, size_t index,
              const std::vector<int64_t>& executed_macs, const Parameters& chip) {
  const Graph& graph = run.job.workload.graph;
  const Region& region = run.program.regions[index];
  const double readers = real(region.tiles.main.partitions * region.loops.passes);
  for (const NodeId id : run.program.labels[index].nodes) {
    if (executed_macs[id] == 0) continue;
    const Node& node = graph.node(id);
    const double macs = real(executed_macs[id]) * real(run.job.block.times);
    const int64_t bytes = activation_bytes(precision_of(graph, node, chip.precision));
    (bytes == 1 ? switching.narrow_macs : switching.wide_macs) += macs;
    switching.operand_bytes += macs * real(bytes) /
                               std::clamp(outputs_fed_by_an_operand(graph, node) / readers, 1.0,
                                          chip.silicon->operand_reuse);
  }
}

/// The cycles of each region, in all its runs.
std::vector<double> cycles_of_regions(const JobRun<Program>& run, const Parameters& chip) {
  const size_t categories = categories_on(chip).size();
  size_t step = 0;
  return mapped(run.program.regions, [&](const Region& region) {
    double cycles = 0;
    for (const size_t end = step + steps_of(region); step < end; ++step) {
      for (size_t category = 0; category < categories; ++category)
        cycles += run.statistics.category(category, step);
    }
    return cycles;
  });
}

/// Puts each region's share of one run in the order of time, within the loops over the slices of a
/// branch and over the parts of the batch.
Profile in_order(const JobRun<Program>& run, const std::vector<double>& cycles,
                 const std::vector<Amounts>& amounts, Hertz clock) {
  const Program& program = run.program;
  Profile repeat;
  for (size_t first = 0; first < program.regions.size(); first = program.end_of_run(first)) {
    const int64_t slices = program.regions[first].branch.slices;
    const double share = 1 / real(program.runs_of(program.regions[first]) * run.job.block.times);
    Profile slice;
    for (size_t i = first; i < program.end_of_run(first); ++i)
      (slices > 1 ? slice : repeat).add(share * cycles[i] / clock.real(), amounts[i] * share);
    if (slices > 1) repeat.add(std::move(slice), slices);
  }
  Profile course;
  course.add(std::move(repeat), program.repeats);
  return course;
}

/// The simulation counts these for the whole job, and the program says how they fall on its
/// regions.
void take_counted_bytes(Switching& switching, const JobRun<Program>& run, const Parameters& chip) {
  const auto of_cores = [&](std::string_view name) {
    if (!chip.splits_frames()) return Bytes(saturate(of_last_core(run.statistics, chip, name)));
    Bytes all;
    for (int64_t core = 0; core < run.program.team_size(); ++core)
      all += run.statistics.bytes(fmt::format("chip.core{}.{}", core, name));
    return all;
  };
  switching.ocm = of_cores("ocm.moved_bytes");
  switching.edge = of_cores("array.edge_bytes");
  switching.broadcast = of_cores("array.broadcast_bytes");
  if (chip.splits_frames()) switching.link = link_bytes_in(run.statistics);
}

}  // namespace

Switching& Switching::operator+=(const Switching& other) {
  array += other.array;
  core_cycles += other.core_cycles;
  ocm += other.ocm;
  edge += other.edge;
  broadcast += other.broadcast;
  link += other.link;
  narrow_macs += other.narrow_macs;
  wide_macs += other.wide_macs;
  operand_bytes += other.operand_bytes;
  decoded += other.decoded;
  return *this;
}

Parts switching_energy_of(const Switching& switching, const Parameters& chip) {
  const Energies& each = chip.silicon->energies;
  const Activity& array = switching.array;
  const double pes = real(chip.pes());
  // Each PE takes one byte from a neighbour in a gather's worth of cycles.
  const double moved_bytes = pes * array.working_on_moves / chip.gather_cycles;
  const double clocked = array.working + (switching.core_cycles - array.working) * each.gated_share;
  Parts energy{
      {"macs", switching.narrow_macs * each.mac + switching.wide_macs * each.wide_mac},
      {"operands", (switching.narrow_macs + 2 * switching.wide_macs) * each.operands},
      {"alu", pes * array.working_on_alu * each.alu},
      {"lrm", (switching.operand_bytes + 2 * moved_bytes + switching.edge.real()) * each.lrm},
      {"mesh", moved_bytes * each.mesh},
      {"ocm", switching.ocm.real() * each.ocm},
      {"edge", switching.edge.real() * each.edge},
      {"broadcast", switching.broadcast.real() * each.broadcast},
      {"instructions", pes * array.issuing * each.instruction},
      {"clock", pes * clocked * each.clock}};
  if (chip.splits_frames()) energy.emplace_back("link", switching.link.real() * each.link);
  if (!chip.sparsity.is_dense())
    energy.emplace_back("sparsity", (energy[0].second + energy[1].second) * each.selecting_share);
  if (chip.decompresses)
    energy.emplace_back("decompression", switching.decoded.real() * each.decoded);
  return energy;
}

JobSwitching switching_of(const JobRun<Program>& run, const std::vector<Activity>& activities,
                          const Parameters& chip) {
  const std::vector<double> cycles = cycles_of_regions(run, chip);
  const std::vector<int64_t> executed_macs = executed_macs_of(run.job.workload, chip.sparsity);
  Switching all;
  std::vector<Amounts> amounts;
  for (size_t i = 0; i < cycles.size(); ++i) {
    Traffic traffic;
    traffic.add(run.program, i, run.job.block.times);
    const Bytes ddr = ddr_bytes_during(i, run, chip) / chip.batches_at_once();
    Switching own{activities[i],
                  cycles[i] * real(run.program.team_size()),
                  traffic.edge + traffic.broadcast + ddr + traffic.link * 2,
                  traffic.edge,
                  traffic.broadcast,
                  traffic.link};
    own.decoded = traffic.decoded;
    add_macs(own, run, i, executed_macs, chip);
    amounts.push_back({sum_of(switching_energy_of(own, chip)), ddr.real()});
    all += own;
  }
  take_counted_bytes(all, run, chip);
  return {all, in_order(run, cycles, amounts, chip.clock)};
}

JobSwitching switching_of(const JobRun<Program>& run, const Parameters& chip) {
  return switching_of(run, with_partners(activities_of(run, 0, chip, nullptr), run, chip), chip);
}

}  // namespace npusim::gpnpu
