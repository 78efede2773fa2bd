#include "results/recording.hpp"

#include <cmath>

#include "core/errors.hpp"
#include "core/limits.hpp"

namespace npusim {

void Recording::append(const Recording& other, int64_t base) {
  timeline.append(other.timeline);
  requests.burst_bytes = other.requests.burst_bytes;
  requests.period = other.requests.period;
  for (DramRequest request : other.requests.requests) {
    request.address += base;
    request.clock += std::llround(requests.start / requests.period);
    requests.requests.push_back(request);
  }
  requests.bursts += other.requests.bursts;
  requests.start += other.requests.start;
}

int64_t Recording::highest_address() const {
  int64_t highest = 0;
  for (const DramRequest& request : requests.requests)
    highest = std::max(highest, request.address + request.bursts * requests.burst_bytes);
  return highest;
}

void check_recording_size(double slices, double bursts, std::string_view advice) {
  if (slices > real(Timeline::kMostSlices))
    fail("the run's {} slices are past the limit of {} for --timeline; {}",
         with_commas(saturate(slices)), with_commas(Timeline::kMostSlices), advice);
  if (bursts > real(limits::kTracedBursts))
    fail("the run's {} bursts are past the limit of {} for --dram-trace; {}",
         with_commas(saturate(bursts)), with_commas(limits::kTracedBursts), advice);
}

void check_recording_size(const Recording& recording, std::string_view advice) {
  check_recording_size(real(recording.timeline.slices()), real(recording.requests.bursts), advice);
}

}  // namespace npusim
