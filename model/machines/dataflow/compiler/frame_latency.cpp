#include "machines/dataflow/compiler/frame_latency.hpp"

#include "core/containers.hpp"
#include "machines/dataflow/timing.hpp"

namespace npusim::dataflow {

FrameLatency::FrameLatency(const Network& network, const Parameters& chip,
                           const std::vector<std::vector<Option>>& options,
                           const std::vector<double>& periods)
    : network_(network), chip_(chip) {
  for (const double period : periods) {
    const auto cycles = [&](const std::vector<Option>& own) {
      return option_for(own, period).cycles;
    };
    samples_.push_back(
        {period, mapped(options, cycles), std::vector<Span>(network.streams.size())});
  }
}

void FrameLatency::follow(const Wiring& wiring) {
  const int64_t index = wiring.end() - 1;
  const Layer& layer = network_.layers[index];
  const Span from_the_host{0, read_cycles(wiring.loaded(), chip_)};
  for (AtPeriod& sample : samples_) {
    const double own = sample.layer_cycles[index];
    Span span;
    for (size_t i = 0; i < layer.reads.size(); ++i) {
      const int64_t stream = layer.reads[i].stream;
      const Span source =
          network_.streams[stream].layer < wiring.first() ? from_the_host : sample.streams[stream];
      // A layer that starts `lead` of a frame after its source has about that share of its own work
      // left when the source ends.
      const double lead = wiring.lead(index, i);
      span.start = std::max(span.start, source.start + lead * (source.end - source.start));
      span.end = std::max(span.end, source.end + lead * own);
    }
    span.end = std::max(span.end, span.start + own);
    for (const int64_t stream : layer.writes) sample.streams[stream] = span;
    sample.latency = index == wiring.first() ? span.end : std::max(sample.latency, span.end);
  }
}

double FrameLatency::cycles_at(double period) const {
  const auto above =
      std::partition_point(samples_.begin(), samples_.end() - 1,
                           [&](const AtPeriod& sample) { return sample.period < period; });
  if (above == samples_.begin() || above->period <= period) return above->latency;
  const AtPeriod& below = above[-1];
  return below.latency + (above->latency - below.latency) * (period - below.period) /
                             (above->period - below.period);
}

}  // namespace npusim::dataflow
