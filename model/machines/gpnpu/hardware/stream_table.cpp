#include "machines/gpnpu/hardware/stream_table.hpp"

namespace npusim::gpnpu {

void StreamTable::begin_job(const CoreJob& job, int64_t first_weight) {
  const Program& program = *job.program;
  job_ = &job;
  ddr_bytes.resize(std::max(ddr_bytes.size(), program.regions.size()));
  weights_.emplace(program.weights, watchdog_, changed).skip(first_weight);
  weights_needed_ = first_weight;
  lost_weights_ = {false, {Bytes(), job.lost_weights}, program.resident, job.lost_weights};
  lost_weights_.runs_ahead = true;
  refill_.emplace(lost_weights_, watchdog_, changed);
  part_ = job.team.size() > 1 ? WeightPart{-1, 0, 1} : WeightPart{0, weights_->total(), 1};
}

void StreamTable::open(const std::vector<Stream>& streams, int64_t weights_needed) {
  flows.clear();
  for (const Stream& stream : streams) flows.emplace_back(stream, watchdog_, changed);
  weights_needed_ = weights_needed;
  changed.notify(sc_core::SC_ZERO_TIME);
}

bool StreamTable::end_job() {
  weights_->granted = weights_->issued;
  refill_->close();
  weights_->close();
  flows.clear();
  job_ = nullptr;
  return refill_->issued == refill_->total();
}

const StreamTable::WeightPart& StreamTable::weight_part() {
  // A split program has no sliced branches, so its weights come region by region, in each repeat.
  const std::vector<Region>& regions = job_->program->regions;
  while (part_.end <= weights_->asked() && part_.end < weights_->stream.bytes.count()) {
    const Region& region = regions[(part_.number + 1) % count_of(regions)];
    part_ = {part_.number + 1, part_.end + region.fetched_weights().count(), region.weight_sharers};
  }
  return part_;
}

}  // namespace npusim::gpnpu
