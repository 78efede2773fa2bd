// What sets a language model's attention apart: a cache, heads that share their keys, a rotary
// embedding and a causal mask.
#include "core/containers.hpp"
#include "patterns/caches.hpp"
#include "patterns/masks.hpp"
#include "patterns/matchers.hpp"

namespace npusim {
namespace {

/// The tensor that holds each key or value once.
struct CompactOperand {
  TensorId tensor = 0;
  int64_t copies = 1;  ///< How often the attention's operand repeats each.
  /// The nodes from `tensor` to the operand, as far as nothing else reads their results.
  std::vector<NodeId> nodes = {};
};

CompactOperand compact(const Graph& graph, TensorId operand, int64_t keys, int64_t size,
                       bool undoes_copies) {
  CompactOperand found{operand};
  CompactOperand tried = found;
  bool is_private = true;
  while (const Node* node = graph.producer(tried.tensor)) {
    const Shape& source = graph.shape(node->inputs[0]);
    const bool copies = undoes_copies && repeats_its_input(graph, *node) &&
                        contains(source, keys) && contains(source, size);
    if (!copies && !node->is(Family::reshape) && !node->is_any({"Transpose", "Slice", "Cast"}))
      break;
    if (copies) tried.copies *= graph.elements(tried.tensor) / product(source);
    is_private = is_private && graph.sole_consumer(tried.tensor) != nullptr;
    if (is_private) tried.nodes.push_back(graph.id_of(*node));
    tried.tensor = node->inputs[0];
    // A reshape at the far end may be a rotary embedding's last step, and costs nothing anyway.
    if (copies || (is_private && !node->is(Family::reshape))) found = tried;
  }
  return found;
}

/// Whether a tensor is state, itself or under another name.
bool is_kept(const Graph& graph, TensorId id) {
  return graph.tensor(id).is_state || any_of(graph.tensor(id).consumers, [&](NodeId reader) {
           const Node& node = graph.node(reader);
           return node.is(Family::reshape) && graph.tensor(node.outputs[0]).is_state;
         });
}

bool is_rotated(const Graph& graph, TensorId query) {
  return any_of(near_sources(graph, query), [&](TensorId id) {
    return graph.producer(id) != nullptr && match_rotary(graph, *graph.producer(id));
  });
}

/// Which masks with a row for each token count as causal, where their values are not known.
struct Presumption {
  bool constants = false;
  /// Set where a cache grows: a token that saw later ones would change its cached keys, so every
  /// mask must be causal.
  bool all = false;
};

/// The rows of the scores where they are masked, or else at the softmax.
int64_t rows_of_scores(const Graph& graph, const Pattern& pattern) {
  const auto masking = std::find_if(pattern.nodes.begin(), pattern.nodes.end(), [&](NodeId id) {
    return graph.node(id).is("Trilu") || graph.node(id).attributes.has("diagonals");
  });
  const Node& node =
      graph.node(masking == pattern.nodes.end() ? pattern.attention.softmax : *masking);
  return tokens_of(graph.shape(node.outputs[0]));
}

/// `node` applies `mask`.
bool may_be_causal(const Graph& graph, const Node& node, TensorId mask, Presumption presumes,
                   const Visibility& all) {
  const auto is_shaped = [&](TensorId id) {
    return is_shaped_like_a_mask(graph.shape(id), all.tokens, all.keys);
  };
  if (all.tokens == 1 || all.tokens > all.keys || !is_shaped(mask) ||
      node.attributes.has("diagonals"))
    return false;
  // Only these operators get a note where the file holds the values.
  const bool is_unread = node.is_any({"Add", "Sub", "Where"}) && !node.attributes.has("columns");
  if (graph.tensor(mask).is_constant()) return is_unread && (presumes.constants || presumes.all);
  return presumes.all || any_of(near_sources(graph, mask), [&](TensorId id) {
           if (graph.producer(id) != nullptr) return graph.producer(id)->is("Trilu");
           return is_unread && presumes.constants && graph.tensor(id).is_constant() &&
                  is_shaped(id);
         });
}

/// A constant mask that is only a band need not be read, so it leaves the pattern's inputs.
void find_masks(const Graph& graph, Presumption presumes, Pattern& pattern) {
  const Visibility all = pattern.attention.visibility;
  KeyBand known;
  KeyBand presumed;
  for (const NodeId id : pattern.nodes) {
    const Node& node = graph.node(id);
    const Shape& scores = graph.shape(node.outputs[0]);
    const std::optional<MaskValues> noted = mask_noted_on(node);
    const bool is_aligned =
        tokens_of(scores) == all.tokens || !(node.is("Trilu") || node.attributes.has("diagonals"));
    const bool counts = noted && !scores.empty() && scores.back() == all.keys && is_aligned;
    if (counts) known = known & noted->band;
    for (const TensorId input : node.inputs) {
      const auto mask = std::find(pattern.inputs.begin() + 3, pattern.inputs.end(), input);
      if (mask == pattern.inputs.end()) continue;
      const bool is_presumed = may_be_causal(graph, node, input, presumes, all);
      if (is_presumed) presumed.highest = all.keys - all.tokens;
      if (graph.tensor(input).is_constant() && (is_presumed || (counts && noted->is_exact)))
        pattern.inputs.erase(mask);
    }
  }
  Pattern::Attention& attention = pattern.attention;
  attention.visibility = visibility_of(known & presumed, all.tokens, all.keys);
  attention.presumes_causal = attention.visibility.hidden_share() >
                              visibility_of(known, all.tokens, all.keys).hidden_share();
}

}  // namespace

std::vector<TensorId> near_sources(const Graph& graph, TensorId start) {
  constexpr size_t most_followed = 48;
  std::vector<TensorId> reached{start};
  for (size_t next = 0; next < reached.size() && reached.size() < most_followed; ++next) {
    const Node* node = graph.producer(reached[next]);
    if (node == nullptr ||
        !(node->is(Family::elementwise) || node->is(Family::reshape) || node->is(Family::movement)))
      continue;
    for (const TensorId input : node->inputs) append_once(reached, input);
  }
  reached.resize(std::min(reached.size(), most_followed));
  return reached;
}

bool is_shaped_like_a_mask(const Shape& shape, int64_t tokens, int64_t keys) {
  const size_t rank = shape.size();
  return rank >= 2 && shape[rank - 1] == keys && shape[rank - 2] == tokens &&
         (rank == 2 || shape[rank - 3] == 1);
}

void recognize_decoder(const Graph& graph, const Node& scoring, Pattern& pattern) {
  Pattern::Attention& attention = pattern.attention;
  const auto operands = [&](bool undoes_copies) {
    return std::pair(
        compact(graph, pattern.inputs[1], attention.keys, attention.key_size, undoes_copies),
        compact(graph, pattern.inputs[2], attention.keys, attention.value_size, undoes_copies));
  };
  auto [key, value] = operands(true);
  if (key.copies != value.copies || attention.heads % key.copies != 0)
    std::tie(key, value) = operands(false);

  // A MatMul also shares keys where it broadcasts them over the heads.
  const int64_t rows = rows_of_scores(graph, pattern);
  const int64_t tokens =
      scoring.is("MatMul") && attention.queries % rows == 0 ? rows : attention.queries;
  attention.visibility = {tokens, attention.keys};

  const CacheTrail trail = trail_of(graph, key.tensor);
  const bool has_cache = any_of(trail.tensors, [&](TensorId id) { return is_kept(graph, id); });
  const bool shares_keys = key.copies > 1 || tokens < attention.queries;
  attention.is_of_a_decoder = has_cache || trail.input;
  // Encoders have rotary embeddings too, so one only hints at what an unknown mask hides.
  find_masks(graph,
             {attention.is_of_a_decoder || shares_keys || is_rotated(graph, pattern.inputs[0]),
              has_cache && (trail.new_elements > 0 || !trail.input)},
             pattern);
  attention.is_of_a_decoder = attention.is_of_a_decoder || attention.visibility.is_causal;
  if (!attention.is_of_a_decoder && !shares_keys) return;

  attention.heads /= key.copies;
  attention.queries *= key.copies;
  pattern.inputs[1] = key.tensor;
  pattern.inputs[2] = value.tensor;
  append(pattern.nodes, key.nodes);
  append(pattern.nodes, value.nodes);
}

}  // namespace npusim
