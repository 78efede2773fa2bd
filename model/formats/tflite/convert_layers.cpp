// Convolutions, pools, matrix products and other operators on maps.
#include <cstring>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "formats/tflite/call.hpp"
#include "graph/geometry.hpp"

namespace npusim::tflite {
namespace {

/// How a window moves. The lists have one number for each axis of the map.
struct Sliding {
  schema::Padding padding = schema::Padding::VALID;
  Shape strides;
  Shape dilations;
  Shape kernel = {};

  int64_t extent(size_t axis) const { return checked_mul(kernel[axis] - 1, dilations[axis]) + 1; }

  Attributes attributes() const {
    if (padding != schema::Padding::SAME && padding != schema::Padding::VALID)
      fail("its padding has the unknown code {}", static_cast<int>(padding));
    Attributes result{{"strides", strides}, {"kernel_shape", kernel}};
    if (any_of(dilations, [](int64_t step) { return step != 1; }))
      result.set({"dilations", dilations});
    if (padding == schema::Padding::SAME) result.set({"auto_pad", std::string("SAME_UPPER")});
    return result;
  }
};

template <typename Options>
Sliding planar_sliding(const Options& options) {
  return {options.padding(),
          {options.stride_h(), options.stride_w()},
          {options.dilation_h_factor(), options.dilation_w_factor()}};
}

Sliding volume_sliding(const schema::Conv3DOptions& options) {
  return {options.padding(),
          {options.stride_d(), options.stride_h(), options.stride_w()},
          {options.dilation_d_factor(), options.dilation_h_factor(), options.dilation_w_factor()}};
}

/// TFLite writes any padding but SAME as a separate PAD. This folds such a Pad into the window's
/// `pads`, and gives the unpadded map. A max pool accepts any fill value, taken as the minimum.
TensorId without_padding(Call& call, TensorId map, const Sliding& sliding, bool takes_any_filling,
                         Attributes& attributes) {
  const Graph& graph = call.builder.graph();
  const Node* pad = graph.producer(map);
  if (sliding.padding != schema::Padding::VALID || pad == nullptr || !pad->is("Pad") ||
      pad->attributes.has("mode") || (pad->attributes.has("value") && !takes_any_filling))
    return map;
  const Shape all = padding_of(graph.signature(*pad));
  const size_t rank = all.size() / 2;
  Shape pads;
  for (size_t i = 0; i < all.size(); ++i) {
    const size_t axis = i % rank;
    if (all[i] >= (axis < 2 ? 1 : sliding.extent(axis - 2))) return map;
    if (axis >= 2) pads.push_back(all[i]);
  }
  attributes.set({"pads", pads});
  return pad->inputs[0];
}

/// The weights, permuted by `order` into the graph's layout. Also sets `sliding.kernel`.
TensorId weights_in(Call& call, const Axes& order, Sliding& sliding) {
  const Shape shape = permuted(call.shape(1, count_of(order)), order);
  if (product(shape) == 0) fail("its weights {} are empty", to_text(call.shape(1)));
  sliding.kernel.assign(shape.begin() + 2, shape.end());
  return call.arranged(call.input(1), order);
}

HeldList convolve(Call& call, Sliding sliding, const Axes& weight_order, Activation activation) {
  const Held map = call.image(0, count_of(weight_order));
  const TensorId weights = weights_in(call, weight_order, sliding);
  Attributes attributes = sliding.attributes();
  const int64_t groups = call.shape(0).back() / call.builder.type(weights).shape[1];
  if (groups > 1) attributes.set({"group", groups});
  Tensors operands{without_padding(call, map.id, sliding, false, attributes), weights};
  if (call.has(2)) operands.push_back(call.operand(2));
  return {map.with(call.fused(activation, "Conv", operands, attributes))};
}

template <typename Options>
Converter planar_convolution(const Axes& weight_order) {
  return [=](Call& call) {
    const auto& options = call.options<Options>();
    return convolve(call, planar_sliding(options), weight_order,
                    options.fused_activation_function());
  };
}

/// Emits a ConvTranspose. `operands` are the map, the weights and any bias, and `result` is the
/// output's spatial size.
HeldList spread(Call& call, const Tensors& operands, const Sliding& sliding, const Shape& result,
                Activation activation) {
  const Shape map = call.builder.type(operands[0]).shape;
  const size_t axes = result.size();
  Shape pads(2 * axes);
  Shape extra(axes);
  for (size_t axis = 0; axis < axes; ++axis) {
    const int64_t full =
        checked_add(checked_mul(map[axis + 2] - 1, sliding.strides[axis]), sliding.extent(axis));
    const int64_t cropped = std::max<int64_t>(full - result[axis], 0);
    extra[axis] = std::max<int64_t>(result[axis] - full, 0);
    pads[axis] = cropped / 2;
    pads[axis + axes] = cropped - cropped / 2;
  }
  Attributes attributes = sliding.attributes();
  attributes.erase("auto_pad");
  attributes.set({"pads", pads});
  if (extra != Shape(axes)) attributes.set({"output_padding", extra});
  return {{call.fused(activation, "ConvTranspose", operands, attributes),
           channels_first(count_of(map))}};
}

HeldList spread_to_shape(Call& call, Sliding sliding, const Axes& weight_order,
                         Activation activation) {
  Tensors operands{call.image(2, count_of(weight_order)).id,
                   weights_in(call, weight_order, sliding)};
  if (call.has(3)) operands.push_back(call.operand(3));
  const Shape shape = call.integers(0, "output_shape");
  if (shape.size() != weight_order.size())
    fail("its 'output_shape' needs {} numbers", weight_order.size());
  const Shape result(shape.begin() + 1, shape.end() - 1);
  for (size_t axis = 0; axis < result.size(); ++axis) {
    const int64_t lost = sliding.padding == schema::Padding::SAME ? 0 : sliding.extent(axis) - 1;
    if (sliding.strides[axis] < 1 ||
        ceil_div(result[axis] - lost, sliding.strides[axis]) != call.shape(2)[axis + 1]) {
      fail("its constant 'output_shape' {} does not fit the input {} at strides of {}",
           to_text(shape), to_text(call.shape(2)), to_text(sliding.strides));
    }
  }
  return spread(call, operands, sliding, result, activation);
}

HeldList pool(Call& call, const std::string& type) {
  const auto& options = call.options<schema::Pool2DOptions>();
  const Sliding sliding{options.padding(),
                        {options.stride_h(), options.stride_w()},
                        {1, 1},
                        {options.filter_height(), options.filter_width()}};
  const Held map = call.image(0);
  const Activation activation = options.fused_activation_function();
  Attributes attributes = sliding.attributes();
  const TensorId source = without_padding(call, map.id, sliding, type == "MaxPool", attributes);
  if (source != map.id) attributes.set({"count_include_pad", 1});
  return {map.with(call.fused(activation, type, {source}, attributes))};
}

/// MediaPipe's operators keep a C structure of 32-bit numbers: the padding, the strides across and
/// down, and for a pool its width and height.
Sliding mediapipe_sliding(const Call& call, bool has_kernel) {
  constexpr int32_t same = 1;
  int32_t fields[5] = {};
  const size_t size = (has_kernel ? 5 : 3) * sizeof(int32_t);
  if (length_of(call.op.custom_options()) < static_cast<int64_t>(size))
    fail("its options must have at least {} bytes", size);
  std::memcpy(fields, call.op.custom_options()->data(), size);
  if (std::min(fields[1], fields[2]) < 1) fail("its strides must be at least 1");
  return {fields[0] == same ? schema::Padding::SAME : schema::Padding::VALID,
          {fields[2], fields[1]},
          {1, 1},
          {fields[4], fields[3]}};
}

HeldList spread_with_bias(Call& call) {
  Sliding sliding = mediapipe_sliding(call, false);
  const Tensors operands{call.image(0).id, weights_in(call, {3, 0, 1, 2}, sliding),
                         call.operand(2)};
  Shape result;
  for (const size_t axis : {0U, 1U}) {
    const int64_t steps = call.shape(0)[axis + 1] - 1;
    const int64_t cropped = sliding.padding == schema::Padding::SAME
                                ? sliding.kernel[axis] - steps % sliding.strides[axis] - 1
                                : 0;
    result.push_back(checked_mul(steps, sliding.strides[axis]) + sliding.kernel[axis] -
                     std::max<int64_t>(cropped, 0));
  }
  return spread(call, operands, sliding, result, Activation::NONE);
}

HeldList pool_with_positions(Call& call) {
  const Held map = call.image(0);
  return mapped(call.builder.emit(call.name, "MaxPool", {map.id},
                                  mediapipe_sliding(call, true).attributes(), 2),
                [&](TensorId id) { return map.with(id); });
}

HeldList unpool(Call& call) {
  const Held map = call.image(0);
  return {map.with(call.emit("MaxUnpool", {map.id, call.image(1).id},
                             mediapipe_sliding(call, true).attributes()))};
}

/// Skips the Transpose that flattening a map into `rows` needed, if each row is a whole sample.
/// Constant weights can be reordered to match at no cost.
TensorId in_any_order(const Graph& graph, TensorId rows) {
  const Node* node = graph.producer(rows);
  if (node != nullptr && node->is("Reshape")) node = graph.producer(node->inputs[0]);
  const bool keeps_rows = node != nullptr && node->is("Transpose") &&
                          permutation_of(graph.signature(*node))[0] == 0 &&
                          graph.shape(node->inputs[0])[0] == graph.shape(rows)[0];
  return keeps_rows ? node->inputs[0] : rows;
}

HeldList fully_connected(Call& call) {
  const auto& options = call.options<schema::FullyConnectedOptions>();
  const Activation activation = options.fused_activation_function();
  const Shape data = call.shape(0);
  const int64_t depth = call.shape(1, 2)[1];
  if (depth == 0 || product(data) % depth != 0 ||
      (options.keep_num_dims() && (data.empty() || data.back() != depth)))
    fail("the input {} does not fit the weights {}", to_text(data), to_text(call.shape(1)));
  if (options.keep_num_dims() && data.size() != 2) {
    const Tensors operands{call.operand(0), call.arranged(call.input(1), {1, 0})};
    if (!call.has(2)) return {call.plain(call.fused(activation, "MatMul", operands))};
    return {call.plain(
        call.fused(activation, "Add", {call.part("MatMul", operands), call.operand(2)}))};
  }
  const Shape matrix{product(data) / depth, depth};
  Tensors operands{call.view(call.operand(0), matrix), call.operand(1)};
  if (call.is_constant(operands[1]))
    operands[0] = call.view(in_any_order(call.builder.graph(), operands[0]), matrix);
  if (call.has(2)) operands.push_back(call.operand(2));
  return {call.plain(call.fused(activation, "Gemm", operands, {{"transB", 1}}))};
}

HeldList batch_matmul(Call& call) {
  const auto& options = call.options<schema::BatchMatMulOptions>();
  const auto operand = [&](size_t index, bool is_adjoint) {
    Axes order = file_order(call.input(index).rank());
    if (order.size() < 2) fail("input {} needs at least 2 dimensions", index + 1);
    if (is_adjoint) std::swap(order[order.size() - 2], order.back());
    return call.arranged(call.input(index), order);
  };
  return {
      call.plain(call.emit("MatMul", {operand(0, options.adj_x()), operand(1, options.adj_y())}))};
}

/// The queries, keys and values are [batch, tokens, heads, size], and the mask is added to the
/// scores. The query heads of one key head get an axis of their own, along which keys broadcast.
HeldList attend(Call& call) {
  const Shape queries = call.shape(0, kMapRank);
  const int64_t key_heads = call.shape(1, kMapRank)[2];
  if (key_heads < 1 || queries[2] % key_heads != 0)
    fail("its {} query heads are no multiple of its {} key heads", queries[2], key_heads);
  const auto grouped = [&](TensorId id) {
    const Shape shape = call.builder.type(id).shape;
    const int64_t groups = shape[1] == 1 ? 1 : key_heads;
    return call.view(id, {shape[0], groups, shape[1] / groups, shape[2], shape[3]});
  };
  const auto by_head = [&](size_t index, const Axes& order) {
    call.shape(index, kMapRank);
    return grouped(call.arranged(call.input(index), order));
  };
  TensorId scores = call.part("MatMul", {by_head(0, {0, 2, 1, 3}), by_head(1, {0, 2, 3, 1})});
  scores = call.part("Mul", {scores, call.scalar(1 / std::sqrt(real(queries[3])))});
  if (call.has(3))
    scores =
        call.part("Add", {scores, grouped(call.arranged(call.input(3), file_order(kMapRank)))});
  const TensorId mixed = call.emit(
      "MatMul", {call.part("Softmax", {scores}, {{"axis", -1}}), by_head(2, {0, 2, 1, 3})});
  return {{call.view(mixed, {queries[0], queries[2], queries[1], call.shape(2)[3]}), {0, 2, 1, 3}}};
}

Converter resizing(const std::string& mode) {
  return [=](Call& call) -> HeldList {
    const Held map = call.image(0);
    const Shape size = call.integers(1, "size");
    if (size.size() != 2) fail("its 'size' needs 2 numbers, not {}", size.size());
    const Shape sizes{call.shape(0)[0], call.shape(0)[3], size[0], size[1]};
    return {map.with(call.emit("Resize", {map.id}, {{"mode", mode}, {"sizes", sizes}}))};
  };
}

HeldList on_map(Call& call, const std::string& type, const Attributes& attributes) {
  const Held map = call.image(0);
  return {map.with(call.emit(type, {map.id}, attributes))};
}

}  // namespace

void add_layers(Converters& table) {
  // The file's weights are OHWI, 1HWO if depthwise, DHWIO in 3-D, and DHWOI if transposed in 3-D.
  table["CONV_2D"] = planar_convolution<schema::Conv2DOptions>({0, 3, 1, 2});
  table["DEPTHWISE_CONV_2D"] = planar_convolution<schema::DepthwiseConv2DOptions>({3, 0, 1, 2});
  table["CONV_3D"] = [](Call& call) {
    const auto& options = call.options<schema::Conv3DOptions>();
    return convolve(call, volume_sliding(options), {4, 3, 0, 1, 2},
                    options.fused_activation_function());
  };
  table["CONV_3D_TRANSPOSE"] = [](Call& call) {
    const auto& options = call.options<schema::Conv3DOptions>();
    return spread_to_shape(call, volume_sliding(options), {4, 3, 0, 1, 2},
                           options.fused_activation_function());
  };
  table["TRANSPOSE_CONV"] = [](Call& call) {
    const auto& options = call.options<schema::TransposeConvOptions>();
    return spread_to_shape(call,
                           {options.padding(), {options.stride_h(), options.stride_w()}, {1, 1}},
                           {3, 0, 1, 2}, options.fused_activation_function());
  };
  table["MAX_POOL_2D"] = [](Call& call) { return pool(call, "MaxPool"); };
  table["AVERAGE_POOL_2D"] = [](Call& call) { return pool(call, "AveragePool"); };
  table["L2_POOL_2D"] = [](Call& call) { return pool(call, "LpPool"); };
  table["FULLY_CONNECTED"] = fully_connected;
  table["BATCH_MATMUL"] = batch_matmul;
  table[kCustomAttention] = attend;
  table["RESIZE_BILINEAR"] = resizing("linear");
  table["RESIZE_NEAREST_NEIGHBOR"] = resizing("nearest");
  table["DEPTH_TO_SPACE"] = [](Call& call) {
    return on_map(call, "DepthToSpace",
                  {{"blocksize", call.options<schema::DepthToSpaceOptions>().block_size()}});
  };
  table["SPACE_TO_DEPTH"] = [](Call& call) {
    return on_map(call, "SpaceToDepth",
                  {{"blocksize", call.options<schema::SpaceToDepthOptions>().block_size()}});
  };
  table["LOCAL_RESPONSE_NORMALIZATION"] = [](Call& call) {
    const int64_t radius = call.options<schema::LocalResponseNormalizationOptions>().radius();
    return on_map(call, "LRN", {{"size", 2 * radius + 1}});
  };
  table["Convolution2DTransposeBias"] = spread_with_bias;
  table["MaxPoolingWithArgmax2D"] = pool_with_positions;
  table["MaxUnpooling2D"] = unpool;
}

}  // namespace npusim::tflite
