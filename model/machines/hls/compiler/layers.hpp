#pragma once

#include "machines/hls/design.hpp"

namespace npusim::hls {

/// Why hls4ml's layers cannot do this node, or "".
std::string refusal_of(const Graph& graph, const Node& node, IoType io_type);

/// The graph's layers, still with default settings. Refuses as `refusal_of` does.
Design find_layers(const Graph& graph, int64_t inferences, IoType io_type);

}  // namespace npusim::hls
