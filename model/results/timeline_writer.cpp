#include <cmath>
#include <nlohmann/json.hpp>

#include "core/errors.hpp"
#include "results/writers.hpp"

namespace npusim {
namespace {

/// A viewer multiplies microseconds by 1,000 and truncates, which turns 1.001 into 1,000 ns. This
/// gives the first double that comes back as the same whole nanoseconds.
double microseconds_surviving_truncation(double nanoseconds) {
  double microseconds = nanoseconds / 1e3;
  while (microseconds * 1e3 < nanoseconds) microseconds = std::nextafter(microseconds, HUGE_VAL);
  return microseconds;
}

}  // namespace

std::string to_trace_events(const Timeline& timeline, const Result& result) {
  const auto quoted = [](const std::string& text) {
    return nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
  };
  // Whole nanoseconds, so that rounding never makes two slices of a track overlap.
  const auto nanoseconds = [&](double cycles) {
    return std::round(cycles / result.machine.clock.real() * 1e9);
  };
  std::string text =
      fmt::format(R"({{"schema":{},"displayTimeUnit":"ns","traceEvents":[
{{"ph":"M","pid":1,"name":"process_name","args":{{"name":{}}}}})",
                  kResultSchema, quoted(result.workload.name + " on " + result.machine.name));
  int64_t thread = 0;
  for (const Timeline::Track& track : timeline.tracks()) {
    if (track.slices.empty()) continue;
    text += fmt::format(R"(,
{{"ph":"M","pid":1,"tid":{0},"name":"thread_name","args":{{"name":{1}}}}},
{{"ph":"M","pid":1,"tid":{0},"name":"thread_sort_index","args":{{"sort_index":{0}}}}})",
                        ++thread, quoted(track.name));
    for (const Timeline::Slice& slice : track.slices) {
      const double start = nanoseconds(slice.start);
      const double duration = nanoseconds(slice.end) - start;
      // A viewer would nest an empty slice in the one that starts with it.
      if (duration == 0) continue;
      text += fmt::format(R"(,
{{"ph":"X","pid":1,"tid":{},"ts":{},"dur":{},"name":{}}})",
                          thread, microseconds_surviving_truncation(start),
                          microseconds_surviving_truncation(duration), quoted(slice.label));
    }
  }
  return text + "\n]}\n";
}

}  // namespace npusim
