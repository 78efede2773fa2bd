// Operators that take addresses from data.
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "formats/tflite/call.hpp"
#include "graph/evaluate/coordinates.hpp"

namespace npusim::tflite {
namespace {

/// Each index as a tuple of one.
TensorId as_tuples(Call& call, size_t index) {
  Shape shape = call.shape(index);
  shape.push_back(1);
  return call.view(call.operand(index), shape);
}

HeldList gather(Call& call) {
  const auto& options = call.options<schema::GatherOptions>();
  const Held& data = call.input(0);
  const int64_t index_rank = call.input(1).rank();
  const int64_t axis = normalize_axis(options.axis(), data.rank());
  const int64_t batch_axes = options.batch_dims() + (options.batch_dims() < 0 ? index_rank : 0);
  if (batch_axes < 0 || batch_axes > std::min(axis, index_rank))
    fail("its 'batch_dims' does not fit its inputs");
  if (batch_axes == 0 && index_rank == 1)
    return {
        data.with(call.emit("Gather", {data.id, call.operand(1)}, {{"axis", data.axis(axis)}}))};
  if (batch_axes == 0)
    return {call.plain(call.emit("Gather", {call.operand(0), call.operand(1)}, {{"axis", axis}}))};
  // GatherND indexes the axis right after the batch, so those between go behind it.
  Axes order = file_order(data.rank());
  std::rotate(order.begin() + batch_axes, order.begin() + axis, order.begin() + axis + 1);
  Held result = call.plain(call.emit("GatherND", {call.arranged(data, order), as_tuples(call, 1)},
                                     {{"batch_dims", batch_axes}}));
  const auto first = result.order.begin();
  std::rotate(first + batch_axes, first + axis, first + axis + index_rank - batch_axes);
  return {result};
}

/// Adds `updates` into an empty tensor of `shape`, or combines them as `reduction` says.
HeldList scatter_into(Call& call, const Shape& shape, TensorId tuples, TensorId updates,
                      const std::string& reduction) {
  const TensorId empty = call.builder.constant({call.builder.type(updates).data, shape});
  return {call.plain(call.emit("ScatterND", {empty, tuples, updates}, {{"reduction", reduction}}))};
}

HeldList into_segments(Call& call, int64_t segments, const std::string& reduction) {
  const Shape data = call.shape(0);
  if (call.input(1).rank() > count_of(data))
    fail("its segments do not fit the data {}", to_text(data));
  Shape shape{segments};
  shape.insert(shape.end(), data.begin() + call.input(1).rank(), data.end());
  return scatter_into(call, shape, as_tuples(call, 1), call.operand(0), reduction);
}

Converter unsorted_segments(const std::string& reduction) {
  return
      [=](Call& call) { return into_segments(call, call.integer(2, "num_segments"), reduction); };
}

HeldList sorted_segments(Call& call) {
  const Shape segments = call.integers(1, "segment_ids");
  return into_segments(call, segments.empty() ? 0 : segments.back() + 1, "add");
}

HeldList sparse_to_dense(Call& call) {
  const Shape shape = call.integers(1, "output_shape");
  const int64_t points = call.input(0).rank() == 0 ? 1 : call.shape(0)[0];
  const TensorId values = call.part("Expand", {call.operand(2)}, {{"shape", points}});
  return scatter_into(call, shape, call.view(call.operand(0), {points, count_of(shape)}), values,
                      "none");
}

/// A decoder's cache grows along one axis. An update that is smaller on several is a scatter.
HeldList update_slice(Call& call) {
  const Shape whole = call.shape(0);
  const Shape update = call.shape(1, count_of(whole));
  Axes smaller;
  for (int64_t axis = 0; axis < count_of(whole); ++axis) {
    if (update[axis] > whole[axis])
      fail("the update {} is larger than {}", to_text(update), to_text(whole));
    if (update[axis] < whole[axis]) smaller.push_back(axis);
  }
  if (smaller.empty()) return {call.input(1)};
  if (smaller.size() == 1) {
    return {
        call.plain(call.emit("TensorScatter", {call.operand(0), call.operand(1), call.operand(2)},
                             {{"axis", smaller[0]}}))};
  }
  const int64_t indexed = smaller.back() + 1;
  Shape grid(update.begin(), update.begin() + indexed);
  grid.push_back(indexed);
  const TensorId tuples = call.part("Add", {call.sliced(call.input(2), 0, 0, indexed).id,
                                            call.builder.constant({DataType::i32, grid})});
  return {call.plain(call.emit("ScatterND", {call.operand(0), tuples, call.operand(1)}))};
}

HeldList one_hot(Call& call) {
  const TensorId off_and_on =
      call.joined({call.reshaped(call.input(3), {1}), call.reshaped(call.input(2), {1})}, 0).id;
  return {call.plain(call.emit("OneHot", {call.operand(0), off_and_on},
                               {{"axis", call.options<schema::OneHotOptions>().axis()},
                                {"depth", call.integer(1, "depth")}}))};
}

/// The coordinates of the true elements, one row for each.
HeldList find_true(Call& call) {
  const TensorId condition = call.operand(0);
  const Tensor tensor = call.builder.graph().tensor(condition);
  if (!tensor.has_values())
    return {call.transposed(call.plain(call.emit("NonZero", {condition})), {1, 0})};
  Values coordinates;
  int64_t found = 0;
  size_t next = 0;
  for_each_position(tensor.type.shape, [&](const Coordinates& at) {
    if (tensor.values[next++] == 0) return;
    ++found;
    for (int64_t axis = 0; axis < tensor.type.rank(); ++axis) coordinates.push_back(real(at[axis]));
  });
  return {call.plain(
      call.builder.constant({DataType::i64, {found, tensor.type.rank()}}, coordinates, call.name))};
}

HeldList reverse_sequences(Call& call) {
  const auto& options = call.options<schema::ReverseSequenceOptions>();
  const Held& data = call.input(0);
  Axes order = normalize_axes({options.batch_dim(), options.seq_dim()}, data.rank());
  for (const int64_t axis : data.order) append_once(order, axis);
  return {{call.emit("ReverseSequence", {call.arranged(data, order), call.operand(1)},
                     {{"batch_axis", Values{0}}, {"time_axis", 1}}),
           order}};
}

/// Puts the vectors of input `diagonals` on the diagonals of `matrices`.
HeldList with_diagonal(Call& call, size_t diagonals, TensorId matrices, int64_t rows,
                       int64_t columns) {
  Shape shape = call.shape(diagonals);
  shape.insert(shape.end() - (rows < columns ? 0 : 1), 1);
  const TensorId mask = call.builder.constant({DataType::boolean, {rows, columns}});
  return {
      call.plain(call.emit("Where", {mask, call.view(call.operand(diagonals), shape), matrices}))};
}

}  // namespace

void add_indexing(Converters& table) {
  table["GATHER"] = gather;
  table["EMBEDDING_LOOKUP"] = [](Call& call) -> HeldList {
    return {call.plain(call.emit("Gather", {call.operand(1), call.operand(0)}))};
  };
  table["GATHER_ND"] = [](Call& call) -> HeldList {
    return {call.plain(call.emit("GatherND", {call.operand(0), call.operand(1)}))};
  };
  table["SCATTER_ND"] = [](Call& call) {
    const TensorId tuples = call.operand(0);
    return scatter_into(call, call.integers(2, "shape"), tuples, call.operand(1), "add");
  };
  table["SEGMENT_SUM"] = sorted_segments;
  table["UNSORTED_SEGMENT_SUM"] = unsorted_segments("add");
  table["UNSORTED_SEGMENT_PROD"] = unsorted_segments("mul");
  table["UNSORTED_SEGMENT_MAX"] = unsorted_segments("max");
  table["UNSORTED_SEGMENT_MIN"] = unsorted_segments("min");
  table["SPARSE_TO_DENSE"] = sparse_to_dense;
  table["DYNAMIC_UPDATE_SLICE"] = update_slice;
  table["ONE_HOT"] = one_hot;
  table["WHERE"] = find_true;
  table["REVERSE_SEQUENCE"] = reverse_sequences;
  table["MATRIX_DIAG"] = [](Call& call) {
    const int64_t size = call.shape(0)[normalize_axis(-1, call.input(0).rank())];
    return with_diagonal(call, 0, call.scalar(0), size, size);
  };
  table["MATRIX_SET_DIAG"] = [](Call& call) {
    const Shape shape = call.shape(0);
    const int64_t rows = normalize_axis(-2, count_of(shape));
    call.shape(1, rows + 1);
    return with_diagonal(call, 1, call.operand(0), shape[rows], shape.back());
  };
}

}  // namespace npusim::tflite
