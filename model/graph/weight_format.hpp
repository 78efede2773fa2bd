#pragma once

#include "graph/types.hpp"

namespace npusim {

/// How the weights of one product are stored, and the precision in which it runs.
struct WeightFormat {
  Precision precision = Precision::fp16;
  int64_t bits = 16;
  int64_t group_size = 0;  ///< The weights that share a scale, or 0 for an output channel's.

  friend bool operator==(const WeightFormat& a, const WeightFormat& b) {
    return a.precision == b.precision && a.bits == b.bits && a.group_size == b.group_size;
  }
};

/// "4-bit weights in groups of 128".
std::string to_text(const WeightFormat& format);

}  // namespace npusim
