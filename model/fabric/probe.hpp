#pragma once

#include "fabric/clock.hpp"
#include "results/timeline.hpp"

namespace npusim {

/// A unit's track in the timeline, if one is being recorded.
class Probe {
 public:
  Probe(Timeline* timeline, const std::string& name, const Clock& clock)
      : timeline_(timeline),
        track_(timeline_ == nullptr ? 0 : timeline_->track_named(name)),
        clock_(clock) {}

  bool is_on() const { return timeline_ != nullptr; }
  void add(const sc_core::sc_time& start, const sc_core::sc_time& end,
           std::string_view label) const {
    if (is_on())
      timeline_->add(track_, clock_.fractional_cycles(start), clock_.fractional_cycles(end), label);
  }
  /// From `start` until now.
  void since(const sc_core::sc_time& start, std::string_view label) const {
    if (is_on()) add(start, time_now(), label);
  }
  void step_since(const sc_core::sc_time& start, size_t step) const {
    if (is_on()) since(start, timeline_->step_names.at(step));
  }
  void add_frame(const sc_core::sc_time& start, const sc_core::sc_time& end, int64_t frame) const {
    if (is_on()) add(start, end, "frame " + std::to_string(frame + 1));
  }

 private:
  Timeline* timeline_;
  size_t track_;
  Clock clock_;
};

}  // namespace npusim
