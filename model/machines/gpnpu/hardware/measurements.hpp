#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "machines/gpnpu/program.hpp"

namespace npusim::gpnpu {

enum class Category { compute, data_array, mac, data_external, data_ocm };
constexpr size_t kCategories = 5;
constexpr std::array<std::string_view, kCategories> kCategoryNames{"compute", "data_array", "mac",
                                                                   "data_external", "data_ocm"};

using Breakdown = std::array<Cycles, kCategories>;

/// What the hardware did. Times are those of the core that finished last; traffic is all cores'.
struct Measurements {
  std::vector<Breakdown> regions;
  Cycles tile_dma_busy;
  Cycles broadcast_busy;
  Cycles ocm_busy;
  Cycles ddr_read_busy;
  Cycles ddr_write_busy;
  Bytes ocm_moved;  ///< By one core.
  Bytes ddr_read;
  Bytes ddr_written;
};

/// Runs a program on every core of a chip that has a DDR to itself.
Measurements simulate(const Parameters& chip, const Program& program);

}  // namespace npusim::gpnpu
