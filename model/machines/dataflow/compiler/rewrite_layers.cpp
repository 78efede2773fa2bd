#include "core/containers.hpp"
#include "core/errors.hpp"
#include "graph/evaluate/coordinates.hpp"
#include "graph/geometry.hpp"
#include "machines/dataflow/compiler/rewrites.hpp"

namespace npusim::rewrites {
namespace {

/// A constant input in a new arrangement. `source` gives the old position of each element, or none
/// for a zero. Where the file holds no values, neither does this.
template <typename Source>
TensorId rearranged(Emitter& emit, size_t input, const Shape& shape, Source source) {
  const Tensor& old = emit.old.tensor(emit.node.inputs[input]);
  const auto element = [&](const Coordinates& at) {
    const Coordinates from = source(at);
    return from.empty() ? 0 : old.values[offset_of(from, old.type.shape)];
  };
  return emit.constant({old.type.data, shape},
                       old.has_values() ? tabulate(shape, element) : std::vector<double>{});
}

void require_constant_weights(const Emitter& emit) {
  if (emit.old.variable_inputs(emit.node) != Tensors{emit.node.inputs[0]})
    throw RewriteRefused("its weights are computed at run time");
}

Tensors cropped(Emitter& emit, TensorId tensor, Shape start = {}) {
  const Shape& wanted = emit.old.shape(emit.node.outputs[0]);
  start.resize(wanted.size());
  return {emit.slice(tensor, start, wanted)};
}

}  // namespace

Tensors convolution_and_depth_to_space(Emitter& emit) {
  require_constant_weights(emit);
  const Window window = window_of(emit.old.signature(emit.node));
  const int64_t stride = window.axes[0].stride;
  if (any_of(window.axes, [&](const WindowAxis& axis) {
        return axis.dilation > 1 || axis.pad_before + axis.output > axis.input * stride;
      }))
    throw RewriteRefused("it is dilated or has output padding");
  const Shape& weights = emit.old.shape(emit.node.inputs[1]);
  const int64_t channels = weights[0] / window.groups;
  const int64_t phases = stride * stride;
  const int64_t filters = weights[1] * window.groups * phases;
  Tensors inputs{emit.input(0),
                 rearranged(emit, 1, {filters, channels, 1, 1}, [&](const Coordinates& at) {
                   const int64_t filter = at[0] / phases;
                   return Coordinates{filter / weights[1] * channels + at[1], filter % weights[1],
                                      at[0] % phases / stride, at[0] % stride};
                 })};
  if (emit.node.inputs.size() > 2)
    inputs.push_back(rearranged(
        emit, 2, {filters}, [&](const Coordinates& at) { return Coordinates{at[0] / phases}; }));
  const TensorId packed = emit.add("Conv", inputs, {{"group", window.groups}});
  return cropped(
      emit,
      emit.add("DepthToSpace", {packed}, {{"blocksize", stride}, {"mode", std::string("CRD")}}),
      {0, 0, window.axes[0].pad_before, window.axes[1].pad_before});
}

Tensors extended_kernel_and_crop(Emitter& emit) {
  require_constant_weights(emit);
  const Shape& weights = emit.old.shape(emit.node.inputs[1]);
  Tensors inputs = mapped(emit.node.inputs, [&](TensorId id) { return emit.carried(id); });
  inputs[1] = rearranged(emit, 1, {weights[0], weights[1], 4, 4}, [](const Coordinates& at) {
    return at[2] < 3 && at[3] < 3 ? at : Coordinates{};
  });
  return cropped(emit, emit.add("ConvTranspose", inputs,
                                {{"group", emit.node.attributes.integer("group", 1)},
                                 {"strides", Shape{2, 2}},
                                 {"pads", Shape{1, 1, 1, 1}}}));
}

Tensors pad_and_crop(Emitter& emit) {
  const Window window = window_of(emit.old.signature(emit.node));
  const auto reach = [](const WindowAxis& axis, int64_t outputs) {
    return (outputs - 1) * axis.stride + axis.extent() - axis.pad_before;
  };
  Shape pads = mapped(window.axes, [](const WindowAxis& axis) { return axis.pad_before; });
  for (const WindowAxis& axis : window.axes)
    pads.push_back(std::max<int64_t>(reach(axis, axis.output) - axis.input, 0));
  const WindowAxis width = window.from_last(0);
  Shape zeros(2 * (window.axes.size() + 2));
  zeros.back() = reach(width, round_up(width.output, 8)) - pads.back() - width.input;

  Attributes attributes = emit.node.attributes;
  attributes.erase("auto_pad");
  attributes.set({"pads", pads});
  Tensors inputs = mapped(emit.node.inputs, [&](TensorId id) { return emit.carried(id); });
  inputs[0] = emit.add("Pad", {inputs[0]}, {{"pads", zeros}});
  return cropped(emit, emit.add("Conv", inputs, attributes));
}

Tensors group_norm_from_plain_operators(Emitter& emit) {
  const bool exported = emit.node.is("Reshape");
  const Node& norm = exported ? *emit.old.producer(emit.node.inputs[0]) : emit.node;
  TensorId x =
      emit.carried(exported ? emit.old.producer(norm.inputs[0])->inputs[0] : norm.inputs[0]);
  const Shape shape = emit.shape(x);
  // Works in rank 4, since broadcasts in rank 3 do not compile for a Hailo-8.
  Shape map = shape;
  while (map.size() < 4) map.insert(map.begin() + 2, 1);
  x = emit.reshape(x, map);

  const auto mean = [&](TensorId of) {
    return emit.add("ReduceMean",
                    {emit.add("ReduceMean", {of}, {{"axes", sequence<int64_t>(2, count_of(map))}})},
                    {{"axes", Axes{1}}});
  };
  const TensorId centred = emit.add("Sub", {x, mean(x)});
  const TensorId variance = emit.add("Add", {mean(emit.add("Mul", {centred, centred})),
                                             emit.scalar(norm.attributes.number("epsilon", 1e-5))});
  TensorId y = emit.add("Mul", {centred, emit.add("Reciprocal", {emit.add("Sqrt", {variance})})});
  for (size_t i = 1; i < norm.inputs.size(); ++i) {
    Shape per_channel(map.size(), 1);
    per_channel[1] = emit.old.elements(norm.inputs[i]);
    y = emit.add(i == 1 ? "Mul" : "Add",
                 {y, emit.reshape(emit.carried(norm.inputs[i]), per_channel)});
  }
  return {emit.reshape(y, shape)};
}

}  // namespace npusim::rewrites
