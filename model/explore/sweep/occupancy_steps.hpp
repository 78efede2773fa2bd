#pragma once

#include "explore/sweep/journal.hpp"

namespace npusim {

/// A sentence on the largest step in a sweep of the array's size that comes from PE occupancy:
/// where a larger array gains more than its PEs, because the maps divide better by it. "" where
/// there is none.
std::string note_on_occupancy_steps(const Journal& journal);

}  // namespace npusim
