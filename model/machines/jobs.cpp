#include "machines/jobs.hpp"

#include <map>

namespace npusim {

std::vector<Step> route_of(const Workload& workload, std::vector<Block> blocks) {
  if (!workload.steps.empty()) return workload.steps;
  Step whole;
  whole.blocks = std::move(blocks);
  return {whole};
}

Recording recording_of(const Workload& workload, const std::vector<RecordedBlock>& blocks) {
  double slices = 0;
  double bursts = 0;
  std::map<int64_t, const Recording*> by_number;
  for (const auto& [block, recording] : blocks) {
    slices += real(recording.timeline.slices()) * real(block.times);
    bursts += real(recording.requests.bursts) * real(block.times);
    by_number[block.number] = &recording;
  }
  check_recording_size(slices, bursts,
                       workload.generation ? "use a shorter --prompt, or a lower --generate"
                                           : "use fewer repetitions or a smaller batch");
  Recording whole;
  const auto block_of = [](const RecordedBlock& recorded) { return recorded.block; };
  for (const Step& step : route_of(workload, mapped(blocks, block_of))) {
    for (int64_t pass = 0; pass < step.times; ++pass) {
      // Each repetition has weights and state of its own, which every pass reads again.
      int64_t base = 0;
      for (const Block& block : step.blocks) {
        const Recording& one = *by_number.at(block.number);
        const int64_t size = round_up(one.highest_address(), kMiB);
        for (int64_t i = 0; i < block.times; ++i, base += size) whole.append(one, base);
      }
    }
  }
  return whole;
}

Profile course_along(const std::vector<Step>& route, const std::map<int64_t, Profile>& blocks) {
  Profile whole;
  for (const Step& step : route) {
    Profile once;
    for (const Block& block : step.blocks) once.add(blocks.at(block.number), block.times);
    whole.add(std::move(once), step.times);
  }
  return whole;
}

}  // namespace npusim
