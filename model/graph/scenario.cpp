#include "graph/scenario.hpp"

#include <numeric>

namespace npusim {

double Scenario::common_period() const {
  constexpr double steps_of_a_hertz = 1e6;
  int64_t divisor = 0;
  for (const Stream& stream : streams)
    divisor = std::gcd(divisor, std::llround(stream.rate * steps_of_a_hertz));
  // The result is a whole number of the first stream's periods, so it stays exact for a rate that
  // is finer than a microhertz.
  const double rate = streams[0].rate;
  return std::round(rate * steps_of_a_hertz / real(divisor)) / rate;
}

double Scenario::jobs_within(double seconds, const Stream& stream) const {
  const Stream* start = &stream;
  while (start->after) start = &streams[*start->after];
  const double arrivals = std::ceil((seconds - start->phase) * stream.rate - 1e-6);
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
