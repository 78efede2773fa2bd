#pragma once

#include "explore/candidate.hpp"

namespace npusim {

/// What doubling each of the machine's resources buys, and costs. Areas include the DDR interface.
/// `known` spares the run of the candidate as it is, where that has one workload.
Table sensitivity_of(const Candidate& candidate, const WorkerOptions& workers,
                     const Result* known = nullptr);

}  // namespace npusim
