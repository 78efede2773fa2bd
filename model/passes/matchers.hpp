#pragma once

#include <functional>
#include <optional>

#include "passes/patterns.hpp"

namespace npusim {

// Each matcher starts at one characteristic node, and tries to grow its pattern around it.
std::optional<Pattern> match_decode(const Graph& graph, const Node& top_k);
std::optional<Pattern> match_attention(const Graph& graph, const Node& softmax);
std::optional<Pattern> match_group_norm(const Graph& graph, const Node& norm);
std::optional<Pattern> match_axis_norm(const Graph& graph, const Node& anchor);
std::optional<Pattern> match_activation(const Graph& graph, const Node& anchor);
/// `first` is the first node that reads the tensor to be rotated.
std::optional<Pattern> match_rotary(const Graph& graph, const Node& first);

/// Adds a decoder's cache, shared key heads and causal mask to an attention's `pattern`. `scoring`
/// is the product of queries and keys.
void recognize_decoder(const Graph& graph, const Node& scoring, Pattern& pattern);

/// The nodes that compute `output` from `input` and constants alone, in order, if they are few, all
/// `allowed`, and nothing else reads their inner results.
std::optional<std::vector<NodeId>> island(const Graph& graph, TensorId input, TensorId output,
                                          const std::function<bool(const Node&)>& allowed);

/// The operand of a node whose other inputs are all constants.
std::optional<TensorId> only_variable(const Graph& graph, const Node& node);

/// A multiplication or a division by one constant number.
bool is_scaling(const Graph& graph, const Node& node);

}  // namespace npusim
