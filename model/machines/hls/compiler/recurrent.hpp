// LSTM, GRU and SimpleRNN, and the operators that exporters put around them.
#pragma once

#include "machines/hls/design.hpp"

namespace npusim::hls {

Layer recurrent_layer(const Graph& graph, const Node& node, int64_t inferences);

/// Whether a tensor is a recurrent layer's result, at most rearranged, stacked or picked from.
bool is_recurrent_result(const Graph& graph, TensorId tensor);

/// Whether a node only adapts ONNX's recurrent operator to the layer that was exported: it moves
/// the axis of time, or picks a step or a direction. That takes no logic.
bool adapts_a_recurrence(const Graph& graph, const Node& node);

}  // namespace npusim::hls
