// A detector's tail: head maps are flattened, every box is decoded, and a TopK of the sigmoid
// scores gathers the few that are kept.
#include <set>

#include "core/containers.hpp"
#include "patterns/matchers.hpp"

namespace npusim {
namespace {

constexpr size_t kMostNodes = 256;

bool flattens_a_map(const Graph& graph, const Node& node) {
  if (!node.is("Reshape")) return false;
  const Shape& map = graph.shape(node.inputs[0]);
  const Shape& flat = graph.shape(node.outputs[0]);
  const Node* source = graph.producer(node.inputs[0]);
  // The expectation over a box's bins is a convolution too, but of a softmax.
  const Node* feeder = source == nullptr ? nullptr : graph.producer(source->inputs[0]);
  return map.size() == 4 && flat == Shape{map[0], map[1], map[2] * map[3]} && source != nullptr &&
         (feeder == nullptr || !feeder->is("Softmax"));
}

bool is_light(const Graph& graph, const Node& node) {
  if (node.is("Conv")) return graph.shape(node.inputs[1])[0] == 1;
  return !node.is_any({"RoiAlign", "GridSample"}) && !node.is(Family::convolution) &&
         !node.is(Family::matrix_product) && !node.is(Family::pooling) &&
         !node.is(Family::normalization);
}

struct Tail {
  std::set<NodeId> nodes;
  std::vector<TensorId> maps;
};

/// The nodes between the flattened maps and `ends`. Nothing if any of them fails `is_light`.
std::optional<Tail> trace_back(const Graph& graph, std::vector<TensorId> ends) {
  Tail tail;
  while (!ends.empty()) {
    const Node* node = graph.producer(ends.back());
    ends.pop_back();
    if (node == nullptr || !is_light(graph, *node) || tail.nodes.size() > kMostNodes)
      return std::nullopt;
    if (!tail.nodes.insert(graph.id_of(*node)).second) continue;
    if (flattens_a_map(graph, *node)) {
      append_once(tail.maps, node->inputs[0]);
    } else {
      append(ends, graph.variable_inputs(*node));
    }
  }
  std::sort(tail.maps.begin(), tail.maps.end());
  return tail;
}

/// Where the decoding that follows a TopK ends: the last results that are still `k` boxes, and that
/// are outputs or feed other work.
std::vector<TensorId> outputs_after(const Graph& graph, const Node& top_k) {
  std::set<NodeId> within{graph.id_of(top_k)};
  // Users come after their producers, so the loop reaches each node that it adds.
  for (auto next = within.begin(); next != within.end(); ++next) {
    if (within.size() > kMostNodes) return {};
    for (const TensorId result : graph.node(*next).outputs) {
      for (const NodeId user : graph.tensor(result).consumers) {
        if (within.count(user) == 0 && trace_back(graph, graph.node(user).outputs))
          within.insert(user);
      }
    }
  }
  const auto leaves = [&](TensorId id) {
    const Tensor& tensor = graph.tensor(id);
    return tensor.is_output ||
           any_of(tensor.consumers, [&](NodeId user) { return within.count(user) == 0; });
  };
  std::vector<TensorId> outputs;
  for (const NodeId id : std::vector(within.rbegin(), within.rend())) {
    std::vector<TensorId> leaving;
    std::copy_if(graph.node(id).outputs.begin(), graph.node(id).outputs.end(),
                 std::back_inserter(leaving), leaves);
    if (all_of(leaving, [&](TensorId result) {
          return contains(graph.shape(result), top_k.attributes.integer("k"));
        })) {
      outputs.insert(outputs.begin(), leaving.begin(), leaving.end());
    } else {
      within.erase(id);
    }
  }
  return outputs;
}

bool is_sealed(const Graph& graph, const Tail& tail, const std::vector<TensorId>& outputs) {
  return all_of(tail.nodes, [&](NodeId id) {
    return all_of(graph.node(id).outputs, [&](TensorId result) {
      const Tensor& tensor = graph.tensor(result);
      return (!tensor.is_output || contains(outputs, result)) &&
             all_of(tensor.consumers, [&](NodeId user) { return tail.nodes.count(user) > 0; });
    });
  });
}

/// Whether a TopK's indices select from computed data, as a detector's select its boxes. A
/// classifier only outputs them.
bool picks_by_indices(const Graph& graph, const Node& top_k) {
  std::vector<TensorId> reached(top_k.outputs.begin() + 1, top_k.outputs.end());
  for (size_t next = 0; next < reached.size() && next < kMostNodes; ++next) {
    for (const NodeId id : graph.tensor(reached[next]).consumers) {
      const Node& user = graph.node(id);
      if (user.is(Family::indexed) && !graph.tensor(user.inputs[0]).is_constant()) return true;
      for (const TensorId output : user.outputs) append_once(reached, output);
    }
  }
  return false;
}

}  // namespace

bool selects_among_maps(const Graph& graph, const Node& node) {
  const std::optional<Tail> tail =
      node.is("TopK") ? trace_back(graph, {node.inputs[0]}) : std::nullopt;
  return tail && !tail->maps.empty() && picks_by_indices(graph, node);
}

std::optional<Pattern> match_decode(const Graph& graph, const Node& top_k) {
  if (!top_k.is("TopK")) return std::nullopt;
  Pattern pattern;
  pattern.kind = Pattern::Kind::decode;
  pattern.outputs = outputs_after(graph, top_k);
  const std::optional<Tail> tail = trace_back(graph, pattern.outputs);
  if (!tail || tail->maps.empty() || !is_sealed(graph, *tail, pattern.outputs)) return std::nullopt;
  pattern.nodes.assign(tail->nodes.begin(), tail->nodes.end());
  pattern.decode.selected = top_k.attributes.integer("k");

  const auto gathers = [&](NodeId id) { return graph.node(id).is(Family::indexed); };
  if (!any_of(pattern.nodes, gathers)) return std::nullopt;
  for (const NodeId id : pattern.nodes) {
    if (!graph.node(id).is("Sigmoid") || id > graph.id_of(top_k)) continue;
    const std::optional<Tail> scores = trace_back(graph, graph.node(id).outputs);
    for (const TensorId map : scores ? scores->maps : std::vector<TensorId>{}) {
      append_once(pattern.inputs, map);
    }
  }
  pattern.decode.score_maps = count_of(pattern.inputs);
  if (pattern.decode.score_maps == 0) return std::nullopt;
  for (const TensorId map : tail->maps) append_once(pattern.inputs, map);
  return pattern;
}

}  // namespace npusim
