// How far this folder's areas and energies lie from those of real cores. `gpnpu-sim validate`
// measures it, and a test holds these figures against that.
#pragma once

#include <fmt/format.h>

namespace npusim {

/// Factors, either way.
struct KnownError {
  int64_t cores = 0;
  double median = 1;
  double worst = 1;

  std::string text() const {
    return fmt::format("{:.1f}x in the median and {:.1f}x at worst, on {} real cores", median,
                       worst, cores);
  }
};

constexpr KnownError kAreaError{11, 1.5, 2.0};
constexpr KnownError kEnergyError{9, 1.5, 3.1};

}  // namespace npusim
