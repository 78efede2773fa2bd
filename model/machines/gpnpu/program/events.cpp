#include "machines/gpnpu/program/events.hpp"

namespace npusim::gpnpu {
namespace {

double events_of_one_core(const Program& program, const Parameters& chip) {
  // A burst or a transfer is one event at the OCM, and another at its other end.
  const auto bursts = [&](const Stream& stream) {
    return 2 * stream.bytes.real() / std::max(burst_of(stream, chip).real(), 1.0);
  };
  double events = 0;
  for (const Region& region : program.regions) {
    double once =
        real(region.loops.steps()) *
        real(2 * (count_of(region.loads) + count_of(region.stores)) + count_of(region.stages));
    once += region.weights.real() * real(region.loops.tiles) / kMiB;
    for (const Stream& stream : region.streams) once += bursts(stream);
    for (const auto* transfers : {&region.loads, &region.broadcasts, &region.stores}) {
      for (const Transfer& transfer : *transfers) once += transfer.bytes.real() / kMiB;
    }
    events += once * real(region.branch.slices);
  }
  return events * real(program.repeats) + bursts(program.weights);
}

}  // namespace

double count_events(const Program& program, const Parameters& chip) {
  double events = 0;
  for (int64_t rank = 0; rank < program.team_size(); ++rank)
    events += events_of_one_core(program.of_rank(rank), chip);
  return events;
}

}  // namespace npusim::gpnpu
