#pragma once

#include "explore/candidate.hpp"

namespace npusim {

/// What doubling each of the machine's resources buys.
Table sensitivity_of(const Candidate& candidate, const WorkerOptions& workers);

}  // namespace npusim
