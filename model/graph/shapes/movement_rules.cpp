// Operators that rearrange elements by a fixed rule.
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/limits.hpp"
#include "graph/geometry.hpp"
#include "graph/shapes/shape_rules.hpp"

namespace npusim {
namespace {

/// The axes named by the 'axes' attribute, or the first `count`.
Axes listed_axes(const Signature& node, int64_t count) {
  return normalize_axes(node.attributes.integers("axes", sequence<int64_t>(0, count)),
                        node.rank(0));
}

void require_count(std::string_view name, size_t given, size_t needed) {
  if (given != needed) fail("'{}' needs {} numbers, not {}", name, needed, given);
}

SliceAxis slice_axis(int64_t size, int64_t start, int64_t end, int64_t step) {
  if (step == 0) fail("a step cannot be 0");
  step = std::clamp(step, -size - 1, size + 1);
  if (start < 0) start += size;
  if (end < 0) end += size;
  if (size == 0) return {};
  if (step > 0) {
    start = std::clamp<int64_t>(start, 0, size);
    return {start, step, ceil_div(std::clamp(end, start, size) - start, step)};
  }
  start = std::clamp<int64_t>(start, 0, size - 1);
  return {start, step, ceil_div(start - std::clamp<int64_t>(end, -1, start), -step)};
}

std::vector<int64_t> split_sizes(const Signature& node, int64_t size) {
  if (node.attributes.has("split")) return node.attributes.integers("split");
  if (!node.attributes.has("num_outputs")) fail("Split needs 'split' or 'num_outputs'");
  const int64_t parts = node.attributes.integer("num_outputs");
  if (parts < 1 || parts > limits::kOperands) fail("cannot split into {} parts", parts);
  std::vector<int64_t> sizes(parts, ceil_div(size, parts));
  sizes.back() = size - sizes[0] * (parts - 1);
  return sizes;
}

int64_t block_size(const Signature& node) {
  if (node.rank(0) != 4) fail("the input must have 4 dimensions, not {}", to_text(node.shape(0)));
  const int64_t block = node.attributes.integer("blocksize");
  if (block < 1) fail("'blocksize' must be positive");
  return block;
}

void resize_to_sizes(const Signature& node, const Axes& axes, Shape& shape) {
  const Shape sizes = node.attributes.integers("sizes");
  require_count("sizes", sizes.size(), axes.size());
  const auto policy =
      node.attributes.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  std::vector<double> scales;
  for (size_t i = 0; i < axes.size(); ++i) scales.push_back(ratio(sizes[i], shape[axes[i]]));
  const auto [least, most] = std::minmax_element(scales.begin(), scales.end());
  for (size_t i = 0; i < axes.size(); ++i) {
    const double scale = policy == "not_larger" ? *least : *most;
    int64_t& size = shape[axes[i]];
    size = policy == "stretch" ? sizes[i] : saturate(std::round(scale * real(size)));
  }
}

}  // namespace

std::vector<SliceAxis> slice_of(const Signature& node) {
  const auto starts = node.attributes.integers("starts");
  const auto ends = node.attributes.integers("ends");
  const auto steps = node.attributes.integers("steps", Shape(starts.size(), 1));
  const Axes axes = listed_axes(node, count_of(starts));
  require_count("ends", ends.size(), starts.size());
  require_count("steps", steps.size(), starts.size());
  require_count("axes", axes.size(), starts.size());
  auto result = mapped(node.shape(0), [](int64_t size) { return SliceAxis{0, 1, size}; });
  for (size_t i = 0; i < axes.size(); ++i) {
    result[axes[i]] = slice_axis(node.shape(0)[axes[i]], starts[i], ends[i], steps[i]);
  }
  return result;
}

std::vector<int64_t> padding_of(const Signature& node) {
  const auto pads = node.attributes.integers("pads");
  const Axes axes = listed_axes(node, node.rank(0));
  require_count("pads", pads.size(), 2 * axes.size());
  std::vector<int64_t> result(2 * node.rank(0), 0);
  for (size_t i = 0; i < axes.size(); ++i) {
    result[axes[i]] = pads[i];
    result[axes[i] + node.rank(0)] = pads[i + axes.size()];
  }
  for (const int64_t amount : result) {
    if (amount < -limits::kTensorElements) fail("'pads' removes more than there is");
  }
  return result;
}

Axes permutation_of(const Signature& node) {
  Axes reversed = sequence<int64_t>(0, node.rank(0));
  std::reverse(reversed.begin(), reversed.end());
  Axes order = normalize_axes(node.attributes.integers("perm", reversed), node.rank(0));
  require_count("perm", order.size(), reversed.size());
  return order;
}

namespace rules {

Types reshape(const Signature& node) {
  const Shape wanted = node.attributes.integers("shape");
  Shape shape = wanted;
  int64_t* free_axis = nullptr;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0 && !node.attributes.flag("allowzero") && axis < node.shape(0).size()) {
      shape[axis] = node.shape(0)[axis];
    } else if (shape[axis] == -1 && free_axis == nullptr) {
      free_axis = &shape[axis];
      *free_axis = 1;
    } else if (shape[axis] < 0) {
      fail("'shape' may hold one -1, and no other negative size");
    }
  }
  const int64_t elements = node.inputs[0]->elements();
  if (free_axis != nullptr && product(shape) > 0) *free_axis = elements / product(shape);
  if (product(shape) != elements) {
    fail("cannot reshape {} to the constant shape [{}]", to_text(node.shape(0)),
         fmt::join(wanted, ","));
  }
  return node.result(shape);
}

Types flatten(const Signature& node) {
  const int64_t rank = node.rank(0);
  int64_t axis = node.attributes.integer("axis", 1);
  if (axis != rank) axis = normalize_axis(axis, rank);
  return node.result({span_of(node.shape(0), 0, axis), span_of(node.shape(0), axis, rank)});
}

Types squeeze(const Signature& node) {
  const Axes axes = listed_axes(node, 0);
  Shape shape;
  for (int64_t axis = 0; axis < node.rank(0); ++axis) {
    const int64_t size = node.shape(0)[axis];
    if (contains(axes, axis) && size != 1) fail("cannot squeeze axis {} of size {}", axis, size);
    if (axes.empty() ? size != 1 : !contains(axes, axis)) shape.push_back(size);
  }
  return node.result(shape);
}

Types unsqueeze(const Signature& node) {
  Axes axes = node.attributes.integers("axes");
  if (count_of(axes) > limits::kRank) fail("'axes' is longer than the limit of {}", limits::kRank);
  axes = normalize_axes(axes, node.rank(0) + count_of(axes));
  std::sort(axes.begin(), axes.end());
  Shape shape = node.shape(0);
  for (const int64_t axis : axes) shape.insert(shape.begin() + axis, 1);
  return node.result(shape);
}

Types transpose(const Signature& node) {
  return node.result(
      mapped(permutation_of(node), [&](int64_t axis) { return node.shape(0)[axis]; }));
}

Types concat(const Signature& node) {
  const int64_t axis = normalize_axis(node.attributes.integer("axis"), node.rank(0));
  Shape shape = node.shape(0);
  int64_t total = 0;
  for (const TensorType* input : node.inputs) {
    if (input->rank() == node.rank(0)) shape[axis] = input->shape[axis];
    if (input->shape != shape) {
      fail("cannot join {} and {} along axis {}", to_text(node.shape(0)), to_text(input->shape),
           axis);
    }
    total = checked_add(total, shape[axis]);
  }
  shape[axis] = total;
  const bool last_is_real = is_float(node.inputs.back()->data);
  return {{(last_is_real ? node.inputs.back() : node.inputs[0])->data, shape}};
}

Types split(const Signature& node) {
  const int64_t axis = normalize_axis(node.attributes.integer("axis", 0), node.rank(0));
  const int64_t whole = node.shape(0)[axis];
  Types types;
  int64_t total = 0;
  for (const int64_t size : split_sizes(node, whole)) {
    types.push_back(*node.inputs[0]);
    types.back().shape[axis] = size;
    total = checked_add(total, size);
  }
  if (total != whole || types.empty()) {
    fail("the parts sum to {}, but axis {} has size {}", total, axis, whole);
  }
  return types;
}

Types slice(const Signature& node) {
  return node.result(mapped(slice_of(node), [](const SliceAxis& axis) { return axis.size; }));
}

Types pad(const Signature& node) {
  node.attributes.choice("mode", {"constant", "reflect", "edge", "wrap"});
  const auto pads = padding_of(node);
  Shape shape = node.shape(0);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = checked_add(shape[axis], checked_add(pads[axis], pads[axis + shape.size()]));
  }
  return node.result(shape);
}

Types expand(const Signature& node) {
  return node.result(broadcast(node.shape(0), node.attributes.integers("shape")));
}

Types tile(const Signature& node) {
  Shape shape = node.attributes.integers("repeats");
  require_count("repeats", shape.size(), node.shape(0).size());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = checked_mul(shape[axis], node.shape(0)[axis]);
  }
  return node.result(shape);
}

Types depth_to_space(const Signature& node) {
  node.attributes.choice("mode", {"DCR", "CRD"});
  const int64_t block = block_size(node);
  const int64_t area = checked_mul(block, block);
  const Shape& in = node.shape(0);
  if (in[1] % area != 0) fail("{} channels do not fill blocks of {}", in[1], area);
  return node.result({in[0], in[1] / area, checked_mul(in[2], block), checked_mul(in[3], block)});
}

Types space_to_depth(const Signature& node) {
  const int64_t block = block_size(node);
  const Shape& in = node.shape(0);
  if (in[2] % block != 0 || in[3] % block != 0) {
    fail("blocks of {} do not divide the map {}", block, to_text(in));
  }
  return node.result(
      {in[0], checked_mul(in[1], checked_mul(block, block)), in[2] / block, in[3] / block});
}

Types resize(const Signature& node) {
  require_rank(node, 0, 1);
  node.attributes.choice("mode", {"nearest", "linear", "cubic"});
  node.attributes.flag("antialias");
  const Axes axes = listed_axes(node, node.rank(0));
  Shape shape = node.shape(0);
  if (node.attributes.has("sizes")) {
    resize_to_sizes(node, axes, shape);
    return node.result(shape);
  }
  if (!node.attributes.has("scales")) fail("Resize needs 'scales' or 'sizes'");
  const auto& scales = node.attributes.numbers("scales");
  require_count("scales", scales.size(), axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    // Runtimes multiply in single precision, and 10 × 0.7f must give 7 as it does there.
    const float size = static_cast<float>(shape[axes[i]]) * static_cast<float>(scales[i]);
    if (scales[i] != 1) shape[axes[i]] = saturate(size);
  }
  return node.result(shape);
}

}  // namespace rules
}  // namespace npusim
