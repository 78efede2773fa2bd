#include "fabric/traffic_log.hpp"

#include "core/arithmetic.hpp"

namespace npusim {
namespace {

constexpr size_t kTrafficBins = 2048;

double ticks_of(const sc_core::sc_time& time) { return static_cast<double>(time.value()); }

/// Calls `visit(bin, ticks)` with each bin's part of the interval.
template <typename Visit>
void for_each_bin(double start, double end, double width, Visit visit) {
  for (auto bin = static_cast<size_t>(start / width); bin < kTrafficBins && start < end; ++bin) {
    const double until = std::min(end, static_cast<double>(bin + 1) * width);
    visit(bin, until - start);
    start = until;
  }
}

}  // namespace

void TrafficLog::reach(double time) {
  if (bins_.empty()) {
    bins_.resize(kTrafficBins);
    width_ = std::max(time / 16, 1.0);
  }
  for (; time > width_ * kTrafficBins; width_ *= 2) {
    for (size_t bin = 0; bin < kTrafficBins; ++bin)
      bins_[bin] = 2 * bin < kTrafficBins ? bins_[2 * bin] + bins_[2 * bin + 1] : Amounts();
  }
}

void TrafficLog::spread(double start, double end, Amounts bytes) {
  for_each_bin(start, end, width_,
               [&](size_t bin, double ticks) { bins_[bin] += bytes * (ticks / (end - start)); });
}

Amounts TrafficLog::within(double start, double end) const {
  Amounts bytes;
  for_each_bin(start, end, width_,
               [&](size_t bin, double ticks) { bytes += bins_[bin] * (ticks / width_); });
  return bytes;
}

void TrafficLog::add(const sc_core::sc_time& start, const sc_core::sc_time& end, Amounts bytes) {
  const double last = std::max(ticks_of(end), ticks_of(start) + 1);
  reach(last);
  spread(ticks_of(start), last, bytes);
}

void TrafficLog::add_like(const sc_core::sc_time& model, const sc_core::sc_time& start,
                          const sc_core::sc_time& end, Amounts bytes) {
  reach(ticks_of(end));
  const double earlier = ticks_of(start) - ticks_of(model);
  const Amounts then = within(ticks_of(model), ticks_of(end) - earlier);
  const Amounts factors = bytes.over(then);
  std::vector<std::pair<size_t, Amounts>> copies;
  double at = ticks_of(model);
  for_each_bin(ticks_of(start), ticks_of(end), width_, [&](size_t bin, double ticks) {
    copies.emplace_back(bin, within(at, at + ticks) * factors);
    at += ticks;
  });
  for (const auto& [bin, copy] : copies) bins_[bin] += copy;
}

Profile TrafficLog::profile(const sc_core::sc_time& end, double seconds) const {
  Profile profile;
  if (bins_.empty()) return profile;
  const double last = ticks_of(end);
  const double quiet = last - std::min(last, width_ * kTrafficBins);
  double gap = 0;
  for_each_bin(0, last, width_, [&](size_t bin, double ticks) {
    if (bins_[bin].sum() == 0) {
      gap += ticks;
      return;
    }
    profile.add(seconds * std::exchange(gap, 0) / last, {});
    profile.add(seconds * ticks / last, bins_[bin]);
  });
  profile.add(seconds * (gap + quiet) / last, {});
  return profile;
}

}  // namespace npusim
