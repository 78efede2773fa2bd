#include "patterns/normal_forms/element_order.hpp"

#include "core/containers.hpp"
#include "graph/geometry.hpp"

namespace npusim {
namespace {

/// SpaceToDepth and DepthToSpace are transpositions of six axes, by ONNX's definition.
Transposition transposition_of(const Graph& graph, const Node& node) {
  const Shape& from = graph.shape(node.inputs[0]);
  if (node.is("Transpose")) return {from, permutation_of(graph.signature(node))};
  const int64_t block = node.attributes.integer("blocksize");
  if (node.is("SpaceToDepth"))
    return {{from[0], from[1], from[2] / block, block, from[3] / block, block}, {0, 3, 5, 1, 2, 4}};
  const int64_t channels = from[1] / (block * block);
  if (node.attributes.choice("mode", {"DCR", "CRD"}) == "CRD")
    return {{from[0], channels, block, block, from[2], from[3]}, {0, 1, 4, 2, 5, 3}};
  return {{from[0], block, block, channels, from[2], from[3]}, {0, 3, 4, 1, 5, 2}};
}

/// All axes of `shape`, with `long_axes` in the places of those whose size is not 1.
Axes around_short_axes(const Shape& shape, const Axes& long_axes) {
  Axes axes = sequence<int64_t>(0, count_of(shape));
  size_t next = 0;
  for (int64_t& axis : axes) {
    if (shape[axis] != 1) axis = long_axes[next++];
  }
  return axes;
}

}  // namespace

ElementOrder joined(const std::vector<ElementOrder>& parts) {
  ElementOrder order;
  for (const ElementOrder& part : parts) {
    for (const Loop& loop : part) {
      if (loop.count == 1) continue;
      if (!order.empty() && order.back().stride == loop.count * loop.stride) {
        order.back() = {order.back().count * loop.count, loop.stride};
      } else {
        order.push_back(loop);
      }
    }
  }
  return order;
}

std::optional<std::vector<ElementOrder>> along_axes(ElementOrder order, const Shape& shape) {
  std::vector<ElementOrder> axes(shape.size());
  size_t next = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    for (int64_t left = shape[axis]; left > 1;) {
      Loop& loop = order[next];
      const int64_t taken = std::min(left, loop.count);
      if (left % taken != 0 || loop.count % taken != 0) return std::nullopt;
      loop.count /= taken;
      left /= taken;
      axes[axis].push_back({taken, loop.count * loop.stride});
      if (loop.count == 1) ++next;
    }
  }
  return axes;
}

bool reorders(const Node& node) {
  return node.is(Family::reshape) || node.is_any({"SpaceToDepth", "DepthToSpace"}) ||
         (node.is("Transpose") && !node.attributes.has("notation"));
}

std::optional<ElementOrder> after(const Graph& graph, const Node& node, const ElementOrder& order) {
  if (node.is(Family::reshape)) return order;
  const Transposition transposition = transposition_of(graph, node);
  const auto axes = along_axes(order, transposition.shape);
  if (!axes) return std::nullopt;
  return joined(mapped(transposition.permutation, [&](int64_t axis) { return axes->at(axis); }));
}

std::optional<ElementOrder> order_after(const Graph& graph, const std::vector<const Node*>& chain) {
  std::optional<ElementOrder> order = joined({{{graph.elements(chain[0]->inputs[0]), 1}}});
  for (const Node* node : chain) {
    if (order) order = after(graph, *node, *order);
  }
  return order;
}

std::optional<Transposition> transposing_source(const ElementOrder& order, const Shape& source) {
  Axes long_axes;
  for (const Loop& loop : order) {
    int64_t covered = 1;
    for (int64_t axis = 0; axis < count_of(source); ++axis) {
      const int64_t stride = span_of(source, axis + 1, count_of(source));
      if (source[axis] == 1 || stride < loop.stride ||
          stride * source[axis] > loop.stride * loop.count)
        continue;
      long_axes.push_back(axis);
      covered *= source[axis];
    }
    if (covered != loop.count) return std::nullopt;
  }
  return Transposition{source, around_short_axes(source, long_axes)};
}

std::optional<Transposition> transposing_into(const ElementOrder& order, const Shape& result) {
  const auto axes = along_axes(order, result);
  if (!axes || any_of(*axes, [](const ElementOrder& loops) { return loops.size() > 1; }))
    return std::nullopt;
  Axes by_stride;
  for (int64_t axis = 0; axis < count_of(result); ++axis) {
    if (result[axis] > 1) by_stride.push_back(axis);
  }
  std::sort(by_stride.begin(), by_stride.end(),
            [&](int64_t a, int64_t b) { return axes->at(a)[0].stride > axes->at(b)[0].stride; });
  Transposition transposition{{}, Axes(result.size())};
  for (const int64_t axis : around_short_axes(result, by_stride)) {
    transposition.permutation[axis] = count_of(transposition.shape);
    transposition.shape.push_back(result[axis]);
  }
  return transposition;
}

TensorId emit_transposition(Emitter& emit, TensorId source, const Transposition& transposition,
                            const Shape& result, const std::string& name) {
  const Axes& permutation = transposition.permutation;
  if (std::is_sorted(permutation.begin(), permutation.end())) return emit.reshape(source, result);
  Node transpose = emit.node;
  transpose.name = name;
  transpose.op = &operator_named("Transpose");
  transpose.inputs = {emit.reshape(source, transposition.shape)};
  transpose.attributes = {{"perm", permutation}};
  return emit.reshape(emit.add(std::move(transpose)), result);
}

}  // namespace npusim
