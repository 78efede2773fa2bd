// How hard the compiler searches. These numbers describe no hardware: they trade the time of a
// compilation against the chance of missing a better program.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/limits.hpp"

namespace npusim::gpnpu::thresholds {

// Lowering.

/// An attention surely runs as separate operators if one kernel is estimated this much slower.
constexpr double kSurelySeparate = 1.15;
/// Separate operators may fuse with their neighbours, so they are planned up to this much slower.
constexpr double kPerhapsSeparate = 2;
/// The two forms are compared with these parts of the OCM for weights and for tensors.
constexpr int64_t kComparedWeightDivisor = 4;
constexpr int64_t kComparedTensorDivisor = 2;

// Plans.

/// The parts of the OCM that are tried as the weights' room, in this order.
constexpr int64_t kWeightRoomDivisors[] = {2, 4, 8};
/// Estimates err by a few percent, so a plan must gain more than that to be sure to win.
constexpr double kSureGain = 0.1;
/// A spill costs energy even where its time is hidden, so it must gain nearly 1% to be chosen.
constexpr double kSpillPenalty = 1.008;
/// The plans kept for each lowering, with and without packing.
constexpr size_t kFinalists = 4;
/// The split plans kept for the fastest reference link. Each other link keeps one.
constexpr int kSplitFinalists = 3;
/// A sliced branch gets at least this part of the tensors' room, whatever outlives it.
constexpr int64_t kBranchRoomDivisor = 2;
/// The share of a workload's external reads that a split by channels may repeat.
constexpr double kMostRepeatedReads = 0.1;

// Trial runs.

/// A plan with more steps gets no runners-up.
constexpr int64_t kMostStepsOfATrial = 5000;
/// A trial of more events would take tens of seconds.
constexpr int64_t kMostEventsOfATrial = limits::kEvents / 10;
/// A split plan of more events meets only one-core rivals, whose estimates are within this factor.
constexpr double kLongTrialEvents = 1e6;
constexpr double kLongTrialRivals = 1.7;

// Forced mappings.

/// The search's best mappings whose tiles are tried too, where no others have the forced values.
constexpr size_t kMappingsFromTheSearch = 16;
/// Packed tiles are asked for under a bound that falls by this factor, as each answer holds few.
constexpr double kFallingBound = 0.99;

}  // namespace npusim::gpnpu::thresholds
