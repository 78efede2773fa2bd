// Operators that cut, join, pad and reorder by a fixed rule. They keep their input's order of axes.
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/limits.hpp"
#include "formats/tflite/call.hpp"

namespace npusim::tflite {
namespace {

HeldList concatenate(Call& call) {
  const auto& options = call.options<schema::ConcatenationOptions>();
  const Held whole = call.joined(call.all_inputs(), options.axis());
  return {whole.with(call.activated(options.fused_activation_function(), whole.id))};
}

HeldList pack(Call& call) {
  Shape shape = call.shape(0);
  const int64_t axis =
      normalize_axis(call.options<schema::PackOptions>().axis(), count_of(shape) + 1);
  shape.insert(shape.begin() + axis, 1);
  return {call.joined(
      mapped(call.all_inputs(), [&](const Held& one) { return call.reshaped(one, shape); }), axis)};
}

HeldList split_into(Call& call, const Held& data, int64_t axis, const Shape& sizes) {
  if (count_of(sizes) != call.output_count())
    fail("it makes {} parts for {} outputs", sizes.size(), call.output_count());
  return mapped(call.builder.emit(call.name, "Split", {data.id},
                                  {{"axis", data.axis(axis)}, {"split", sizes}}, count_of(sizes)),
                [&](TensorId id) { return data.with(id); });
}

HeldList split_evenly(Call& call) {
  const int64_t axis = normalize_axis(call.integer(0, "axis"), call.input(1).rank());
  const int64_t parts = std::max<int64_t>(call.output_count(), 1);
  return split_into(call, call.input(1), axis, Shape(parts, call.shape(1)[axis] / parts));
}

HeldList split_by_sizes(Call& call) {
  const int64_t axis = normalize_axis(call.integer(2, "axis"), call.input(0).rank());
  Shape sizes = call.integers(1, "size_splits");
  const auto rest = std::find(sizes.begin(), sizes.end(), -1);
  if (rest != sizes.end())
    *rest = call.shape(0)[axis] - std::accumulate(sizes.begin(), sizes.end(), int64_t{1});
  return split_into(call, call.input(0), axis, sizes);
}

HeldList unpack(Call& call) {
  Shape shape = call.shape(0);
  const int64_t axis =
      normalize_axis(call.options<schema::UnpackOptions>().axis(), count_of(shape));
  shape.erase(shape.begin() + axis);
  return mapped(split_into(call, call.input(0), axis, Shape(call.output_count(), 1)),
                [&](const Held& one) { return call.reshaped(one, shape); });
}

/// The bounds of a Slice on each of the file's axes. They begin as the whole tensor.
struct Bounds {
  explicit Bounds(const Shape& shape)
      : starts(shape.size(), 0), ends(shape), steps(shape.size(), 1) {}

  Shape starts;
  Shape ends;
  Shape steps;
};

Held cut(Call& call, const Held& data, const Bounds& bounds) {
  const Shape shape = call.shape_of(data);
  Axes changed;
  for (const int64_t axis : data.order) {
    if (bounds.starts[axis] != 0 || bounds.ends[axis] < shape[axis] || bounds.steps[axis] != 1)
      changed.push_back(axis);
  }
  if (changed.empty()) return data;
  const auto picked = [&](const Shape& all) {
    return mapped(changed, [&](int64_t axis) { return all[axis]; });
  };
  return data.with(
      call.emit("Slice", {data.id},
                {{"axes", mapped(changed, [&](int64_t axis) { return data.axis(axis); })},
                 {"starts", picked(bounds.starts)},
                 {"ends", picked(bounds.ends)},
                 {"steps", picked(bounds.steps)}}));
}

/// A window of a fixed size whose place is computed at run time is a gather on each axis it cuts.
HeldList slice_at_run_time(Call& call, const Shape& sizes) {
  const Shape shape = call.shape(0);
  Held data = call.input(0);
  for (int64_t axis = 0; axis < count_of(shape); ++axis) {
    if (sizes[axis] < 0 || sizes[axis] > shape[axis])
      fail("its size on axis {} depends on the data or exceeds {}", axis, to_text(shape));
    if (sizes[axis] == shape[axis]) continue;
    const TensorId start = call.sliced(call.input(1), 0, axis, axis + 1).id;
    const TensorId indices =
        call.part("Add", {start, call.builder.constant({DataType::i32, {sizes[axis]}})});
    data.id = call.part("Gather", {data.id, indices}, {{"axis", data.axis(axis)}});
  }
  return {data};
}

HeldList slice(Call& call) {
  const Shape shape = call.shape(0);
  const Shape sizes = call.integers(2, "size");
  if (sizes.size() != shape.size() || call.shape(1) != Shape{count_of(shape)})
    fail("its 'begin' and 'size' need {} numbers each", shape.size());
  if (!call.is_constant(call.input(1).id)) return slice_at_run_time(call, sizes);
  Bounds bounds(shape);
  bounds.starts = call.integers(1, "begin");
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (sizes[axis] != -1) bounds.ends[axis] = bounds.starts[axis] + sizes[axis];
    if (bounds.starts[axis] < 0 || bounds.starts[axis] > bounds.ends[axis] ||
        bounds.ends[axis] > shape[axis])
      fail("its 'begin' and 'size' leave axis {} of {}", axis, to_text(shape));
  }
  return {cut(call, call.input(0), bounds)};
}

/// Python's indexing. Each entry is a range, one index, a new axis or an ellipsis, as the masks
/// say.
HeldList strided_slice(Call& call) {
  const auto& options = call.options<schema::StridedSliceOptions>();
  const Shape shape = call.shape(0);
  const Shape begin = call.integers(1, "begin");
  const Shape end = call.integers(2, "end");
  const Shape strides = call.integers(3, "strides");
  const int64_t entries = count_of(begin);
  if (end.size() != begin.size() || strides.size() != begin.size() || entries > 2 * limits::kRank)
    fail("its 'begin', 'end' and 'strides' need one number each for an axis");
  const auto is_set = [](int32_t mask, int64_t entry) {
    return ((static_cast<uint32_t>(mask) >> entry) & 1U) != 0;
  };
  int64_t unnamed = count_of(shape);
  for (int64_t entry = 0; entry < entries; ++entry)
    unnamed -= is_set(options.ellipsis_mask() | options.new_axis_mask(), entry) ? 0 : 1;
  if (unnamed < 0) fail("it indexes more axes than {} has", to_text(shape));

  constexpr int64_t new_axis = -1;
  Bounds bounds(shape);
  Axes sources;  // The input axis behind each axis of the result.
  int64_t axis = 0;
  for (int64_t entry = 0; entry <= entries; ++entry) {
    if (entry == entries || is_set(options.ellipsis_mask(), entry)) {
      for (; unnamed > 0; --unnamed) sources.push_back(axis++);
    } else if (is_set(options.new_axis_mask(), entry)) {
      sources.push_back(new_axis);
    } else {
      const bool forwards = strides[entry] > 0;
      int64_t& start = bounds.starts[axis];
      start = is_set(options.begin_mask(), entry) ? (forwards ? 0 : -1) : begin[entry];
      if (is_set(options.shrink_axis_mask(), entry)) {
        if (start < 0) start += shape[axis];
        if (start < 0 || start >= shape[axis])
          fail("the index {} is outside axis {} of {}", begin[entry], axis, to_text(shape));
        bounds.ends[axis++] = start + 1;
        continue;
      }
      bounds.steps[axis] = strides[entry];
      bounds.ends[axis] = is_set(options.end_mask(), entry)
                              ? (forwards ? shape[axis] : -shape[axis] - 1)
                              : end[entry] + (options.offset() ? begin[entry] : 0);
      sources.push_back(axis++);
    }
  }
  const Held taken = cut(call, call.input(0), bounds);
  const Shape sizes = call.shape_of(taken);
  return {call.reshaped(taken, mapped(sources, [&](int64_t source) {
                          return source == new_axis ? 1 : sizes[source];
                        }))};
}

HeldList reverse(Call& call) {
  const Shape shape = call.shape(0);
  Bounds bounds(shape);
  for (const int64_t axis : normalize_axes(call.integers(1, "axis"), count_of(shape))) {
    bounds.starts[axis] = bounds.steps[axis] = -1;
    bounds.ends[axis] = -shape[axis] - 1;
  }
  return {cut(call, call.input(0), bounds)};
}

/// `pairs` has the amounts before and after each of the file's axes.
Held padded(Call& call, const Held& data, const Shape& pairs, Attributes attributes = {}) {
  if (count_of(pairs) != 2 * data.rank() ||
      any_of(pairs, [](int64_t amount) { return amount < 0; }))
    fail("its 'paddings' need {} numbers of at least 0", 2 * data.rank());
  if (pairs == Shape(pairs.size(), 0)) return data;
  Shape pads = mapped(data.order, [&](int64_t axis) { return pairs[2 * axis]; });
  append(pads, mapped(data.order, [&](int64_t axis) { return pairs[2 * axis + 1]; }));
  attributes.set({"pads", pads});
  return data.with(call.part("Pad", {data.id}, attributes));
}

HeldList pad(Call& call) {
  Attributes attributes;
  // An unknown fill value is taken as 1: all that matters is that it may not be zero.
  const double filling =
      call.has(2) ? call.builder.graph().scalar(call.input(2).id).value_or(1) : 0;
  if (filling != 0) attributes.set({"value", Values{filling}});
  return {padded(call, call.input(0), call.integers(1, "paddings"), attributes)};
}

/// The blocks' sizes on the axes after the batch. `pairs` gets the margins of all axes.
Shape blocks_of(const Call& call, Shape& pairs) {
  Shape blocks = call.integers(1, "block_shape");
  pairs = call.integers(2, "paddings");
  if (count_of(blocks) >= call.input(0).rank() || pairs.size() != 2 * blocks.size() ||
      any_of(blocks, [](int64_t size) { return size < 1; }) ||
      any_of(pairs, [](int64_t amount) { return amount < 0; }))
    fail("its blocks and their margins do not fit the input {}", to_text(call.shape(0)));
  pairs.insert(pairs.begin(), 2, 0);
  pairs.resize(2 * call.input(0).rank(), 0);
  return blocks;
}

/// From [batch, rows, block, ..., rest] to [blocks, batch, rows, ..., rest].
Axes blocks_to_front(int64_t blocks, int64_t rank) {
  Axes order;
  for (int64_t i = 1; i <= blocks; ++i) order.push_back(2 * i);
  for (int64_t axis = 0; axis < rank; ++axis) append_once(order, axis);
  return order;
}

HeldList space_to_batch(Call& call) {
  Shape pairs;
  const Shape blocks = blocks_of(call, pairs);
  const Held data = padded(call, call.input(0), pairs);
  Shape result = call.shape_of(data);
  Shape parted{result[0]};
  for (size_t axis = 1; axis < result.size(); ++axis) {
    if (axis <= blocks.size()) result[axis] /= blocks[axis - 1];
    parted.push_back(result[axis]);
    if (axis <= blocks.size()) parted.push_back(blocks[axis - 1]);
  }
  result[0] = checked_mul(result[0], product(blocks));
  const Held moved = call.transposed(call.reshaped(data, parted),
                                     blocks_to_front(count_of(blocks), count_of(parted)));
  return {call.reshaped(moved, result)};
}

HeldList batch_to_space(Call& call) {
  Shape crops;
  const Shape blocks = blocks_of(call, crops);
  Shape result = call.shape(0);
  result[0] /= product(blocks);
  Shape parted = blocks;
  append(parted, result);
  for (size_t i = 0; i < blocks.size(); ++i) result[i + 1] = checked_mul(result[i + 1], blocks[i]);
  const Held fronted{kAbsent, blocks_to_front(count_of(blocks), count_of(parted))};
  const Axes back =
      mapped(file_order(fronted.rank()), [&](int64_t axis) { return fronted.axis(axis); });
  // A map comes back with its channels first, as it would from a dilated convolution.
  call.gives_image = call.gives_image || count_of(result) == kMapRank;
  const Held whole =
      call.reshaped(call.transposed(call.reshaped(call.input(0), parted), back), result);
  Bounds bounds(result);
  for (size_t axis = 0; axis < result.size(); ++axis) {
    bounds.starts[axis] = crops[2 * axis];
    bounds.ends[axis] -= crops[2 * axis + 1];
    if (bounds.ends[axis] < bounds.starts[axis]) fail("it crops more than {} has", to_text(result));
  }
  return {cut(call, whole, bounds)};
}

HeldList tile(Call& call) {
  const Held& data = call.input(0);
  return {data.with(call.emit("Tile", {data.id},
                              {{"repeats", permuted(call.integers(1, "multiples"), data.order)}}))};
}

}  // namespace

void add_movement(Converters& table) {
  table["CONCATENATION"] = concatenate;
  table["PACK"] = pack;
  table["UNPACK"] = unpack;
  table["SPLIT"] = split_evenly;
  table["SPLIT_V"] = split_by_sizes;
  table["SLICE"] = slice;
  table["STRIDED_SLICE"] = strided_slice;
  table["REVERSE_V2"] = reverse;
  table["PAD"] = table["PADV2"] = pad;
  // Whether the mirror repeats the edge changes no cost.
  table["MIRROR_PAD"] = [](Call& call) -> HeldList {
    return {padded(call, call.input(0), call.integers(1, "paddings"),
                   {{"mode", std::string("reflect")}})};
  };
  table["SPACE_TO_BATCH_ND"] = space_to_batch;
  table["BATCH_TO_SPACE_ND"] = batch_to_space;
  table["TILE"] = tile;
  table["TRANSPOSE"] = [](Call& call) -> HeldList {
    return {call.transposed(call.input(0), call.integers(1, "perm"))};
  };
}

}  // namespace npusim::tflite
