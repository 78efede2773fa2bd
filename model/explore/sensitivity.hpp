#pragma once

#include "explore/candidate.hpp"

namespace npusim {

/// What doubling each of the machine's resources buys, and costs. Areas include the DDR interface.
Table sensitivity_of(const Candidate& candidate, const WorkerOptions& workers);

}  // namespace npusim
