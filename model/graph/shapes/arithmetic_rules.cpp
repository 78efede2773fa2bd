// Elementwise operators, normalizations and reductions.
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "graph/geometry.hpp"
#include "graph/shapes/shape_rules.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

Axes unsorted_axes(const Signature& node) {
  const std::string_view name = node.op.name;
  const int64_t rank = node.rank(0);
  const Attributes& attributes = node.attributes;
  if (starts_with(name, "Global") || name == "InstanceNormalization") {
    return sequence<int64_t>(2, rank);
  }
  if (name == "LayerNormalization" || name == "RMSNormalization") {
    return sequence(normalize_axis(attributes.integer("axis", -1), rank), rank);
  }
  if (name == "MeanVarianceNormalization") return attributes.integers("axes", {0, 2, 3});
  Axes listed = attributes.integers("axes", {});
  if (!listed.empty() || attributes.flag("noop_with_empty_axes")) return listed;
  if (starts_with(name, "Reduce")) return sequence<int64_t>(0, rank);
  return {attributes.integer("axis", starts_with(name, "Arg") ? 0 : -1)};
}

Shape broadcast_all(const Signature& node) {
  Shape shape;
  for (const TensorType* input : node.inputs) shape = broadcast(shape, input->shape);
  return shape;
}

}  // namespace

Axes reduced_axes(const Signature& node) {
  Axes axes = normalize_axes(unsorted_axes(node), node.rank(0));
  std::sort(axes.begin(), axes.end());
  return axes;
}

namespace rules {

void require_rank(const Signature& node, size_t input, int64_t at_least) {
  if (node.rank(input) < at_least) {
    fail("input {} needs at least {} dimensions, but is {}", input + 1, at_least,
         to_text(node.shape(input)));
  }
}

Types same(const Signature& node) { return node.result(node.shape(0)); }

Types broadcasting(const Signature& node) {
  Types types = node.result(broadcast_all(node));
  // A quantized constant may come first; the result has the type of the real operand.
  if (!is_float(types[0].data) && is_float(node.inputs.back()->data) && node.op.name != "Pow") {
    types[0].data = node.inputs.back()->data;
  }
  return types;
}

Types comparison(const Signature& node) { return {{DataType::boolean, broadcast_all(node)}}; }

Types where(const Signature& node) { return {{node.inputs[1]->data, broadcast_all(node)}}; }

Types cast(const Signature& node) {
  const std::string name = node.attributes.word("to");
  const auto type = find_data_type(name);
  if (!type) fail("unknown data type {}", quote(name));
  return {{*type, node.shape(0)}};
}

Types channel_norm(const Signature& node) {
  require_rank(node, 0, 2);
  const int64_t channels = node.shape(0)[1];
  const bool grouped = node.op.name == "GroupNormalization";
  const int64_t groups = grouped ? node.attributes.integer("num_groups") : channels;
  if (groups < 1 || channels % groups != 0) {
    fail("{} groups do not divide {} channels", groups, channels);
  }
  if (node.op.name == "LRN" && node.attributes.integer("size") < 1) fail("'size' must be positive");
  for (size_t i = 1; i < node.inputs.size(); ++i) {
    const int64_t size = node.rank(i) == 0 ? 1 : node.shape(i)[0];
    if (size != channels && size != groups) {
      fail("input {} is {}, but there are {} channels", i + 1, to_text(node.shape(i)), channels);
    }
  }
  return same(node);
}

Types axis_norm(const Signature& node) {
  reduced_axes(node);
  if (broadcast_all(node) != node.shape(0)) {
    fail("the scale or bias does not fit the input {}", to_text(node.shape(0)));
  }
  return same(node);
}

Types reduce(const Signature& node) {
  if (starts_with(node.op.name, "Global")) require_rank(node, 0, 3);
  const Axes axes = reduced_axes(node);
  const bool keep = node.attributes.flag("keepdims", true);
  Shape shape;
  for (int64_t axis = 0; axis < node.rank(0); ++axis) {
    if (!contains(axes, axis)) {
      shape.push_back(node.shape(0)[axis]);
    } else if (keep) {
      shape.push_back(1);
    }
  }
  return {{starts_with(node.op.name, "Arg") ? DataType::i64 : node.inputs[0]->data, shape}};
}

Types top_k(const Signature& node) {
  Shape shape = node.shape(0);
  int64_t& size = shape[reduced_axes(node)[0]];
  const int64_t k = node.attributes.integer("k");
  if (k < 1 || k > size) fail("cannot take the top {} of {} elements", k, size);
  size = k;
  return {{node.inputs[0]->data, shape}, {DataType::i64, shape}};
}

}  // namespace rules
}  // namespace npusim
