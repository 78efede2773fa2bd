#include "machines/gpnpu/compiler/estimate.hpp"

namespace npusim::gpnpu {
namespace {

struct PortTime {
  double total = 0;
  double longest = 0;  ///< Of one command.
};

PortTime port_time(const std::vector<Transfer>& transfers, const Loops& loops,
                   const Parameters& chip) {
  PortTime time;
  double commands = 0;
  for (const Transfer& transfer : transfers) {
    const double occurrences = real(loops.occurrences(transfer.cadence));
    const double cycles = edge_cycles(transfer.edge, chip);
    time.total += occurrences * cycles;
    time.longest += cycles;
    commands = std::max(commands, occurrences);
  }
  return {time.total + commands * chip.port_latency, time.longest + chip.port_latency};
}

double ddr_bytes(const Conditions& conditions, const std::vector<Transfer>& transfers) {
  double bytes = 0;
  for (const Transfer& transfer : transfers)
    bytes += conditions.in_ddr[transfer.piece] ? transfer.bytes.real() : 0;
  return bytes;
}

double stage_cycles(const Stage& stage, const Loops& loops, const Parameters& chip) {
  return real(loops.occurrences(stage.cadence)) *
         issue_cycles(stage.instructions, stage.precision, chip).total();
}

}  // namespace

double array_cycles(const Region& region, const Parameters& chip) {
  double cycles = 0;
  for (const Stage& stage : region.stages) cycles += stage_cycles(stage, region.loops, chip);
  return cycles;
}

double ddr_cycles(double read_bytes, double write_bytes, const Parameters& chip) {
  double seconds = std::max(read_bytes / chip.read_left(), write_bytes / chip.write_bandwidth);
  if (chip.shared_bandwidth > 0)
    seconds = std::max(seconds, (read_bytes + write_bytes) / chip.shared_left());
  return seconds * chip.clock.real() * real(chip.cores);
}

Estimate estimate(const Conditions& conditions, const Region& region) {
  const Parameters& chip = conditions.chip;
  const Loops& loops = region.loops;
  Estimate result;
  double executing = 0;
  for (int64_t index = 0; index < count_of(region.stages); ++index) {
    const Stage& stage = region.stages[index];
    double broadcast = stage.weights.real() * real(loops.tiles);
    for (const Transfer& transfer : region.broadcasts)
      broadcast += transfer.stage == index ? transfer.bytes.real() : 0;
    executing +=
        std::max(stage_cycles(stage, loops, chip), broadcast / chip.broadcast_bytes_per_cycle());
  }

  const PortTime loads = port_time(region.loads, loops, chip);
  const PortTime stores = port_time(region.stores, loops, chip);
  const double step = executing / real(loops.steps());
  double exposed = (region.load_buffers > 1 ? loads.longest : loads.total) +
                   (region.store_buffers > 1 ? stores.longest : stores.total);
  if (loops.chunks > 1 && region.load_buffers > 1) {
    // What moves once a tile has only one chunk to hide behind.
    exposed +=
        real(loops.passes * loops.tiles - 1) * std::max(loads.longest + stores.longest - step, 0.0);
  }
  exposed = std::min(exposed, loads.total + stores.total);
  result.on_chip =
      chip.launch_cycles + std::max(executing + exposed, loads.total + stores.total + step);

  const double refetched =
      (region.fetched_weights() - std::min(region.weights, region.fetched_weights())).real();
  const double reads =
      ddr_bytes(conditions, region.loads) + ddr_bytes(conditions, region.broadcasts);
  const double writes = ddr_bytes(conditions, region.stores);
  result.ddr = ddr_cycles(reads + refetched, writes, chip);
  result.first_fetch = ddr_cycles(region.weights.real(), 0, chip);
  // A stream starts with its region and ends with it, so nothing hides its two ends.
  for (const double cycles : {ddr_cycles(reads, 0, chip), ddr_cycles(0, writes, chip)}) {
    if (cycles > 0)
      result.on_chip += chip.ddr_latency * chip.clock.real() + cycles / real(loops.steps());
  }
  return result;
}

}  // namespace npusim::gpnpu
