#pragma once

#include <array>

#include "machines/gpnpu/program.hpp"
#include "results/statistics.hpp"

namespace npusim::gpnpu {

/// Who owns a cycle. The last three together are the category data_ocm.
enum class Owner { compute, data_array, mac, data_external, load_wait, store_wait, broadcast_wait };
constexpr size_t kOwners = 7;
using Owned = std::array<Cycles, kOwners>;

enum class Category { compute, data_array, mac, data_external, data_ocm };
constexpr std::array<CategoryName, 5> kCategories{
    {{"compute", "Issuing ALU and control instructions"},
     {"data_array", "Moving data among PEs"},
     {"mac", "Issuing MAC instructions, or draining after a dot product"},
     {"data_external", "Waiting for data that comes from DDR, or goes there"},
     {"data_ocm", "Waiting for data to cross between the OCM and the array"}}};

constexpr std::array<CategoryName, 3> kOcmWaits{
    {{"load_wait", "Of data_ocm, waiting for a tile to be loaded"},
     {"store_wait", "Of data_ocm, waiting for a tile to be stored"},
     {"broadcast_wait", "Of data_ocm, waiting for weights on the broadcast"}}};

/// Statistics have steps: for each region its launch, and then each of its stages.
inline size_t steps_of(const Region& region) { return 1 + region.stages.size(); }

}  // namespace npusim::gpnpu
