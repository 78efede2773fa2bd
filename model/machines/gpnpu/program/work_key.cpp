#include "machines/gpnpu/program/work_key.hpp"

namespace npusim::gpnpu {

CacheKey work_of(const Region& region) {
  KeyWriter work;
  const auto& [passes, tiles, chunks, leftover_tiles] = region.loops;
  const auto& [loads, stores, stores_lead] = region.buffering;
  work.add(passes, tiles, chunks, leftover_tiles, loads, stores, stores_lead, region.branch.slices,
           region.holds_weights, region.weights.count(), region.weight_source,
           region.resident_weights.size.count(), region.streams.size());
  for (const Stream& stream : region.streams)
    work.add(stream.writes, stream.buffer.size.count(), stream.bytes.count(), stream.exclusive,
             stream.runs_ahead, stream.strip);
  for (const auto* transfers : {&region.loads, &region.broadcasts, &region.stores}) {
    work.add(transfers->size());
    for (const Transfer& transfer : *transfers) {
      work.add(transfer.cadence, transfer.bytes.count(), transfer.sweeps, transfer.ocm.size.count(),
               transfer.stream, transfer.stage);
      for (const auto& [rows, element_bytes, addresses] : {transfer.edge, transfer.leftover_edge})
        work.add(rows, element_bytes, addresses);
    }
  }
  for (const auto* stages : {&region.stages, &region.leftover_stages}) {
    work.add(stages->size());
    for (const Stage& stage : *stages) {
      const auto& [mac, drain, simple, requantize, nonlinear, divide, gather, hop, crossing] =
          stage.instructions;
      work.add(stage.cadence, stage.precision, stage.weights.count(), mac, drain, simple,
               requantize, nonlinear, divide, gather, hop, crossing);
    }
  }
  return work.key();
}

}  // namespace npusim::gpnpu
