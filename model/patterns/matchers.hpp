#pragma once

#include <functional>
#include <optional>

#include "patterns/patterns.hpp"
#include "patterns/rewriter.hpp"

namespace npusim {

// Each matcher starts at one characteristic node, and tries to grow its pattern around it.
std::optional<Pattern> match_decode(const Graph& graph, const Node& top_k);
std::optional<Pattern> match_attention(const Graph& graph, const Node& softmax);
std::optional<Pattern> match_sampling(const Graph& graph, const Node& sum);
std::optional<Pattern> match_group_norm(const Graph& graph, const Node& norm);
std::optional<Pattern> match_axis_norm(const Graph& graph, const Node& anchor);
std::optional<Pattern> match_activation(const Graph& graph, const Node& anchor);
/// `first` is the first node that reads the tensor to be rotated.
std::optional<Pattern> match_rotary(const Graph& graph, const Node& first);

/// A scale, a mask or a reshape between an attention's product and its softmax.
struct ScoreStep {
  const Node* node = nullptr;
  TensorId scores = 0;  ///< The input that holds the scores.
};
/// Walks back from `scores` to the product that made them, or gives null. `steps` are then in the
/// graph's order. With `is_private`, nothing else may read a tensor on the way.
const Node* find_scores(const Graph& graph, TensorId scores, bool is_private,
                        std::vector<ScoreStep>& steps);

/// A tensor, and the few from which it is computed elementwise or by moving elements.
std::vector<TensorId> near_sources(const Graph& graph, TensorId start);
/// A row for each token, and the same for all heads.
bool is_shaped_like_a_mask(const Shape& shape, int64_t tokens, int64_t keys);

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

/// Replaces the nodes for which `choose` has a rewrite. Copies the graph only if there are any.
void rewrite_where_chosen(Graph& graph, const std::function<Rewrite(const Node&)>& choose);

}  // namespace npusim
