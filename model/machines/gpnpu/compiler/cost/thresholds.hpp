// How hard the compiler searches. These numbers describe no hardware: they trade the time of a
// compilation against the chance of missing a better program.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/limits.hpp"
#include "core/quantities.hpp"

namespace npusim::gpnpu::thresholds {

// Lowering.

/// An attention surely runs as separate operators if one kernel is estimated this much slower.
constexpr double kSurelySeparate = 1.15;
/// Separate operators may fuse with their neighbours, so they are planned up to this much slower.
constexpr double kPerhapsSeparate = 2;
/// The two forms are compared with these parts of the OCM for weights and for tensors.
constexpr int64_t kComparedWeightDivisor = 4;
constexpr int64_t kComparedTensorDivisor = 2;
/// A thread remembers at least so many lowered graphs, and at most twice as many.
constexpr size_t kMostRememberedLowerings = 16;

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

// The cost of a region.

/// DDR traffic that is hidden still costs energy, so this share of its time breaks ties.
constexpr double kHiddenTrafficShare = 1.0 / 64;
/// On-chip work that DDR's time hides leaves less time to fetch ahead, so this share of it counts.
constexpr double kHiddenWorkShare = 1.0 / 8;
/// The tiles, and the chunks of each, that an estimate plays through before it extrapolates.
constexpr int64_t kPlayedTiles = 4;
constexpr int64_t kPlayedChunks = 4;
/// A region is mapped again if the work after its last weight's arrival delays it by this share.
constexpr double kNotableWorkAfterWeights = 0.02;
/// A graph with more weights is slow to plan, and so goes without the plans and trials that seldom
/// win.
constexpr Bytes kMostWeightsOfASmallGraph(8 * kMiB);

// The mapping search.

/// A gain below this share is not worth the search.
constexpr double kLeastMappingGain = 0.002;
/// How many finer cuts may gain nothing before the search stops cutting that way.
constexpr int kFruitlessTileCounts = 2;
constexpr int kFruitlessChunkCounts = 2;
constexpr int kFruitlessPassCounts = 3;
/// The mapping cache is emptied when it holds more groups than this.
constexpr size_t kMostCachedGroups = 8192;
/// A thread remembers at least so many searches, of about 0.5 kB each, and at most twice as many.
constexpr size_t kMostRememberedSearches = 16384;

// What gets a place in the OCM.

/// Fetching weights again multiplies DDR's energy, so it must gain this much to be chosen.
constexpr double kRefetchPenalty = 1.025;
/// State is fetched whole only if it is read this many times over.
constexpr double kLeastReadsOfState = 1.5;
/// An input of which less than this share is read flows through a ring, and only that part is
/// fetched.
constexpr double kLeastReadOfAnInput = 0.9;
/// A DRAM device is slow on short runs, so there the share is smaller, and a small input is always
/// fetched whole.
constexpr double kLeastReadOfAnInputOnADevice = 1.0 / 8;
constexpr Bytes kSmallInputOnADevice(kMiB);

// Split frames.

/// Every team up to this size is planned. Larger ones go in steps.
constexpr int64_t kLargestTeamOfEverySize = 16;
constexpr int64_t kStepOfLargerTeams = 8;
/// Smaller teams are not planned once a team, on the fastest link, is estimated to take this many
/// times as long as the best plan.
constexpr double kHopelessTeam = 1.5;

// Trial runs.

/// A plan with more steps gets no runners-up.
constexpr int64_t kMostStepsOfATrial = 5000;
/// A trial of more events would take tens of seconds.
constexpr int64_t kMostEventsOfATrial = limits::kEvents / 10;
/// A split plan of more events meets only one-core rivals, whose estimates are within this factor.
constexpr double kLongTrialEvents = 1e6;
constexpr double kLongTrialRivals = 1.7;
/// With more traffic on a DRAM device, plans first meet on a flat DDR. One that loses there is
/// still tried on the device if the winner asks this many times as much of it.
constexpr Bytes kLongTrialTraffic(32 * kMiB);
constexpr double kAlikeDramWork = 1.02;

// Forced mappings.

/// The search's best mappings whose tiles are tried too, where no others have the forced values.
constexpr size_t kMappingsFromTheSearch = 16;
/// Packed tiles are asked for under a bound that falls by this factor, as each answer holds few.
constexpr double kFallingBound = 0.99;

}  // namespace npusim::gpnpu::thresholds
