#include "machines/gpnpu/report/traffic.hpp"

namespace npusim::gpnpu {

void Traffic::add(const Program& team, size_t region, int64_t times) {
  for (int64_t rank = 0; rank < team.team_size(); ++rank)
    add(team.of_rank(rank), team.of_rank(rank).regions[region], rank, times);
}

void Traffic::add(const Program& program, const Region& region, int64_t rank, int64_t times) {
  const int64_t runs = program.runs_of(region) * times;
  const bool shares_weights = region.weight_sharers > 1;
  if (rank == 0 || !shares_weights) {
    ddr_read += program.weights_from_ddr(region) * times;
    if (!region.saved_weights.zero()) decoded += program.weight_traffic(region) * times;
  }
  if (rank == 0 && shares_weights) link += program.weight_traffic(region) * times;
  for (const Stream& stream : region.streams)
    (stream.crosses_link() ? link : stream.writes ? ddr_written : ddr_read) += stream.bytes * runs;
  spilled += region.spilled * runs;
  for (const Transfer& load : region.loads) edge += load.bytes * runs;
  for (const Transfer& store : region.stores) edge += store.bytes * runs;
  for (const Transfer& operand : region.broadcasts) broadcast += operand.bytes * runs;
  broadcast += region.weights * region.loops.tiles * runs;
  ocm_peak = std::max(ocm_peak, region.ocm_in_use);
  lrm_peak = std::max(lrm_peak, region.lrm_in_use);
}

Bytes ddr_bytes_during(size_t region, const JobRun<Program>& run, const Parameters& chip) {
  double bytes = 0;
  for (int64_t core = 0; core < run.program.team_size() * chip.batches_at_once(); ++core)
    bytes += run.statistics.number(fmt::format("chip.core{}.ddr_dma.moved_bytes", core), region);
  return Bytes(saturate(bytes));
}

}  // namespace npusim::gpnpu
