#pragma once

#include <array>

#include "results/statistics.hpp"

namespace npusim::gpnpu {

enum class Category { compute, data_array, mac, data_external, data_ocm };
constexpr std::array<CategoryName, 5> kCategories{
    {{"compute", "Issuing ALU and control instructions"},
     {"data_array", "Moving data among PEs"},
     {"mac", "Issuing MAC instructions, or draining after a dot product"},
     {"data_external", "Waiting for data that comes from DDR, or goes there"},
     {"data_ocm", "Waiting for data to cross between the OCM and the array"}}};

using Breakdown = std::array<Cycles, kCategories.size()>;

}  // namespace npusim::gpnpu
