#pragma once

#include "fabric/harness.hpp"
#include "machines/hls/design.hpp"

namespace npusim::hls {

constexpr CategoryName kFilling{"filling", "Before the slowest layer starts"};
constexpr CategoryName kStreaming{"streaming", "From the slowest layer's start to its end"};
constexpr CategoryName kDraining{"draining", "After the slowest layer has ended"};
constexpr std::array kCategories{kFilling, kStreaming, kDraining};

/// Times the batch. The result also holds statistics of inferences back to back: for the whole
/// design under the prefix kSteady, and for each layer by itself, as in a synthesis report, under
/// `alone(layer)`. Each prefix has "chip.ii" and "chip.latency".
Statistics simulate(Harness& harness, const Parameters& model, const Design& design, int64_t batch);

constexpr const char* kSteady = "steady.";
inline std::string alone(size_t layer) { return "alone" + std::to_string(layer) + "."; }

/// The layer with the longest II by itself. Of several, the first.
size_t slowest_layer(const Design& design, const Statistics& statistics);

/// About how many steps `simulate` takes.
double count_events(const Parameters& model, const Design& design, int64_t batch);

}  // namespace npusim::hls
