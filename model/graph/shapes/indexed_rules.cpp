// Gathers, scatters and samplers.
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/limits.hpp"
#include "graph/geometry.hpp"
#include "graph/shapes/shape_rules.hpp"

namespace npusim::rules {
namespace {

[[noreturn]] void fail_mismatch(const Signature& node, size_t input) {
  fail("input {} is {}, which does not fit the data {}", input + 1, to_text(node.shape(input)),
       to_text(node.shape(0)));
}

/// The shape of the slices that the index tuples of GatherND and ScatterND select.
Shape selected_by_tuples(const Signature& node, int64_t batch_axes) {
  require_rank(node, 1, 1);
  const int64_t tuple = node.shape(1).back();
  if (batch_axes < 0 || batch_axes >= node.rank(1) || batch_axes + tuple > node.rank(0)) {
    fail_mismatch(node, 1);
  }
  Shape shape(node.shape(1).begin(), node.shape(1).end() - 1);
  shape.insert(shape.end(), node.shape(0).begin() + batch_axes + tuple, node.shape(0).end());
  return shape;
}

/// Reads an attribute of `count` numbers, each at least `least`. One number stands for all.
Shape sizes_of(const Signature& node, std::string_view name, int64_t count, int64_t least) {
  Shape sizes = node.attributes.integers(name, {least});
  if (sizes.size() == 1) sizes.resize(count, sizes[0]);
  if (count_of(sizes) != count ||
      any_of(sizes, [&](int64_t size) { return size < least || size > limits::kTensorElements; }))
    fail("'{}' must be {} numbers of at least {}", name, count, least);
  return sizes;
}

}  // namespace

Types gather(const Signature& node) {
  const int64_t axis = normalize_axis(node.attributes.integer("axis", 0), node.rank(0));
  Shape shape = node.shape(0);
  shape.insert(shape.erase(shape.begin() + axis), node.shape(1).begin(), node.shape(1).end());
  return node.result(shape);
}

Types gather_elements(const Signature& node) {
  const int64_t along = normalize_axis(node.attributes.integer("axis", 0), node.rank(0));
  if (node.rank(1) != node.rank(0)) fail_mismatch(node, 1);
  for (int64_t axis = 0; axis < node.rank(0); ++axis) {
    if (axis != along && node.shape(1)[axis] > node.shape(0)[axis]) fail_mismatch(node, 1);
  }
  return node.result(node.shape(1));
}

Types gather_nd(const Signature& node) {
  return node.result(selected_by_tuples(node, node.attributes.integer("batch_dims", 0)));
}

Types scatter_elements(const Signature& node) {
  if (gather_elements(node)[0].shape != node.shape(2)) fail_mismatch(node, 2);
  return same(node);
}

Types scatter_nd(const Signature& node) {
  if (selected_by_tuples(node, 0) != node.shape(2)) fail_mismatch(node, 2);
  return same(node);
}

Types one_hot(const Signature& node) {
  Shape shape = node.shape(0);
  const int64_t axis = normalize_axis(node.attributes.integer("axis", -1), node.rank(0) + 1);
  shape.insert(shape.begin() + axis, node.attributes.integer("depth"));
  return {{node.inputs[1]->data, shape}};
}

Types grid_sample(const Signature& node) {
  require_rank(node, 0, 3);
  node.attributes.choice("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"});
  const Shape& grid = node.shape(1);
  if (node.rank(1) != node.rank(0) || grid.back() != node.rank(0) - 2 ||
      grid[0] != node.shape(0)[0]) {
    fail_mismatch(node, 1);
  }
  Shape shape{grid[0], node.shape(0)[1]};
  shape.insert(shape.end(), grid.begin() + 1, grid.end() - 1);
  return node.result(shape);
}

Types roi_align(const Signature& node) {
  require_rank(node, 0, 4);
  if (node.rank(1) != 2) fail_mismatch(node, 1);
  const int64_t samples = node.attributes.integer("sampling_ratio", 0);
  if (samples < 0 || samples > 1024) fail("'sampling_ratio' must be from 0 to 1024");
  return node.result({node.shape(1)[0], node.shape(0)[1],
                      node.attributes.integer("output_height", 1),
                      node.attributes.integer("output_width", 1)});
}

Types tensor_scatter(const Signature& node) {
  const int64_t axis = normalize_axis(node.attributes.integer("axis", -2), node.rank(0));
  Shape update = node.shape(1);
  if (node.rank(1) != node.rank(0) || update[axis] > node.shape(0)[axis]) fail_mismatch(node, 1);
  update[axis] = node.shape(0)[axis];
  if (update != node.shape(0)) fail_mismatch(node, 1);
  return same(node);
}

Types max_unpool(const Signature& node) {
  require_rank(node, 0, 3);
  if (node.shape(1) != node.shape(0)) fail_mismatch(node, 1);
  if (node.attributes.has("output_shape"))
    return node.result(sizes_of(node, "output_shape", node.rank(0), 1));
  if (!node.attributes.has("kernel_shape")) fail("'kernel_shape' is missing");
  const int64_t axes = node.rank(0) - 2;
  const Shape kernel = sizes_of(node, "kernel_shape", axes, 1);
  const Shape strides = sizes_of(node, "strides", axes, 1);
  const Shape pads = sizes_of(node, "pads", 2 * axes, 0);
  Shape shape = node.shape(0);
  for (int64_t axis = 0; axis < axes; ++axis) {
    shape[axis + 2] = checked_add(checked_mul(shape[axis + 2] - 1, strides[axis]), kernel[axis]) -
                      pads[axis] - pads[axis + axes];
  }
  return node.result(shape);
}

Types reverse_sequence(const Signature& node) {
  require_rank(node, 0, 2);
  const int64_t batch_axis = normalize_axis(node.attributes.integer("batch_axis", 1), 2);
  if (node.shape(1) != Shape{node.shape(0)[batch_axis]}) fail_mismatch(node, 1);
  return same(node);
}

Types columns_to_image(const Signature& node) {
  if (node.rank(0) != 3)
    fail("its input must have 3 dimensions, but is {}", to_text(node.shape(0)));
  if (!node.attributes.has("block_shape")) fail("'block_shape' is missing");
  const int64_t axes = count_of(node.attributes.integers("image_shape"));
  const Shape image = sizes_of(node, "image_shape", axes, 1);
  const Shape block = sizes_of(node, "block_shape", axes, 1);
  const Shape dilations = sizes_of(node, "dilations", axes, 1);
  const Shape strides = sizes_of(node, "strides", axes, 1);
  const Shape pads = sizes_of(node, "pads", 2 * axes, 0);
  int64_t blocks = 1;
  for (int64_t axis = 0; axis < axes; ++axis) {
    const int64_t room = image[axis] + pads[axis] + pads[axis + axes] -
                         checked_mul(dilations[axis], block[axis] - 1) - 1;
    blocks = checked_mul(blocks, room < 0 ? 0 : room / strides[axis] + 1);
  }
  if (node.shape(0)[2] != blocks || node.shape(0)[1] % product(block) != 0) {
    fail("{} is not {} blocks of {}", to_text(node.shape(0)), blocks, to_text(block));
  }
  Shape shape{node.shape(0)[0], node.shape(0)[1] / product(block)};
  append(shape, image);
  return node.result(shape);
}

}  // namespace npusim::rules

namespace npusim {

int64_t taps_of_a_sample(const Signature& node) {
  const auto mode =
      node.attributes.choice("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"});
  const double per_axis = mode == "nearest" ? 1 : (mode == "cubic" || mode == "bicubic" ? 4 : 2);
  return saturate(std::pow(per_axis, real(node.rank(0) - 2)));
}

}  // namespace npusim
