#pragma once

#include "graph/graph.hpp"

namespace npusim {

/// Where a detector's network ends and its decoding begins: the last convolutions before the maps
/// are flattened, and the nodes that give whole maps as outputs. Empty for any other graph, and for
/// a detector that is already cut there.
std::vector<NodeId> detector_heads(const Graph& graph);

/// A stricter test than `detector_heads`, for unrequested advice: the input is a picture, and the
/// decoding joins several heads or splits one. This rules out audio models on spectrograms.
bool looks_like_a_detector(const Graph& graph);

}  // namespace npusim
