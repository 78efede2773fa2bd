#include "patterns/caches.hpp"

#include "core/containers.hpp"
#include "graph/evaluate/evaluate.hpp"
#include "graph/state.hpp"
#include "patterns/matchers.hpp"

namespace npusim {
namespace {

/// A Gather of the keys or the values from a tensor that stacks both.
bool takes_a_half(const Graph& graph, const Node& node) {
  return node.is("Gather") && graph.tensor(node.inputs[1]).is_constant() &&
         graph.shape(node.inputs[1]).empty() && node.attributes.integer("axis", 0) == 0 &&
         graph.shape(node.inputs[0])[0] == 2;
}

bool only_rearranges(const Graph& graph, const Node& node) {
  return node.is(Family::reshape) || node.is_any({"Transpose", "Slice", "Split", "Cast"}) ||
         repeats_its_input(graph, node) || takes_a_half(graph, node);
}

/// Gives the tensor that `tensor` is a rearrangement of.
TensorId walk_back(const Graph& graph, TensorId tensor, std::vector<TensorId>& passed) {
  for (;;) {
    passed.push_back(tensor);
    const Node* source = graph.producer(tensor);
    if (source == nullptr || !only_rearranges(graph, *source)) return tensor;
    tensor = source->inputs[0];
  }
}

bool is_graph_input(const Graph& graph, TensorId tensor) {
  return graph.tensor(tensor).kind == Tensor::Kind::input;
}

/// Whether keys that come straight from an input are a cache, as in cross-attention. They are if
/// the network computes the queries itself and uses the keys for nothing else.
bool is_read_only_cache(const Graph& graph, const Pattern& attention, const CacheTrail& trail) {
  std::vector<TensorId> passed;
  if (is_graph_input(graph, walk_back(graph, attention.inputs[0], passed))) return false;
  return all_of(trail.tensors, [&](TensorId tensor) {
    return all_of(graph.tensor(tensor).consumers, [&](NodeId id) {
      return only_rearranges(graph, graph.node(id)) || contains(attention.nodes, id);
    });
  });
}

/// Whether an input is only updated in place and viewed, until it reaches the attention.
bool only_feeds(const Graph& graph, TensorId input, const Pattern& attention) {
  std::vector<TensorId> reached{input};
  for (size_t next = 0; next < reached.size(); ++next) {
    const Tensor& tensor = graph.tensor(reached[next]);
    if (tensor.is_output && !is_kept_in_place(graph, reached[next])) return false;
    for (const NodeId id : tensor.consumers) {
      const Node& node = graph.node(id);
      if (contains(attention.nodes, id)) continue;
      const bool passes_it_on =
          node.is(Family::reshape) || node.is("Slice") || append_of(graph, node);
      if (!passes_it_on || node.inputs[0] != reached[next]) return false;
      reached.push_back(node.outputs[0]);
    }
  }
  return true;
}

void mark_outputs(Graph& graph, std::vector<TensorId> reached) {
  for (size_t next = 0; next < reached.size(); ++next) {
    const Tensor& tensor = graph.tensor(reached[next]);
    if (tensor.is_output && tensor.producer != kNoNode) graph.mark_state(reached[next]);
    for (const NodeId id : tensor.consumers) {
      const Node& node = graph.node(id);
      if (only_rearranges(graph, node) || stacks_two(graph, node))
        append_once(reached, node.outputs[0]);
    }
  }
}

/// Exporters write a scatter along a later axis as Transpose, ScatterND, Transpose. This rewrites
/// `back`, the second Transpose, as a TensorScatter.
Rewrite turned_scatter(const Graph& graph, const Node& back) {
  const Node* scatter = back.is("Transpose") ? graph.producer(back.inputs[0]) : nullptr;
  if (scatter == nullptr || !scatter->is("ScatterND")) return nullptr;
  const Node* turn = graph.producer(scatter->inputs[0]);
  if (turn == nullptr || !turn->is("Transpose") || !graph.tensor(turn->inputs[0]).is_state ||
      graph.shape(turn->inputs[0]) != graph.shape(back.outputs[0]) ||
      graph.shape(scatter->inputs[1]).size() != 2 || graph.shape(scatter->inputs[1])[1] != 1 ||
      graph.shape(scatter->inputs[2])[0] > graph.shape(turn->outputs[0])[0])
    return nullptr;
  const Axes order = turn->attributes.integers("perm", {});
  if (order.empty() || order[0] <= 0) return nullptr;
  return [=](Emitter& emit) {
    const TensorId rows =
        emit.add("Transpose", {emit.carried(scatter->inputs[2])}, emit.node.attributes);
    return std::vector{
        emit.add("TensorScatter", {emit.carried(turn->inputs[0]), rows}, {{"axis", order[0]}})};
  };
}

/// Rewrites as Identity an append to an empty cache, or a scatter that overwrites a whole mask.
Rewrite needless_copy(const Graph& graph, const Node& node) {
  const bool overwrites = node.is("ScatterND") && graph.tensor(node.inputs[0]).is_constant() &&
                          graph.tensor(node.inputs[1]).is_constant() &&
                          overwrites_all(graph.signature(node));
  if (!overwrites && !(node.is("Concat") && node.inputs.size() == 1)) return nullptr;
  return [](Emitter& emit) {
    return std::vector{emit.add("Identity", {emit.carried(emit.node.inputs.back())})};
  };
}

}  // namespace

bool repeats_its_input(const Graph& graph, const Node& node) {
  if (node.is("Concat"))
    return all_of(node.inputs, [&](TensorId id) { return id == node.inputs[0]; });
  if (!node.is("Gather")) return node.is_any({"Expand", "Tile"});
  const int64_t from = graph.elements(node.inputs[0]);
  const int64_t to = graph.elements(node.outputs[0]);
  return graph.tensor(node.inputs[1]).is_constant() && to > from && to % from == 0;
}

CacheTrail trail_of(const Graph& graph, TensorId operand) {
  CacheTrail trail;
  TensorId start = walk_back(graph, operand, trail.tensors);
  const Node* source = graph.producer(start);
  const bool scatters = source != nullptr && source->is_any({"ScatterND", "ScatterElements"});
  if (source != nullptr && (scatters || source->is("TensorScatter") ||
                            (source->is("Concat") && source->inputs.size() == 2))) {
    std::vector<TensorId> passed;
    start = walk_back(graph, source->inputs[0], passed);
    if (!is_graph_input(graph, start)) return trail;
    const TensorId rows = source->inputs[scatters ? 2 : 1];
    walk_back(graph, rows, passed);
    append(trail.tensors, passed);
    trail.new_elements = graph.elements(rows);
    trail.grows = source->is("Concat");
  }
  if (is_graph_input(graph, start)) trail.input = start;
  return trail;
}

std::map<TensorId, double> partly_read_inputs(const Graph& graph, const Pattern& attention) {
  const Pattern::Attention& sizes = attention.attention;
  const std::optional<TensorId> queries = trail_of(graph, attention.inputs[0]).input;
  std::map<TensorId, double> shares;
  for (const auto& [operand, size] : {std::pair(attention.inputs[1], sizes.key_size),
                                      std::pair(attention.inputs[2], sizes.value_size)}) {
    const CacheTrail trail = trail_of(graph, operand);
    if (!trail.input || trail.grows || trail.input == queries ||
        !only_feeds(graph, *trail.input, attention))
      continue;
    shares[*trail.input] += real(sizes.heads) * real(sizes.visibility.keys) * real(size) /
                            real(graph.elements(*trail.input));
  }
  for (auto share = shares.begin(); share != shares.end();)
    share = share->second < 1 ? std::next(share) : shares.erase(share);
  return shares;
}

void mark_caches(Graph& graph) {
  for (const Node& node : graph.nodes()) {
    const std::optional<Pattern> attention = match_attention(graph, node);
    if (!attention) continue;
    for (const TensorId operand : {attention->inputs[1], attention->inputs[2]}) {
      const CacheTrail trail = trail_of(graph, operand);
      if (trail.input && trail.new_elements == 0 && !is_read_only_cache(graph, *attention, trail))
        continue;
      if (trail.input) graph.mark_state(*trail.input);
      mark_outputs(graph, trail.tensors);
    }
  }
}

void simplify_cache_updates(Graph& graph) {
  const auto choose = [&](const Node& node) {
    const Rewrite turned = turned_scatter(graph, node);
    return turned ? turned : needless_copy(graph, node);
  };
  if (any_of(graph.tensors(), [](const Tensor& tensor) { return tensor.is_state; }))
    rewrite_where_chosen(graph, choose);
}

std::optional<TensorId> unknown_fill_of_a_cache(const Graph& graph) {
  for (const Node& node : graph.nodes()) {
    const std::optional<Pattern> attention = match_attention(graph, node);
    if (!attention) continue;
    const CacheTrail trail = trail_of(graph, attention->inputs[1]);
    if (!trail.input || trail.grows) continue;
    // Keys that outnumber the queries are a cache, even if the graph only reads them.
    const Pattern::Attention& sizes = attention->attention;
    if (!graph.tensor(*trail.input).is_state && sizes.keys <= sizes.visibility.tokens) continue;
    const auto mask = std::find_if(attention->inputs.begin() + 3, attention->inputs.end(),
                                   [&](TensorId id) { return !graph.tensor(id).is_constant(); });
    if (mask != attention->inputs.end()) return *mask;
  }
  return std::nullopt;
}

}  // namespace npusim
