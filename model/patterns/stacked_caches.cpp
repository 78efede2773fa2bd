// GPT-2's exports hold a layer's keys and values in one tensor, [2, batch, heads, tokens, size].
// They take it apart, append to each half and stack the halves again, which would copy all of it.
#include <map>

#include "core/containers.hpp"
#include "graph/dependency_order.hpp"
#include "graph/geometry.hpp"
#include "patterns/caches.hpp"
#include "patterns/matchers.hpp"

namespace npusim {
namespace {

struct StackedHalf {
  const Node* append = nullptr;
  Axes order;  ///< Turns the append's result into a half of the stack.
  TensorId past = 0;
  int64_t axis = 0;  ///< The axis of the stack along which it grows.
};

struct StackedCache {
  const Node* stack = nullptr;
  std::vector<StackedHalf> halves;
};

std::optional<StackedHalf> stacked_half(const Graph& graph, TensorId layer) {
  const TensorId half = graph.producer(layer)->inputs[0];
  const Node* append = graph.producer(half);
  Axes order = sequence<int64_t>(0, count_of(graph.shape(half)));
  if (append != nullptr && append->is("Transpose")) {
    order = permutation_of(graph.signature(*append));
    append = graph.producer(append->inputs[0]);
  }
  if (append == nullptr || !append->is("Concat") || append->inputs.size() != 2) return std::nullopt;
  const std::optional<TensorId> past = trail_of(graph, append->outputs[0]).input;
  if (!past) return std::nullopt;
  const int64_t own = normalize_axis(append->attributes.integer("axis", 0), count_of(order));
  const int64_t axis = 1 + (std::find(order.begin(), order.end(), own) - order.begin());
  Shape earlier = graph.shape(layer);
  earlier[0] = 2;
  earlier[axis] = graph.shape(append->inputs[0])[own];
  if (graph.shape(*past) != earlier || graph.tensor(append->inputs[1]).is_constant())
    return std::nullopt;
  return StackedHalf{append, order, *past, axis};
}

/// Whether the new rows are computed without either append, so that they can come before both.
bool can_append_at_once(const StackedCache& cache) {
  const auto [first, last] = std::minmax(cache.halves[0].append, cache.halves[1].append);
  if (first == last) return false;
  std::vector<TensorId> later = first->outputs;
  for (const Node* node = first + 1; node != last; ++node) {
    if (any_of(node->inputs, [&](TensorId id) { return contains(later, id); }))
      append(later, node->outputs);
  }
  return !contains(later, last->inputs[1]);
}

std::vector<StackedCache> stacked_caches(const Graph& graph) {
  std::vector<StackedCache> caches;
  for (const Node& node : graph.nodes()) {
    if (!stacks_two(graph, node) || !graph.tensor(node.outputs[0]).is_output) continue;
    const auto keys = stacked_half(graph, node.inputs[0]);
    const auto values = stacked_half(graph, node.inputs[1]);
    if (!keys || !values || keys->past != values->past || keys->axis != values->axis) continue;
    const StackedCache cache{&node, {*keys, *values}};
    if (can_append_at_once(cache)) caches.push_back(cache);
  }
  return caches;
}

Graph with_new_rows_first(const Graph& graph, const std::vector<StackedCache>& caches) {
  std::vector<std::vector<size_t>> needs(graph.nodes().size());
  const auto need = [&](const Node& node, TensorId input) {
    if (graph.producer(input) != nullptr)
      needs[graph.id_of(node)].push_back(graph.tensor(input).producer);
  };
  for (const Node& node : graph.nodes()) {
    for (const TensorId input : node.inputs) need(node, input);
  }
  for (const StackedCache& cache : caches) {
    for (const size_t i : {0U, 1U})
      need(*cache.halves[i].append, cache.halves[1 - i].append->inputs[1]);
  }
  const auto order = dependency_order(needs, [&](size_t i) { return graph.nodes()[i].name; });
  return graph.part({order.begin(), order.end()}, graph.outputs());
}

TensorId in_order_of(Emitter& emit, TensorId data, const Axes& order) {
  return std::is_sorted(order.begin(), order.end())
             ? data
             : emit.add("Transpose", {data}, {{"perm", order}});
}

TensorId append_stacked_rows(Emitter& emit, const StackedCache& cache) {
  const auto layers = mapped(cache.halves, [&](const StackedHalf& half) {
    const TensorId rows = in_order_of(emit, emit.carried(half.append->inputs[1]), half.order);
    return emit.add("Unsqueeze", {rows}, {{"axes", 0}});
  });
  const TensorId rows = emit.add("Concat", layers, {{"axis", 0}});
  return emit.add("Concat", {emit.carried(cache.halves[0].past), rows},
                  {{"axis", cache.halves[0].axis}});
}

TensorId half_of(Emitter& emit, TensorId stack, int64_t index, const Axes& order) {
  const TensorId layer =
      emit.add("Slice", {stack}, {{"axes", 0}, {"starts", index}, {"ends", index + 1}});
  Axes back = order;
  for (int64_t axis = 0; axis < count_of(order); ++axis) back[order[axis]] = axis;
  return in_order_of(emit, emit.add("Squeeze", {layer}, {{"axes", 0}}), back);
}

}  // namespace

bool stacks_two(const Graph& graph, const Node& node) {
  if (!node.is("Concat") || node.inputs.size() != 2 || graph.shape(node.outputs[0])[0] != 2)
    return false;
  return all_of(node.inputs, [&](TensorId id) {
    const Node* source = graph.producer(id);
    const Shape& shape = graph.shape(id);
    return source != nullptr && source->is(Family::reshape) && shape[0] == 1 &&
           graph.shape(source->inputs[0]) == Shape(shape.begin() + 1, shape.end());
  });
}

void simplify_stacked_caches(Graph& graph) {
  std::vector<StackedCache> caches = stacked_caches(graph);
  if (caches.empty()) return;
  graph = with_new_rows_first(graph, caches);
  caches = stacked_caches(graph);

  std::map<const Node*, TensorId> grown;
  const auto whole = [&](Emitter& emit, const StackedCache& cache) {
    const auto [entry, is_new] = grown.try_emplace(cache.stack);
    if (is_new) entry->second = append_stacked_rows(emit, cache);
    return entry->second;
  };
  std::map<const Node*, Rewrite> rewrites;
  for (const StackedCache& cache : caches) {
    rewrites[cache.stack] = [whole, cache](Emitter& emit) {
      return std::vector{whole(emit, cache)};
    };
    for (const int64_t index : {0, 1}) {
      rewrites[cache.halves[index].append] = [whole, cache, index](Emitter& emit) {
        return std::vector{half_of(emit, whole(emit, cache), index, cache.halves[index].order)};
      };
    }
  }
  rewrite_where_chosen(graph, [&](const Node& node) {
    return rewrites.count(&node) > 0 ? rewrites.at(&node) : nullptr;
  });
}

}  // namespace npusim
