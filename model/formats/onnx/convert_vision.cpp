// Box suppression, and image operators that are spelled out in simpler ones.
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "formats/onnx/converters.hpp"

namespace npusim {
namespace {

Tensors convert_suppression(Builder& builder, const SourceNode& node) {
  const Tensors operands{node.input(0), node.input(1)};
  // If the limit for each class is known only at run time, the `bound` attribute alone caps the
  // boxes. ONNX takes an absent limit as 0.
  const auto limit = node.has(2) ? builder.graph().scalar(node.input(2)) : 0.0;
  if ((limit && *limit < 1) || builder.type(operands[1]).elements() == 0)
    return {builder.constant({DataType::i64, {0, 3}}, {}, node.name)};
  Attributes attributes;
  if (limit) attributes.set({"max_output_boxes_per_class", saturate(*limit)});
  return {builder.emit(node.name, "NonMaxSuppression", operands, attributes)};
}

/// TensorRT's plugins with four outputs, of as many rows as the attribute `rows` says.
Converter fixed_suppression(const std::string& rows) {
  return [=](Builder& builder, const SourceNode& node) {
    Tensors inputs{node.input(0), node.input(1)};
    append(inputs, node.present({2}));
    return builder.emit(node.name, "EfficientNMS", inputs,
                        {{"max_output_boxes", node.attributes.integer(rows)}}, node.output_count);
  };
}

/// Every tap of every output is sampled at its own offset, and a 1×1 convolution then sums them.
Tensors convert_deformable(Builder& builder, const SourceNode& node) {
  Parts add(builder, node);
  const Shape data = builder.type(node.input(0)).shape;
  const Shape weights = builder.type(node.input(1)).shape;
  const TensorType offsets = builder.type(node.input(2));
  if (data.size() != 4) fail("only maps of two dimensions are supported");
  const Node plain{node.name, &operator_named("Conv"), {node.input(0), node.input(1)}, {}, {}, {}};
  const Signature as_convolution{*plain.op, builder.graph().signature(plain).inputs,
                                 node.attributes};
  const Shape output = plain.op->infer(as_convolution)[0].shape;
  const int64_t groups = node.attributes.integer("offset_group", 1);
  const int64_t taps = weights[2] * weights[3];
  if (groups < 1 || data[1] % groups != 0 ||
      offsets.shape != Shape{data[0], checked_mul(groups, 2 * taps), output[2], output[3]})
    fail("the offsets {} do not fit the result {}", to_text(offsets.shape), to_text(output));

  const int64_t images = data[0] * groups;
  const int64_t rows = checked_mul(taps, output[2]);
  const TensorId moved = add(
      "Add",
      {node.input(2), builder.constant({offsets.data, {offsets.shape[1], output[2], output[3]}})});
  const TensorId pairs = add.transpose(add.reshape(moved, {images, taps, 2, -1}), {0, 1, 3, 2});
  TensorId sampled = add("GridSample", {add.reshape(node.input(0), {images, -1, data[2], data[3]}),
                                        add.reshape(pairs, {images, rows, output[3], 2})});
  if (node.has(4))
    sampled = add("Mul", {sampled, add.reshape(node.input(4), {images, 1, rows, output[3]})});
  Tensors inputs{add.reshape(sampled, {data[0], -1, output[2], output[3]}),
                 add.reshape(node.input(1), {weights[0], -1, 1, 1})};
  append(inputs, node.present({3}));
  return {
      builder.emit(node.name, "Conv", inputs, {{"group", node.attributes.integer("group", 1)}})};
}

/// OpenMMLab's deformable convolutions. `order` gives the place of each of DeformConv's inputs.
Converter mmlab_deformable(const std::vector<size_t>& order) {
  return [=](Builder& builder, const SourceNode& node) {
    SourceNode plain = node;
    plain.inputs =
        mapped(order, [&](size_t place) { return node.has(place) ? node.input(place) : kAbsent; });
    Shape pads = node.attributes.integers("padding", {0});
    if (pads.size() == 2) append(pads, Shape(pads));
    plain.attributes = {{"pads", pads},
                        {"strides", node.attributes.integers("stride", {1})},
                        {"dilations", node.attributes.integers("dilation", {1})},
                        {"group", node.attributes.integer("groups", 1)},
                        {"offset_group", node.attributes.integer("deform_groups", 1)}};
    return convert_deformable(builder, plain);
  };
}

/// OpenMMLab's GridSample, which has PyTorch's numbers for the modes.
Tensors convert_grid_sampler(Builder& builder, const SourceNode& node) {
  const auto word = [&](std::string_view name, const std::vector<std::string>& words) {
    const int64_t code = node.attributes.integer(name, 0);
    if (code < 0 || code >= count_of(words)) fail("'{}' must be 0, 1 or 2, not {}", name, code);
    return words[code];
  };
  return {builder.emit(node.name, "GridSample", {node.input(0), node.input(1)},
                       {{"mode", word("interpolation_mode", {"linear", "nearest", "cubic"})},
                        {"padding_mode", word("padding_mode", {"zeros", "border", "reflection"})},
                        {"align_corners", node.attributes.integer("align_corners", 0)}})};
}

/// Each coordinate of a pixel is scaled by its column of the matrix, and the last column is added.
Tensors convert_affine_grid(Builder& builder, const SourceNode& node) {
  Parts add(builder, node);
  const TensorType theta = builder.type(node.input(0));
  const Shape size = builder.known_integers(node.input(1), "size");
  const int64_t axes = count_of(size) - 2;
  if (axes < 2 || theta.shape != Shape{size[0], axes, axes + 1})
    fail("the matrices {} do not fit the size {}", to_text(theta.shape), to_text(size));
  Shape column{size[0]};
  column.resize(axes + 1, 1);
  column.push_back(axes);
  const Tensors columns = add.split(node.input(0), Shape(axes + 1, 1));
  TensorId grid = add.reshape(columns.back(), column);
  for (int64_t axis = 0; axis < axes; ++axis) {
    Shape along(axes + 2, 1);
    along[axis + 1] = size[axis + 2];
    const TensorId term =
        add("Mul", {add.reshape(columns[axis], column), builder.constant({theta.data, along})});
    grid = builder.emit(axis + 1 == axes ? node.name : node.name + "/Add", "Add", {grid, term});
  }
  return {grid};
}

Tensors convert_center_crop_pad(Builder& builder, const SourceNode& node) {
  const Shape from = builder.type(node.input(0)).shape;
  const Shape sizes = builder.known_integers(node.input(1), "shape");
  const Axes axes = normalize_axes(
      node.attributes.integers("axes", sequence<int64_t>(0, count_of(from))), count_of(from));
  if (sizes.size() != axes.size())
    fail("'shape' has {} sizes for {} axes", sizes.size(), axes.size());
  Shape starts(from.size());
  Shape ends = from;
  Shape pads(2 * from.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    if (sizes[i] < 0) fail("'shape' has a negative size");
    const int64_t gain = sizes[i] - from[axes[i]];
    starts[axes[i]] = std::max<int64_t>(-gain, 0) / 2;
    ends[axes[i]] = starts[axes[i]] + std::min(sizes[i], from[axes[i]]);
    pads[axes[i]] = std::max<int64_t>(gain, 0) / 2;
    pads[axes[i] + from.size()] = std::max<int64_t>(gain, 0) - pads[axes[i]];
  }
  const bool grows = any_of(pads, [](int64_t pad) { return pad > 0; });
  const TensorId cropped = builder.emit(grows ? node.name + "/Slice" : node.name, "Slice",
                                        {node.input(0)}, {{"starts", starts}, {"ends", ends}});
  return {grows ? builder.emit(node.name, "Pad", {cropped}, {{"pads", pads}}) : cropped};
}

Tensors convert_max_unpool(Builder& builder, const SourceNode& node) {
  Attributes attributes = node.attributes;
  if (node.has(2)) attributes.set({"output_shape", builder.known(node.input(2), "output_shape")});
  return {builder.emit(node.name, "MaxUnpool", {node.input(0), node.input(1)}, attributes)};
}

}  // namespace

void add_vision_converters(Converters& converters) {
  converters["NonMaxSuppression"] = convert_suppression;
  converters.erase("EfficientNMS");
  // Exporters put TensorRT's plugins in its own domain, or in none.
  for (const std::string domain : {"", "TRT.", "trt.plugins."}) {
    converters[domain + "EfficientNMS_TRT"] = fixed_suppression("max_output_boxes");
    converters[domain + "BatchedNMS_TRT"] = converters[domain + "BatchedNMSDynamic_TRT"] =
        fixed_suppression("keepTopK");
  }
  converters["DeformConv"] = convert_deformable;
  for (const std::string domain : {"mmdeploy.", "mmcv."}) {
    converters[domain + "MMCVDeformConv2d"] = mmlab_deformable({0, 2, 1});
    converters[domain + "MMCVModulatedDeformConv2d"] = mmlab_deformable({0, 3, 1, 4, 2});
    converters[domain + "grid_sampler"] = convert_grid_sampler;
  }
  converters["AffineGrid"] = convert_affine_grid;
  converters["CenterCropPad"] = convert_center_crop_pad;
  converters["MaxUnpool"] = convert_max_unpool;
}

}  // namespace npusim
