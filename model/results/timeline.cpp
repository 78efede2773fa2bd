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
  std::vector<Slice>& slices = tracks_[track].slices;
  if (!slices.empty()) start = std::max(start, slices.back().end);
  if (end <= start) return;
  if (!slices.empty() && start - slices.back().end < 1 && slices.back().label == label) {
    slices.back().end = end;
    return;
  }
  ++slices_;
  // Past the limit, a track's last slice is kept only to go on counting.
  if (is_cut_short() && !slices.empty()) slices.pop_back();
  slices.push_back({start, end, std::string(label)});
}

void Timeline::append(const Timeline& other) {
  for (const Track& track : other.tracks_) {
    std::vector<Slice>& slices = tracks_[track_named(track.name)].slices;
    for (const Slice& slice : track.slices) {
      const double start = std::max(offset_ + slice.start, slices.empty() ? 0 : slices.back().end);
      if (start < offset_ + slice.end) slices.push_back({start, offset_ + slice.end, slice.label});
    }
  }
  slices_ += other.slices_;
  offset_ += other.offset_;
}

}  // namespace npusim
