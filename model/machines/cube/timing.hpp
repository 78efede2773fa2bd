// How long a core's units take for one tile. Both the hardware and the compiler's estimates use
// these functions.
#pragma once

#include "machines/cube/program.hpp"

namespace npusim::cube {

constexpr int64_t kAccumulatorBytes = 4;

inline double cube_cycles(const Product& p, const Parameters& chip) {
  return ratio(p.m, kBlock) * ratio(p.n, kBlock) * ratio(p.depth_bytes, kBlockBytes) +
         real(p.chunks * p.steps) * chip.issue_cycles;
}

inline double mte1_cycles(const Product& p, const Parameters& chip) {
  return real(p.depth_bytes) * (real(p.m) / chip.l0a_width + real(p.n) / chip.l0b_width) +
         real(p.chunks * p.steps) * chip.issue_cycles;
}

/// Includes draining the sums from L0C, as results leave it through the vector unit into the UB.
inline double vector_cycles(const Kernel& kernel, const Parameters& chip) {
  const double drain =
      real(kernel.product.m * kernel.product.n * kAccumulatorBytes) / chip.l0c_width;
  return drain + kernel.vector.passes / real(chip.vector_lanes) +
         real(kernel.vector.instructions) * chip.issue_cycles;
}

}  // namespace npusim::cube
