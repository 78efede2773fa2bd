// Operators that give a tensor another shape, tell its shape, or make a constant from one.
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/limits.hpp"
#include "formats/builder/random_numbers.hpp"
#include "formats/tflite/call.hpp"

namespace npusim::tflite {
namespace {

/// Without the axis that holds a complex number's parts.
Shape shape_in_numbers(const Call& call) {
  Shape shape = call.shape(0);
  if (is_complex(call.stored_input(0)) && !shape.empty()) shape.pop_back();
  return shape;
}

HeldList with_shape(Call& call, Shape shape) {
  if (is_complex(call.stored_input(0))) shape.push_back(2);
  return {call.reshaped(call.input(0), shape)};
}

HeldList reshape(Call& call) {
  Shape shape;
  if (call.has(1) && call.input(1).rank() == 1) {
    shape = call.integers(1, "shape");
  } else {
    const auto* listed = call.options<schema::ReshapeOptions>().new_shape();
    if (length_of(listed) > limits::kRank)
      fail("its shape is past the limit of {} dimensions", limits::kRank);
    shape = integers_of(listed);
    if (shape == Shape{0}) shape.clear();  // How old converters wrote a scalar.
  }
  const auto open = std::find(shape.begin(), shape.end(), -1);
  if (open != shape.end()) {
    *open = 1;
    if (product(shape) > 0) *open = product(shape_in_numbers(call)) / product(shape);
  }
  return with_shape(call, shape);
}

HeldList squeeze(Call& call) {
  const Shape from = shape_in_numbers(call);
  const auto* listed = call.options<schema::SqueezeOptions>().squeeze_dims();
  if (length_of(listed) == 0) return with_shape(call, without_ones(from));
  if (length_of(listed) > limits::kRank) fail("it lists more than {} axes", limits::kRank);
  const Axes axes = mapped(integers_of(listed),
                           [&](int64_t axis) { return normalize_axis(axis, count_of(from)); });
  Shape shape;
  for (int64_t axis = 0; axis < count_of(from); ++axis) {
    if (!contains(axes, axis)) shape.push_back(from[axis]);
  }
  return with_shape(call, shape);
}

HeldList expand_dims(Call& call) {
  Shape shape = shape_in_numbers(call);
  shape.insert(shape.begin() + normalize_axis(call.integer(1, "axis"), count_of(shape) + 1), 1);
  return with_shape(call, shape);
}

HeldList sizes_as_constant(Call& call, const Shape& sizes, const Shape& shape) {
  return {call.plain(call.builder.constant({data_type_of(call.stored_output()), shape},
                                           mapped(sizes, real), call.name))};
}

HeldList expanded(Call& call, const Held& data, const Shape& shape) {
  check_tensor({DataType::f32, shape}, true);
  if (call.shape_of(data) == shape) return {data};
  if (!broadcasts_to(call.shape_of(data), shape))
    fail("cannot broadcast {} to {}", to_text(call.shape_of(data)), to_text(shape));
  const Axes order = data.rank() == count_of(shape) ? data.order : file_order(count_of(shape));
  return {{call.emit("Expand", {call.arranged(data, order)}, {{"shape", permuted(shape, order)}}),
           order}};
}

HeldList zeros_like(Call& call) {
  const TensorId zero = call.builder.constant({call.builder.type(call.input(0).id).data, {}}, {0});
  return expanded(call, call.plain(zero), call.shape(0));
}

HeldList range(Call& call) {
  const double start = call.builder.known_scalar(call.input(0).id, "start");
  const double limit = call.builder.known_scalar(call.input(1).id, "limit");
  const double delta = call.builder.known_scalar(call.input(2).id, "delta");
  if (delta == 0) fail("its 'delta' cannot be 0");
  const int64_t size = std::max<int64_t>(saturate(std::ceil((limit - start) / delta)), 0);
  const TensorType type{call.builder.type(call.input(0).id).data, {size}};
  Values values(call.builder.can_hold(type) ? size : 0);
  for (int64_t i = 0; i < count_of(values); ++i)
    values[i] = as_element(start + real(i) * delta, type.data);
  return {call.plain(call.builder.constant(type, values, call.name))};
}

/// BITCAST changes no bit. It is read as a Cast, since the graph has no cheaper change of type.
HeldList reinterpret(Call& call) {
  const Held& data = call.input(0);
  const DataType to = data_type_of(call.stored_output());
  if (bits_of(to) != bits_of(data_type_of(call.stored_input(0))))
    fail("only types of one width are supported");
  if (call.is_constant(data.id)) return {call.plain(call.builder.constant({to, call.shape(0)}))};
  return {data.with(call.cast(data.id, to))};
}

Converter drawing(const std::string& distribution) {
  return [=](Call& call) -> HeldList {
    const TensorType type{data_type_of(call.stored_output()), call.integers(0, "shape")};
    return {call.plain(random_numbers(call.builder, call.name, distribution, type))};
  };
}

HeldList draw_classes(Call& call) {
  return {call.plain(random_classes(call.builder, call.name, call.operand(0),
                                    call.integer(1, "num_samples"),
                                    data_type_of(call.stored_output())))};
}

}  // namespace

void add_shapes(Converters& table) {
  table["RESHAPE"] = reshape;
  table["SQUEEZE"] = squeeze;
  table["EXPAND_DIMS"] = expand_dims;
  table["BITCAST"] = reinterpret;
  table["SHAPE"] = [](Call& call) {
    const Shape shape = shape_in_numbers(call);
    return sizes_as_constant(call, shape, {count_of(shape)});
  };
  table["RANK"] = [](Call& call) { return sizes_as_constant(call, {call.input(0).rank()}, {}); };
  table["BROADCAST_ARGS"] = [](Call& call) {
    const Shape shape = broadcast(call.integers(0, "shape"), call.integers(1, "shape"));
    return sizes_as_constant(call, shape, {count_of(shape)});
  };
  table["BROADCAST_TO"] = [](Call& call) {
    return expanded(call, call.input(0), call.integers(1, "shape"));
  };
  table["FILL"] = [](Call& call) {
    return expanded(call, call.input(1), call.integers(0, "dims"));
  };
  table["ZEROS_LIKE"] = zeros_like;
  table["RANGE"] = range;
  table["RANDOM_UNIFORM"] = drawing("RandomUniform");
  table["RANDOM_STANDARD_NORMAL"] = drawing("RandomNormal");
  table["MULTINOMIAL"] = draw_classes;
}

}  // namespace npusim::tflite
