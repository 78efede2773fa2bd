#pragma once

#include <string>
#include <vector>

#include <utility>
#include "base/quantities.hpp"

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

  static constexpr int64_t kMostSlices = 500'000;

  /// The one that simulations record into now, or null.
  static Timeline* current() { return current_; }

  /// Makes a timeline, or with null none, the current one while it lives.
  class Scope {
   public:
    explicit Scope(Timeline* timeline) : before_(std::exchange(current_, timeline)) {}
    ~Scope() { current_ = before_; }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    Timeline* before_;
  };

  size_t track_named(const std::string& name);
  /// In the order of time. A slice that goes on from one with its label extends it.
  void add(size_t track, double start, double end, std::string_view label);
  /// Simulations of one run follow each other, so the next starts where this one ended.
  void end_simulation() { offset_ = latest_; }

  const std::vector<Track>& tracks() const { return tracks_; }
  bool is_cut_short() const { return slices_ >= kMostSlices; }

  /// What the hardware's numbered steps, such as regions or kernels, stand for.
  std::vector<std::string> step_names;

 private:
  static inline thread_local Timeline* current_ = nullptr;

  std::vector<Track> tracks_;
  int64_t slices_ = 0;
  double offset_ = 0;
  double latest_ = 0;
};

}  // namespace npusim
