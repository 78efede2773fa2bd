// What a graph's inputs are, where its file does not say: weights or data, and how many frames.
#pragma once

#include <set>
#include <string>

#include "formats/read_options.hpp"
#include "workloads/workload.hpp"

namespace npusim {

/// The inputs that are weights which the exporter left out of the file. There are none in a file
/// that stores weights, as an input may then be a tracker's template or the like.
std::set<std::string> weights_among_inputs(const Graph& graph);

/// Tells which inputs were found to be weights, and warns of others that may be.
void note_weights(Workload& workload, const ReadOptions& options);

/// Applies --frames, or else gives a notice where the shapes alone suggest several frames.
void settle_frames(Workload& workload, const ReadOptions& options);

}  // namespace npusim
