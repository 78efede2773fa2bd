// Thresholds of the mapping search and of the OCM's plan. They steer a search, and describe no
// hardware, so none is a config key.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/quantities.hpp"

namespace npusim::gpnpu::thresholds {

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

// What gets a place in the OCM.

/// Fetching shared weights again multiplies DDR's energy, so it must gain this much to be chosen.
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

}  // namespace npusim::gpnpu::thresholds
