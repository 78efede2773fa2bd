#include "fabric/skipping/totals.hpp"

namespace npusim {
namespace {

int64_t count_in(const Bytes* total) { return total->count(); }
int64_t count_in(const sc_core::sc_time* total) { return static_cast<int64_t>(total->value()); }

void raise_by(Bytes* total, int64_t gain) { *total += Bytes(gain); }
void raise_by(sc_core::sc_time* total, int64_t gain) {
  *total += sc_core::sc_time::from_value(gain);
}

}  // namespace

Totals::Counts Totals::Counts::since(const Counts& earlier) const {
  Counts gain = *this;
  for (size_t i = 0; i < memory.size(); ++i) {
    gain.memory[i].bytes -= earlier.memory[i].bytes;
    gain.memory[i].busy -= earlier.memory[i].busy;
  }
  for (size_t i = 0; i < others.size(); ++i) gain.others[i] -= earlier.others[i];
  return gain;
}

Totals::Counts Totals::Counts::memory_repeated(int64_t times, Bytes read, Bytes written) const {
  const auto moving = [&](const Traffic& once, Bytes bytes) {
    return Traffic{
        bytes, once.busy * (once.bytes.zero() ? real(times) : bytes.real() / once.bytes.real())};
  };
  return {{moving(memory[0], read), moving(memory[1], written)}, {}};
}

Totals::Counts Totals::read() const {
  Counts counts;
  for (size_t i = 0; i < memory_.size(); ++i)
    counts.memory[i] = {*memory_[i].first, *memory_[i].second};
  counts.others.reserve(others_.size());
  for (const auto& total : others_)
    counts.others.push_back(std::visit([](const auto* place) { return count_in(place); }, total));
  return counts;
}

void Totals::add(const Counts& gain) {
  for (size_t i = 0; i < memory_.size(); ++i) {
    *memory_[i].first += gain.memory[i].bytes;
    *memory_[i].second += gain.memory[i].busy;
  }
  for (size_t i = 0; i < gain.others.size(); ++i)
    std::visit([&](auto* place) { raise_by(place, gain.others[i]); }, others_[i]);
}

}  // namespace npusim
