#include "machines/gpnpu/compiler/cost/estimate.hpp"
#include "machines/gpnpu/compiler/memory/ddr_runs.hpp"
#include "machines/gpnpu/compiler/memory/ocm_plan.hpp"

namespace npusim::gpnpu {
namespace {

TileRun run_of(const Region& region, bool leftover, const Parameters& chip) {
  const Loops& loops = region.loops;
  TileRun run;
  run.tiles = loops.passes * (leftover ? loops.leftover_tiles : loops.tiles - loops.leftover_tiles);
  run.chunks = loops.chunks;
  if (run.tiles == 0) return run;
  const std::vector<Stage>& stages = leftover ? region.leftover_stages : region.stages;
  const double width = std::min(chip.broadcast_bytes_per_cycle(), chip.ocm_bytes_per_cycle());
  // A tile that comes at a random moment finds half of some broadcast ahead of it at the OCM.
  double queued = 0;
  for (int64_t index = 0; index < count_of(stages); ++index) {
    const Stage& stage = stages[index];
    double broadcast = stage.weights.real() * real(loops.tiles);
    for (const Transfer& transfer : region.broadcasts)
      broadcast += transfer.stage == index ? transfer.bytes.real() : 0;
    broadcast /= real(loops.occurrences(stage.cadence));
    run.execute[stage.cadence] += std::max(stage.issue_cycles(chip).total(), broadcast / width);
    queued += real(loops.per_tile(stage.cadence)) *
              std::pow(broadcast / chip.ocm_bytes_per_cycle(), 2) / 2;
  }
  queued = loops.steps() > 1 ? queued / std::max(run.execute.per_tile(run.chunks), 1.0) : 0;
  // Either end of a transfer can be the slower one.
  const auto crossing = [&](const Transfer& transfer) {
    const double bytes = transfer.bytes.real() / real(loops.occurrences(transfer.cadence));
    return std::max(edge_cycles(transfer.edge_of(leftover), chip),
                    queued + bytes / chip.ocm_bytes_per_cycle());
  };
  for (const Transfer& load : region.loads) run.load[load.cadence] += crossing(load);
  for (const Transfer& store : region.stores) run.store[store.cadence] += crossing(store);
  return run;
}

}  // namespace

double ddr_cycles(double read_bytes, double write_bytes, const Parameters& chip) {
  double seconds = std::max(read_bytes / chip.read_left(), write_bytes / chip.write_bandwidth);
  if (chip.shared_bandwidth > 0)
    seconds = std::max(seconds, (read_bytes + write_bytes) / chip.shared_left());
  return seconds * chip.clock.real() * real(chip.batches_at_once());
}

RegionEstimator::RegionEstimator(const Conditions& conditions, const Region& region)
    : chip_(conditions.chip),
      main_(run_of(region, false, chip_)),
      leftover_(run_of(region, true, chip_)) {
  // The cores that split the region all do the same.
  const auto on_ddr = [&](double read_bytes, double write_bytes) {
    return ddr_cycles(read_bytes, write_bytes, chip_) * real(conditions.ways);
  };
  double reads = 0;
  double exclusive_reads = 0;
  double writes = 0;
  // A stream starts with its region and ends with it, so nothing hides its two ends.
  double first_reads = 0;
  double last_writes = 0;
  const auto in_one_step = [&](double bytes, const Transfer& transfer) {
    return bytes / real(region.loops.occurrences(transfer.cadence));
  };
  // Bytes count as many times as short runs make them slower.
  const auto walk = [&](const Transfer& transfer) {
    return chip_.device ? walk_of(transfer, ring_share(conditions, region), chip_) : DdrWalk();
  };
  for (const auto* transfers : {&region.loads, &region.broadcasts}) {
    for (const Transfer& transfer : *transfers) {
      const Piece& piece = conditions.graph.pieces[transfer.piece];
      // An input arrives once, however many slices of it the region reads.
      const bool arrives = piece.arrives() && transfer.is_first_read &&
                           std::none_of(transfers->data(), &transfer, [&](const Transfer& earlier) {
                             return earlier.piece == transfer.piece;
                           });
      if (!conditions.in_ddr[transfer.piece] && !arrives) continue;
      const DdrWalk way = walk(transfer);
      const double bytes = conditions.in_ddr[transfer.piece]
                               ? transfer.bytes.real() * way.slowdown
                               : piece.bytes_at_once(conditions.frames).real();
      const bool exclusive = piece.float_input && !chip_.io_overlap;
      (exclusive ? exclusive_reads : reads) += bytes;
      if (!exclusive) first_reads += std::max(in_one_step(bytes, transfer), real(way.strip - 1));
    }
  }
  for (const Transfer& store : region.stores) {
    if (!conditions.in_ddr[store.piece]) continue;
    const DdrWalk way = walk(store);
    writes += store.bytes.real() * way.slowdown;
    if (way.strip > 1) {
      last_writes += real(way.strip);
      continue;
    }
    const double last = in_one_step(store.bytes.real() * way.slowdown, store);
    const double meanwhile = edge_cycles(store.edge, chip_) / on_ddr(0, 1);
    last_writes += std::max(last - meanwhile, 0.0) +
                   std::min({real(handover_of(saturate(last))), last, meanwhile});
  }

  const double latency = chip_.ddr_latency * chip_.clock.real();
  const double exclusive = on_ddr(exclusive_reads, 0);
  in_turn_ = chip_.launch_cycles + exclusive + (reads + exclusive_reads > 0 ? latency : 0) +
             (writes > 0 ? latency : 0);
  streaming_ = on_ddr(reads + exclusive_reads, writes);
  const double refetched =
      (region.fetched_weights() - std::min(region.weights, region.fetched_weights())).real();
  traffic_.ddr = on_ddr(reads + exclusive_reads + refetched, writes);
  const bool fetched_for_all = conditions.shares_weights && refetched == 0;
  traffic_.first_fetch =
      on_ddr(region.weights.real(), 0) / real(fetched_for_all ? conditions.ways : 1);
  stream_ends_ = on_ddr(first_reads, 0) + on_ddr(0, last_writes);
}

Estimate RegionEstimator::with(Buffering buffering) const {
  Estimate result = traffic_;
  result.on_chip = in_turn_ + stream_ends_ + pipeline_cycles(main_, buffering, chip_.port_latency);
  if (leftover_.tiles == 0) return result;
  // Where the two kinds of tile meet, a spare buffer hides a load and a store.
  const int64_t last = main_.chunks - 1;
  result.on_chip += pipeline_cycles(leftover_, buffering, chip_.port_latency);
  if (buffering.loads > 1)
    result.on_chip -= std::min(leftover_.load.at(0, last + 1), main_.execute.at(last, last + 1));
  if (buffering.stores > 1)
    result.on_chip -= std::min(main_.store.at(last, last + 1), leftover_.execute.at(0, last + 1));
  return result;
}

Estimate RegionEstimator::at_best() const {
  return {in_turn_ + std::max(main_.executing() + leftover_.executing(),
                              main_.moving() + leftover_.moving()),
          streaming_, traffic_.first_fetch};
}

}  // namespace npusim::gpnpu
