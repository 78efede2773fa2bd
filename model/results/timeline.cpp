#include "results/timeline.hpp"

#include <algorithm>

namespace npusim {

size_t Timeline::track_named(const std::string& name) {
  const auto found = std::find_if(tracks_.begin(), tracks_.end(),
                                  [&](const Track& track) { return track.name == name; });
  if (found != tracks_.end()) return found - tracks_.begin();
  tracks_.push_back({name, {}});
  return tracks_.size() - 1;
}

void Timeline::add(size_t track, double start, double end, std::string_view label) {
  start += offset_;
  end += offset_;
  latest_ = std::max(latest_, end);
  std::vector<Slice>& slices = tracks_[track].slices;
  if (!slices.empty()) start = std::max(start, slices.back().end);
  if (end <= start || is_cut_short()) return;
  if (!slices.empty() && start - slices.back().end < 1 && slices.back().label == label) {
    slices.back().end = end;
  } else {
    slices.push_back({start, end, std::string(label)});
    ++slices_;
  }
}

}  // namespace npusim
