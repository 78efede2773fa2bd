#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

namespace npusim {

/// A place where a program can stop: before one of its regions or layers, in one of its repeats.
struct Bookmark {
  int64_t repeat = 0;
  size_t region = 0;

  friend bool operator<(Bookmark a, Bookmark b) {
    return std::pair(a.repeat, a.region) < std::pair(b.repeat, b.region);
  }
};

}  // namespace npusim
