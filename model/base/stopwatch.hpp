#pragma once

#include <chrono>

namespace npusim {

class Stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// Of this thread's real time so far. It is for --profile, and never reaches a result.
inline thread_local double seconds_in_simulations = 0;

}  // namespace npusim
