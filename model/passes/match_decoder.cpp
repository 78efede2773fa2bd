// What sets a language model's attention apart: a cache, heads that share their keys, a rotary
// embedding and a causal mask.
#include "core/containers.hpp"
#include "passes/caches.hpp"
#include "passes/matchers.hpp"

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

/// Whether `test` holds for a tensor or one of the few from which it is computed, elementwise or by
/// moving elements.
template <typename Test>
bool comes_from(const Graph& graph, TensorId start, Test test) {
  constexpr size_t most_followed = 48;
  std::vector<TensorId> reached{start};
  for (size_t next = 0; next < std::min(reached.size(), most_followed); ++next) {
    if (test(reached[next])) return true;
    const Node* node = graph.producer(reached[next]);
    if (node == nullptr ||
        !(node->is(Family::elementwise) || node->is(Family::reshape) || node->is(Family::movement)))
      continue;
    for (const TensorId input : node->inputs) append_once(reached, input);
  }
  return false;
}

/// Whether a tensor is state, itself or under another name.
bool is_kept(const Graph& graph, TensorId id) {
  return graph.tensor(id).is_state || any_of(graph.tensor(id).consumers, [&](NodeId reader) {
           const Node& node = graph.node(reader);
           return node.is(Family::reshape) && graph.tensor(node.outputs[0]).is_state;
         });
}

bool is_rotated(const Graph& graph, TensorId query) {
  return comes_from(graph, query, [&](TensorId id) {
    return graph.producer(id) != nullptr && match_rotary(graph, *graph.producer(id));
  });
}

class MaskReader {
 public:
  MaskReader(const Graph& graph, Visibility& visibility) : graph_(graph), visibility_(visibility) {}

  void read_trilu(const Node& node) {
    const int64_t diagonal = node.attributes.integer("k", 0);
    const int64_t past = visibility_.keys - visibility_.tokens;
    if (!node.attributes.flag("upper", true)) {
      visibility_.is_causal = visibility_.is_causal || diagonal <= past;
    } else if (diagonal <= past) {
      visibility_.window = checked_add(past + 1, -std::max(diagonal, -visibility_.keys));
    }
  }

  /// A row for each token, and the same for all heads.
  bool has_a_masks_shape(TensorId id) const {
    const Shape& shape = graph_.shape(id);
    const size_t rank = shape.size();
    return rank >= 2 && shape[rank - 1] == visibility_.keys &&
           shape[rank - 2] == visibility_.tokens && (rank == 2 || shape[rank - 3] == 1);
  }

  bool is_causal(TensorId mask, bool if_values_are_unknown) {
    return comes_from(graph_, mask, [&](TensorId id) {
      const Tensor& tensor = graph_.tensor(id);
      if (graph_.producer(id) != nullptr) return graph_.producer(id)->is("Trilu");
      if (!tensor.is_constant() || !has_a_masks_shape(id)) return false;
      return tensor.has_values() ? read_values(tensor.values) : if_values_are_unknown;
    });
  }

 private:
  /// Whether a mask is causal; also finds its window. The value for "hidden" is taken from the
  /// first token's entry for the last key.
  bool read_values(const std::vector<double>& values) {
    const int64_t keys = visibility_.keys;
    const double hidden = values[keys - 1];
    int64_t seen = 0;
    for (int64_t token = 0; token < visibility_.tokens; ++token) {
      const auto row = values.begin() + token * keys;
      const int64_t own = keys - visibility_.tokens + token;
      if (row[own] == hidden || std::count(row + own, row + keys, hidden) != keys - own - 1)
        return false;
      seen = keys - std::count(row, row + keys, hidden);
    }
    if (seen < keys) visibility_.window = seen;
    return true;
  }

  const Graph& graph_;
  Visibility& visibility_;
};

/// Which masks with a row for each token count as causal, where their values are not known.
struct Presumption {
  bool constants = false;
  /// Set where a cache grows: a token that saw later ones would change its cached keys, so every
  /// mask must be causal.
  bool all = false;
};

/// A constant causal mask need not be read, so it leaves the pattern's inputs.
void find_mask(const Graph& graph, Presumption presumes, Pattern& pattern) {
  Visibility& visibility = pattern.attention.visibility;
  if (visibility.tokens == 1 || visibility.tokens > visibility.keys) return;
  MaskReader reader(graph, visibility);
  for (const NodeId id : pattern.nodes) {
    if (graph.node(id).is("Trilu")) reader.read_trilu(graph.node(id));
  }
  for (auto mask = pattern.inputs.begin() + 3; mask != pattern.inputs.end();) {
    const bool is_causal = reader.has_a_masks_shape(*mask) &&
                           (reader.is_causal(*mask, presumes.constants) || presumes.all);
    visibility.is_causal = visibility.is_causal || is_causal;
    mask = is_causal && graph.tensor(*mask).is_constant() ? pattern.inputs.erase(mask) : mask + 1;
  }
}

}  // namespace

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
  const Shape& scores = graph.shape(graph.node(attention.softmax).inputs[0]);
  const int64_t rows = scores.size() > 1 ? scores[scores.size() - 2] : 1;
  const int64_t tokens =
      scoring.is("MatMul") && attention.queries % rows == 0 ? rows : attention.queries;
  attention.visibility = {tokens, attention.keys};

  const CacheTrail trail = trail_of(graph, key.tensor);
  const bool has_cache = any_of(trail.tensors, [&](TensorId id) { return is_kept(graph, id); });
  const bool shares_keys = key.copies > 1 || tokens < attention.queries;
  attention.is_of_a_decoder = has_cache || trail.input || is_rotated(graph, pattern.inputs[0]);
  find_mask(graph,
            {attention.is_of_a_decoder || shares_keys,
             has_cache && (trail.new_elements > 0 || !trail.input)},
            pattern);
  attention.is_of_a_decoder = attention.is_of_a_decoder || attention.visibility.is_causal;
  if (!attention.is_of_a_decoder && !shares_keys) return;

  attention.heads /= key.copies;
  attention.queries *= key.copies;
  for (const NodeId id : pattern.nodes) attention.caps += graph.node(id).op->arithmetic.nonlinear;
  pattern.inputs[1] = key.tensor;
  pattern.inputs[2] = value.tensor;
  append(pattern.nodes, key.nodes);
  append(pattern.nodes, value.nodes);
}

}  // namespace npusim
