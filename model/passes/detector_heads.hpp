#pragma once

#include "graph/graph.hpp"

namespace npusim {

/// Where a detector's network ends and its decoding begins: the last convolutions before the maps
/// are flattened, and the nodes that give whole maps as outputs. Empty for any other graph, and for
/// a detector that is already cut there.
std::vector<NodeId> detector_heads(const Graph& graph);

/// Stricter, for advice that nobody asked for: the input is a picture, and the decoding joins
/// several heads or parts one. An audio model that masks or flattens its spectrogram does neither.
bool looks_like_a_detector(const Graph& graph);

}  // namespace npusim
