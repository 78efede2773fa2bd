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
  for (size_t i = 0; i < of_memory.size(); ++i) gain.of_memory[i] -= earlier.of_memory[i];
  for (size_t i = 0; i < others.size(); ++i) gain.others[i] -= earlier.others[i];
  return gain;
}

Totals::Counts Totals::Counts::memory_repeated(int64_t times, Bytes read, Bytes written) const {
  const auto moving = [&](const Traffic& once, Bytes bytes) {
    return Traffic{
        bytes, once.busy * (once.bytes.zero() ? real(times) : bytes.real() / once.bytes.real())};
  };
  Counts gain{{moving(memory[0], read), moving(memory[1], written)}, of_memory, {}};
  const double factor = bytes().sum() > 0 ? gain.bytes().sum() / bytes().sum() : real(times);
  for (double& count : gain.of_memory) count *= factor;
  return gain;
}

Totals::Counts Totals::read() const {
  Counts counts;
  for (size_t i = 0; i < memory_.size(); ++i)
    counts.memory[i] = {*memory_[i].first, *memory_[i].second};
  for (const double* total : of_memory_) counts.of_memory.push_back(*total);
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
  for (size_t i = 0; i < gain.of_memory.size(); ++i) *of_memory_[i] += gain.of_memory[i];
  for (size_t i = 0; i < gain.others.size(); ++i)
    std::visit([&](auto* place) { raise_by(place, gain.others[i]); }, others_[i]);
}

bool Totals::fits_within(const Counts& gain, const sc_core::sc_time& time) const {
  for (size_t i = 0; i < gain.others.size(); ++i) {
    if (std::holds_alternative<sc_core::sc_time*>(others_[i]) && gain.others[i] > count_in(&time))
      return false;
  }
  return gain.memory[0].busy <= time && gain.memory[1].busy <= time;
}

}  // namespace npusim
