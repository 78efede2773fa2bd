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
  // Mean residual service time of a broadcast at the OCM.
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

/// Of `bytes` that pass in parts between DDR and a unit, those for which the unit's time does not
/// hide DDR's. In that time DDR could move `meanwhile` bytes.
double not_overlapped(double bytes, double part, double meanwhile) {
  return std::max(bytes - meanwhile, 0.0) + std::min({part, bytes, meanwhile});
}

DdrWalk walk_in(const Conditions& conditions, const Region& region, const Transfer& transfer) {
  const Parameters& chip = conditions.chip;
  return chip.device ? walk_of(transfer, ring_share(conditions, region), chip) : DdrWalk();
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
      ways_(conditions.ways),
      main_(run_of(region, false, chip_)),
      leftover_(run_of(region, true, chip_)) {
  const Reads reads = add_reads(conditions, region);
  const double read = reads.overlapped + reads.exclusive;
  const double written = add_writes(conditions, region);
  const double latency = chip_.ddr_latency * chip_.clock.real();
  in_turn_ = chip_.launch_cycles + on_ddr(reads.exclusive, 0) + (read > 0 ? latency : 0) +
             (written > 0 ? latency : 0);
  streaming_ = on_ddr(read, written);
  const double refetched =
      region.in_ddr(region.fetched_weights() - std::min(region.weights, region.fetched_weights()))
          .real();
  traffic_.ddr = on_ddr(read + refetched, written);
  streaming_reads_ = on_read_channel(read, written);
  traffic_.ddr_reads = on_read_channel(read + refetched, written);
  if (reads.overlapped > 0) traffic_.first_read = Estimate::FirstRead::at_launch;
  if (reads.exclusive > 0) traffic_.first_read = Estimate::FirstRead::on_demand;
  const bool fetched_for_all = conditions.shares_weights && refetched == 0;
  traffic_.first_fetch =
      on_ddr(region.in_ddr(region.weights).real(), 0) / real(fetched_for_all ? ways_ : 1);
  // The later tiles of the last pass still remain when the last weight has arrived.
  const Loops& loops = region.loops;
  if (region.weight_source == WeightSource::fetched_once)
    share_after_weights_ = ratio(loops.tiles - 1, loops.tiles * loops.passes);
}

/// The cores that split the region all do the same.
double RegionEstimator::on_ddr(double read_bytes, double write_bytes) const {
  return read_bytes + write_bytes > 0 ? ddr_cycles(read_bytes, write_bytes, chip_) * real(ways_)
                                      : 0;
}

/// The time that these bytes take from a fetch of weights.
double RegionEstimator::on_read_channel(double read_bytes, double write_bytes) const {
  const double reading = on_ddr(read_bytes, 0);
  if (chip_.shared_bandwidth == 0) return reading;
  const double sharing = (read_bytes + write_bytes) / chip_.shared_left() * chip_.clock.real();
  return std::max(reading, sharing * real(chip_.batches_at_once() * ways_));
}

RegionEstimator::Reads RegionEstimator::add_reads(const Conditions& conditions,
                                                  const Region& region) {
  Reads reads;
  for (const auto* transfers : {&region.loads, &region.broadcasts}) {
    for (const Transfer& transfer : *transfers) {
      const Piece& piece = conditions.graph.pieces[transfer.piece];
      const bool in_ddr = conditions.in_ddr[transfer.piece];
      // An input arrives once, however many slices of it the region reads.
      const bool arrives = piece.arrives() && transfer.is_first_read &&
                           std::none_of(transfers->data(), &transfer, [&](const Transfer& earlier) {
                             return earlier.piece == transfer.piece;
                           });
      if (!in_ddr && !arrives) continue;
      const DdrWalk way = walk_in(conditions, region, transfer);
      const double bytes = in_ddr ? transfer.bytes.real() * way.slowdown
                                  : piece.bytes_at_once(conditions.frames).real();
      if (piece.float_input && !chip_.io_overlap) {
        reads.exclusive += bytes;
        continue;
      }
      reads.overlapped += bytes;
      const double cycles = on_ddr(bytes, 0);
      const bool is_load = transfers == &region.loads;
      streams_.reading += cycles;
      streams_.loading += is_load ? cycles : 0;
      // After the first burst, the rest of a step's bytes arrive while they cross the edge, or
      // while the instructions run beside their broadcast.
      const double step = bytes / real(region.loops.occurrences(transfer.cadence));
      const double meanwhile = is_load ? edge_cycles(transfer.edge, chip_) * bytes / cycles : step;
      const double awaited = not_overlapped(step, chip_.ddr_burst.real(), meanwhile);
      streams_.first_read += cycles * std::max(awaited, real(way.strip - 1)) / bytes;
      if (!in_ddr && transfer.sweeps > 1 && cycles > streams_.swept) {
        streams_.swept = cycles;
        streams_.sweeps = transfer.sweeps;
      }
    }
  }
  return reads;
}

/// Gives the bytes.
double RegionEstimator::add_writes(const Conditions& conditions, const Region& region) {
  double written = 0;
  double last_written = 0;
  for (const Transfer& store : region.stores) {
    if (!conditions.in_ddr[store.piece]) continue;
    const DdrWalk way = walk_in(conditions, region, store);
    const double bytes = store.bytes.real() * way.slowdown;
    written += bytes;
    if (way.strip > 1) {
      last_written += real(way.strip);
      continue;
    }
    const double step = bytes / real(region.loops.occurrences(store.cadence));
    const double handover = std::min(real(handover_of(saturate(step))), step);
    const double meanwhile = edge_cycles(store.edge, chip_) / on_ddr(0, 1);
    last_written += not_overlapped(step, handover, meanwhile);
    streams_.first_handover = std::min(streams_.first_handover, handover / step);
  }
  streams_.writing = on_ddr(0, written);
  streams_.last_write = on_ddr(0, last_written);
  return written;
}

/// From the first load to the last store, if DDR took no time.
double RegionEstimator::tile_cycles(Buffering buffering) const {
  double cycles = pipeline_cycles(main_, buffering, chip_.port_latency);
  if (leftover_.tiles == 0) return cycles;
  // Where the two kinds of tile meet, a spare buffer hides a load and a store.
  const int64_t last = main_.chunks - 1;
  cycles += pipeline_cycles(leftover_, buffering, chip_.port_latency);
  if (buffering.loads > 1)
    cycles -= std::min(leftover_.load.at(0, last + 1), main_.execute.at(last, last + 1));
  if (buffering.stores > 1)
    cycles -= std::min(main_.store.at(last, last + 1), leftover_.execute.at(0, last + 1));
  return cycles;
}

/// The longest path that goes through a whole stream: a read stream and the work that follows its
/// last byte, or a write stream and the work before its first.
double RegionEstimator::paced_by_ddr(double tile_cycles) const {
  const int64_t chunks = main_.chunks;
  double longest = 0;
  if (streams_.reading > 0) {
    const double finishing = main_.execute[Cadence::last_chunk];
    const double last_step = main_.execute.at(chunks - 1, chunks);
    const double after = finishing + (last_step - finishing) * streams_.loading / streams_.reading +
                         main_.store.at(chunks - 1, chunks);
    const double later_sweeps = tile_cycles * ratio(streams_.sweeps - 1, streams_.sweeps);
    longest =
        std::max(streams_.reading + after, streams_.swept + later_sweeps) + streams_.last_write;
  }
  if (streams_.writing > 0) {
    const bool stores_at_once = main_.store.at(0, chunks) > 0;
    const double before =
        streams_.first_read + main_.load.at(0, chunks) +
        (stores_at_once ? main_.execute.at(0, chunks) : main_.execute.per_tile(chunks)) +
        main_.store.at(chunks - 1, chunks) * streams_.first_handover;
    longest = std::max(longest, before + streams_.writing);
  }
  return longest;
}

Estimate RegionEstimator::with(Buffering buffering) const {
  const double tiles = tile_cycles(buffering);
  Estimate result = traffic_;
  result.on_chip =
      in_turn_ + std::max(streams_.first_read + tiles + streams_.last_write, paced_by_ddr(tiles));
  result.after_weights = tiles * share_after_weights_;
  return result;
}

Estimate RegionEstimator::at_best() const {
  return {in_turn_ +
              std::max({main_.executing() + leftover_.executing(),
                        main_.moving() + leftover_.moving(), streams_.reading, streams_.writing}),
          streaming_, traffic_.first_fetch, streaming_reads_};
}

}  // namespace npusim::gpnpu
