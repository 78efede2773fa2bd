#include "workloads/scenario.hpp"

#include <cmath>
#include <utility>

namespace npusim {
namespace {

/// The least whole number that makes `ratio` whole, to a double's precision. It is a denominator of
/// the ratio's continued fraction.
double denominator_of(double ratio) {
  constexpr double rounding = 1e-14;
  long double rest = ratio - std::floor(ratio);
  double before = 0;
  double denominator = 1;
  for (;;) {
    const double product = ratio * denominator;
    if (rest == 0 || std::abs(product - std::round(product)) <= rounding * product)
      return denominator;
    const long double term = std::floor(1 / rest);
    rest = 1 / rest - term;
    before = std::exchange(denominator, static_cast<double>(term) * denominator + before);
  }
}

}  // namespace

double Scenario::common_period() const {
  const double first = streams[0].rate;
  double periods = 1;
  for (const Stream& stream : streams) periods *= denominator_of(periods * stream.rate / first);
  return periods / first;
}

size_t Scenario::start_of_chain(size_t stream) const {
  while (const std::optional<size_t> after = streams[stream].after) stream = *after;
  return stream;
}

bool Scenario::can_preempt(size_t urgent, size_t running) const {
  if (!preempts || policy == Policy::arrival) return false;
  if (policy == Policy::priority) return streams[urgent].priority > streams[running].priority;
  // Only in a chain can a stream's later job be due before an earlier one.
  return urgent != running || streams[running].after.has_value();
}

double Scenario::jobs_within(double seconds, const Stream& stream) const {
  const double phase = stream.after ? streams[start_of_chain(*stream.after)].phase : stream.phase;
  const double arrivals = std::ceil((seconds - phase) * stream.rate - 1e-6);
  return std::max(arrivals, 1.0) * real(stream.jobs_a_period);
}

double Scenario::jobs_within(double seconds) const {
  double jobs = 0;
  for (const Stream& stream : streams) jobs += jobs_within(seconds, stream);
  return jobs;
}

double Scenario::frames_a_second() const {
  double frames = 0;
  for (const Stream& stream : streams)
    frames += stream.after ? 0 : stream.jobs_a_second() * real(stream.workload.batch());
  return frames;
}

}  // namespace npusim
