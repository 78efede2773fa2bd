#include "fabric/memory/dram_controller.hpp"

namespace npusim {

DramController::DramController(const DdrParameters& ddr, const DramChannel::Answer& answer)
    : ddr_(ddr) {
  channels_.reserve(ddr.channels);
  for (int64_t i = 0; i < ddr.channels; ++i) channels_.emplace_back(ddr, counts_, answer);
}

int64_t DramController::offer(Bytes address, Bytes size, bool writes, int64_t clock,
                              int64_t request) {
  const int64_t begin = address.count();
  const int64_t end = begin + size.count();
  const int64_t round = ddr_.interleave * ddr_.channels;
  const int64_t last_block =
      std::min((end - 1) / ddr_.interleave, begin / ddr_.interleave + ddr_.channels - 1);
  int64_t bursts = 0;
  for (int64_t block = begin / ddr_.interleave; block <= last_block; ++block) {
    const int64_t channel = block % ddr_.channels;
    // A channel's bytes below an address.
    const auto below = [&](int64_t at) {
      return at / round * ddr_.interleave +
             std::clamp<int64_t>(at % round - channel * ddr_.interleave, 0, ddr_.interleave);
    };
    const int64_t first = below(begin) / ddr_.device->burst_bytes;
    const int64_t count = ceil_div(below(end), ddr_.device->burst_bytes) - first;
    channels_[channel].offer({first, count, writes, clock, request});
    bursts += count;
  }
  return bursts;
}

std::optional<int64_t> DramController::advance(int64_t now) {
  std::optional<int64_t> soonest;
  for (DramChannel& channel : channels_) {
    const std::optional<int64_t> next = channel.advance(now);
    if (next) soonest = std::min(*next, soonest.value_or(*next));
  }
  return soonest;
}

int64_t DramController::drain() {
  int64_t last = 0;
  for (DramChannel& channel : channels_) last = std::max(last, channel.drain());
  return last;
}

}  // namespace npusim
