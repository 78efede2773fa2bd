// How long a core's units take. The hardware runs by these, and the compiler plans by them.
#pragma once

#include "machines/cube/program.hpp"

namespace npusim::cube {

constexpr int64_t kAccumulatorBytes = 4;

/// Each gives the cycles of one tile.
inline double cube_cycles(const Product& p, const Parameters& chip) {
  return ratio(p.m, kBlock) * ratio(p.n, kBlock) * ratio(p.depth_bytes, kBlockBytes) +
         real(p.chunks * p.steps) * chip.issue_cycles;
}

inline double mte1_cycles(const Product& p, const Parameters& chip) {
  return real(p.depth_bytes) * (real(p.m) / chip.l0a_width + real(p.n) / chip.l0b_width) +
         real(p.chunks * p.steps) * chip.issue_cycles;
}

/// The UB-fusion block: results leave L0C through the vector unit, which works on them in the UB.
inline double vector_cycles(const Kernel& kernel, const Parameters& chip) {
  const double drain =
      real(kernel.product.m * kernel.product.n * kAccumulatorBytes) / chip.l0c_width;
  return drain + kernel.vector.passes / real(chip.vector_lanes) +
         real(kernel.vector.instructions) * chip.issue_cycles;
}

}  // namespace npusim::cube
