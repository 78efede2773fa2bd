#pragma once

#include <array>
#include <numeric>

#include "machines/cube/program.hpp"

namespace npusim::cube {

/// A cycle belongs to the first of these pipes that is busy, and to `launch` between kernels.
enum class Pipe { cube, vector, mte1, mte2, mte3, launch };
constexpr size_t kPipes = 5;
constexpr std::array<std::string_view, kPipes + 1> kCategoryNames{"cube", "vector", "mte1",
                                                                  "mte2", "mte3",   "launch"};

/// Of the core that finished last.
struct KernelMeasurements {
  std::array<Cycles, kPipes + 1> breakdown{};
  std::array<double, kPipes> busy{};

  Cycles cycles() const { return std::accumulate(breakdown.begin(), breakdown.end(), Cycles()); }
  KernelMeasurements& operator+=(const KernelMeasurements& other) {
    for (size_t i = 0; i < breakdown.size(); ++i) breakdown[i] += other.breakdown[i];
    for (size_t i = 0; i < busy.size(); ++i) busy[i] += other.busy[i];
    return *this;
  }
};

struct Measurements {
  std::vector<KernelMeasurements> kernels;
  Bytes ddr_read;
  Bytes ddr_written;
  Cycles ddr_busy;
};

/// Refuses a program that would take too long to simulate.
Measurements simulate(const Parameters& chip, const Program& program);

}  // namespace npusim::cube
