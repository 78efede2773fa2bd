// Gathers, scatters and samplers.
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "graph/shape_rules.hpp"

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

}  // namespace npusim::rules
