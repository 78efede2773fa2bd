#include "core/containers.hpp"
#include "core/errors.hpp"
#include "graph/evaluate/coordinates.hpp"
#include "graph/geometry.hpp"
#include "io/text.hpp"
#include "machines/dataflow/compiler/rewrites.hpp"

namespace npusim::rewrites {
namespace {

constexpr int64_t kMostOperators = 4096;
/// Half of a Hailo-8's memory, for one tensor.
constexpr int64_t kMostElements = int64_t{1} << 24;

void check_size(double operators, double largest_tensor) {
  if (operators > kMostOperators) {
    throw RewriteRefused(fmt::format("it would take about {} operators, past the limit of {}",
                                     with_commas(saturate(operators)),
                                     with_commas(kMostOperators)));
  }
  if (largest_tensor > kMostElements) {
    throw RewriteRefused(fmt::format("it would take a tensor of {} elements, past the limit of {}",
                                     with_commas(saturate(largest_tensor)),
                                     with_commas(kMostElements)));
  }
}

TensorId clip(Emitter& emit, TensorId t, int64_t least, int64_t most) {
  return emit.add("Clip", {t}, {{"min", least}, {"max", most}});
}

/// 1 at `centre`, falling to 0 at a distance of 1. Avoids Abs, which a Hailo-8 may not compile.
TensorId tent(Emitter& emit, TensorId position, TensorId centre) {
  const TensorId t = emit.add("Sub", {position, centre});
  return emit.add("Relu",
                  {emit.add("Sub", {emit.scalar(1), emit.add("Sqrt", {emit.add("Mul", {t, t})})})});
}

TensorId cast(Emitter& emit, TensorId tensor, DataType type) {
  return emit.data_type(tensor) == type
             ? tensor
             : emit.add("Cast", {tensor}, {{"to", std::string(name_of(type))}});
}

/// An index as a number from 0 to `size` - 1. A negative one counts from the end.
TensorId position_of(Emitter& emit, TensorId index, int64_t size) {
  const TensorId number = cast(emit, index, DataType::f32);
  return emit.add("Sub",
                  {number, emit.add("Mul", {clip(emit, number, -1, 0), emit.scalar(real(size))})});
}

/// Writes a broadcast of rank 3 as a Tile, since an implicit one does not compile for a Hailo-8.
TensorId spread(Emitter& emit, TensorId tensor, const Shape& shape) {
  const Shape from = emit.shape(tensor);
  if (shape.size() != 3 || from == shape) return tensor;
  return emit.add("Tile", {tensor},
                  {{"repeats", Shape{shape[0] / from[0], shape[1] / from[1], shape[2] / from[2]}}});
}

/// The slice at `index` along `axis`, made ready to broadcast against `shape`.
TensorId slot(Emitter& emit, TensorId tensor, int64_t axis, int64_t index, const Shape& shape) {
  Shape start(shape.size());
  Shape sizes = shape;
  start[axis] = index;
  sizes[axis] = 1;
  return spread(emit, emit.slice(tensor, start, sizes), shape);
}

/// A constant of `rank` that varies along one axis.
template <typename Element>
TensorId along(Emitter& emit, size_t rank, int64_t axis, int64_t size, Element element,
               const std::string& role = "") {
  Shape shape(rank, 1);
  shape[axis] = size;
  return emit.constant(
      {DataType::f32, shape},
      mapped(sequence<int64_t>(0, size), [&](int64_t i) { return real(element(i)); }), role);
}

TensorId counting(Emitter& emit, size_t rank, int64_t axis, int64_t size) {
  return along(emit, rank, axis, size, [](int64_t i) { return i; });
}

template <typename Term>
TensorId sum_of(Emitter& emit, int64_t count, Term term) {
  TensorId sum = term(0);
  for (int64_t i = 1; i < count; ++i) sum = emit.add("Add", {sum, term(i)});
  return sum;
}

}  // namespace

Tensors expand_grid_sample(Emitter& emit) {
  const Attributes& attributes = emit.node.attributes;
  const Shape image = emit.shape(emit.input(0));
  const Shape grid = emit.shape(emit.input(1));
  const auto padding = attributes.choice("padding_mode", {"zeros", "border", "reflection"});
  const auto mode =
      attributes.choice("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"});
  if (image.size() != 4 || !has_part(mode, "linear") || padding == "reflection")
    throw RewriteRefused(
        "only bilinear sampling of an image, with zeros or its border outside, is a tent");
  const int64_t pixels = image[2] * image[3];
  const int64_t points = grid[1] * grid[2];
  check_size(0, real(image[0]) * real(pixels) * real(points));

  const TensorId coordinates = emit.add("Transpose", {emit.input(1)}, {{"perm", Axes{0, 3, 1, 2}}});
  const auto weights_along = [&](int64_t component) {
    const int64_t size = image[3 - component];
    const TensorId normalized =
        emit.slice(coordinates, {0, component, 0, 0}, {grid[0], 1, grid[1], grid[2]});
    const double scale = real(attributes.flag("align_corners") ? size - 1 : size) / 2;
    TensorId position = emit.add("Add", {emit.add("Mul", {normalized, emit.scalar(scale)}),
                                         emit.scalar(real(size - 1) / 2)});
    if (padding == "border") position = clip(emit, position, 0, size - 1);
    return tent(emit, position, along(emit, 4, 1, pixels, [&](int64_t pixel) {
                  return component == 0 ? pixel % image[3] : pixel / image[3];
                }));
  };
  const TensorId weights = emit.add("Mul", {weights_along(0), weights_along(1)});
  const auto turned = [&](TensorId matrix) {
    return emit.add("Transpose", {matrix}, {{"perm", Axes{0, 2, 1}}});
  };
  // The weights are never negative, so they must be the first operand on a Hailo-8.
  const TensorId sampled =
      emit.add("MatMul", {turned(emit.reshape(weights, {grid[0], pixels, points})),
                          turned(emit.reshape(emit.input(0), {image[0], image[1], pixels}))});
  return {emit.reshape(turned(sampled), emit.old.shape(emit.node.outputs[0]))};
}

Tensors expand_gather_elements(Emitter& emit) {
  const Shape shape = emit.shape(emit.input(1));
  const int64_t axis = normalize_axis(emit.node.attributes.integer("axis", 0), count_of(shape));
  const int64_t slots = emit.shape(emit.input(0))[axis];
  check_size(9 * real(slots), 0);
  const TensorId data = cast(emit, emit.input(0), DataType::f32);
  const TensorId position = position_of(emit, emit.input(1), slots);
  const TensorId gathered = sum_of(emit, slots, [&](int64_t k) {
    return emit.add("Mul",
                    {tent(emit, position, emit.scalar(real(k))), slot(emit, data, axis, k, shape)});
  });
  return {cast(emit, gathered, emit.data_type(emit.input(0)))};
}

Tensors expand_scatter_nd(Emitter& emit) {
  const auto reduction =
      emit.node.attributes.choice("reduction", {"none", "add", "mul", "min", "max"});
  if (reduction != "none" && reduction != "add")
    throw RewriteRefused("only plain and adding scatters are sums");
  const Shape shape = emit.shape(emit.input(0));
  Shape updates = emit.shape(emit.input(1));
  const int64_t axes = updates.back();
  updates.pop_back();
  check_size(real(product(updates)) * real(13 * axes + 6),
             real(*std::max_element(shape.begin(), shape.end())) * 256);
  // One update, or one of its indices, in the data's rank.
  const auto part = [&](TensorId of, Coordinates start, Shape sizes, const Shape& as) {
    sizes.insert(sizes.begin(), updates.size(), 1);
    start.resize(sizes.size());
    return spread(emit, emit.reshape(emit.slice(of, start, sizes), as), shape);
  };
  Shape one_update = shape;
  std::fill_n(one_update.begin(), axes, 1);
  TensorId data = cast(emit, emit.input(0), DataType::f32);
  const TensorId values = cast(emit, emit.input(2), DataType::f32);
  for_each_position(updates, [&](const Coordinates& update) {
    TensorId change = part(values, update, Shape(shape.begin() + axes, shape.end()), one_update);
    if (reduction == "none") change = emit.add("Sub", {change, data});
    for (int64_t axis = 0; axis < axes; ++axis) {
      Coordinates at = update;
      at.push_back(axis);
      const TensorId position =
          position_of(emit, part(emit.input(1), at, {1}, Shape(shape.size(), 1)), shape[axis]);
      change = emit.add(
          "Mul", {change, tent(emit, position, counting(emit, shape.size(), axis, shape[axis]))});
    }
    data = emit.add("Add", {data, change});
  });
  return {cast(emit, data, emit.data_type(emit.input(0)))};
}

// An element's rank is the number of others that beat it, and an earlier one wins a tie. That needs
// no sentinel, whose size would cost precision.
Tensors expand_top_k(Emitter& emit) {
  const Shape shape = emit.shape(emit.input(0));
  const int64_t axis = reduced_axes(emit.old.signature(emit.node))[0];
  const int64_t slots = shape[axis];
  const int64_t kept = emit.node.attributes.integer("k");
  check_size(7 * real(slots) + 9 * real(kept), 0);
  const TensorId x = cast(emit, emit.input(0), DataType::f32);
  const double gain = (emit.node.attributes.flag("largest", true) ? 1 : -1) / kTopKResolution;
  const TensorId rank = sum_of(emit, slots, [&](int64_t rival) {
    const TensorId lead = emit.add(
        "Mul", {emit.add("Sub", {slot(emit, x, axis, rival, shape), x}), emit.scalar(gain)});
    const TensorId tie_break = along(
        emit, shape.size(), axis, slots, [&](int64_t i) { return rival < i ? 1 : 0; }, "tie_break");
    return clip(emit, emit.add("Add", {lead, tie_break}), 0, 1);
  });
  const Tensors sources{x, counting(emit, shape.size(), axis, slots)};
  std::vector<Tensors> picked(2);
  for (int64_t place = 0; place < kept; ++place) {
    const TensorId chosen = tent(emit, rank, emit.scalar(real(place)));
    for (size_t i = 0; i < 2; ++i)
      picked[i].push_back(
          emit.add("ReduceSum", {emit.add("Mul", {chosen, sources[i]})}, {{"axes", Axes{axis}}}));
  }
  return {
      cast(emit, emit.add("Concat", picked[0], {{"axis", axis}}), emit.data_type(emit.input(0))),
      cast(emit, emit.add("Concat", picked[1], {{"axis", axis}}), DataType::i64)};
}

}  // namespace npusim::rewrites
