#pragma once

#include <string>
#include <vector>

#include "core/quantities.hpp"

namespace npusim {

/// What each unit did and when. Times are in cycles from the start of the run.
class Timeline {
 public:
  struct Slice {
    double start;
    double end;
    std::string label;
  };
  struct Track {
    std::string name;
    std::vector<Slice> slices;
  };

  static constexpr int64_t kMostSlices = 3'000'000;

  size_t track_named(const std::string& name);
  /// Add a track's slices in the order of time. A slice that continues the last one, with the same
  /// label, extends it.
  void add(size_t track, double start, double end, std::string_view label);
  /// Simulations of one run follow each other, so the next starts where this one ended.
  void end_simulation(Cycles length) { offset_ += length.real(); }
  /// Adds the simulations of `other` after its own.
  void append(const Timeline& other);

  const std::vector<Track>& tracks() const { return tracks_; }
  /// All slices, including those past the limit, which `tracks` leaves out.
  int64_t slices() const { return slices_; }
  bool is_cut_short() const { return slices_ > kMostSlices; }

  /// What the hardware's numbered steps, such as regions or kernels, stand for.
  std::vector<std::string> step_names;

 private:
  std::vector<Track> tracks_;
  int64_t slices_ = 0;
  double offset_ = 0;
};

}  // namespace npusim
