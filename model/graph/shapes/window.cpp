// Convolutions and pools.
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/limits.hpp"
#include "graph/geometry.hpp"
#include "graph/shapes/shape_rules.hpp"

namespace npusim {
namespace {

/// Reads an attribute of `count` numbers, each at least `least`. One number stands for all.
std::vector<int64_t> per_axis(const Signature& node, std::string_view name, size_t count,
                              int64_t least) {
  std::vector<int64_t> values = node.attributes.integers(name, {least});
  if (values.size() == 1) values.assign(count, int64_t{values[0]});
  if (values.size() != count) fail("'{}' needs {} numbers, not {}", name, count, values.size());
  for (const int64_t value : values) {
    if (value < least) fail("'{}' must be at least {}, not {}", name, least, value);
    if (value > limits::kTensorElements) fail("'{}' is too large: {}", name, value);
  }
  return values;
}

Shape kernel_of(const Signature& node, size_t rank) {
  if (node.op.family == Family::pooling) {
    if (!node.attributes.has("kernel_shape")) fail("attribute 'kernel_shape' is missing");
    return per_axis(node, "kernel_shape", rank, 1);
  }
  const Shape& weights = node.shape(1);
  if (weights.size() != rank + 2) {
    fail("weights {} do not have the rank of the input {}", to_text(weights),
         to_text(node.shape(0)));
  }
  Shape kernel(weights.begin() + 2, weights.end());
  if (node.attributes.has("kernel_shape") && per_axis(node, "kernel_shape", rank, 1) != kernel) {
    fail("'kernel_shape' differs from the weights {}", to_text(weights));
  }
  return kernel;
}

void pad_evenly(WindowAxis& axis, int64_t total, std::string_view auto_pad) {
  total = std::max<int64_t>(total, 0);
  axis.pad_before = auto_pad == "SAME_UPPER" ? total / 2 : total - total / 2;
}

void slide(WindowAxis& axis, int64_t pad_after, std::string_view auto_pad, bool ceil_mode) {
  if (auto_pad == "SAME_UPPER" || auto_pad == "SAME_LOWER") {
    axis.output = ceil_div(axis.input, axis.stride);
    pad_evenly(axis, checked_add((axis.output - 1) * axis.stride, axis.extent()) - axis.input,
               auto_pad);
    return;
  }
  const int64_t padded = axis.input + axis.pad_before + pad_after;
  const int64_t room = padded - axis.extent() + (ceil_mode ? axis.stride - 1 : 0);
  if (room < 0) fail("a window of {} is larger than the padded input of {}", axis.extent(), padded);
  axis.output = room / axis.stride + 1;
  // A last window that would start in the padding is dropped.
  if (ceil_mode && (axis.output - 1) * axis.stride >= axis.input + axis.pad_before) --axis.output;
}

void spread(const Signature& node, Window& window, const std::vector<int64_t>& pads,
            std::string_view auto_pad) {
  const size_t rank = window.axes.size();
  const auto extra = per_axis(node, "output_padding", rank, 0);
  const Shape wanted = node.attributes.integers("output_shape", {});
  if (!wanted.empty() && wanted.size() != rank && wanted.size() != rank + 2) {
    fail("'output_shape' needs {} numbers", rank);
  }
  for (size_t i = 0; i < rank; ++i) {
    WindowAxis& axis = window.axes[i];
    const int64_t full =
        checked_add(checked_mul(axis.input - 1, axis.stride), checked_add(axis.extent(), extra[i]));
    if (wanted.empty() && (auto_pad == "NOTSET" || auto_pad == "VALID")) {
      axis.output = full - pads[i] - pads[i + rank];
      continue;
    }
    axis.output =
        wanted.empty() ? checked_mul(axis.input, axis.stride) : wanted[wanted.size() - rank + i];
    pad_evenly(axis, full - std::max<int64_t>(axis.output, 0), auto_pad);
  }
}

Shape with_outputs(Shape leading, const Window& window) {
  for (const WindowAxis& axis : window.axes) leading.push_back(axis.output);
  return leading;
}

}  // namespace

int64_t Window::taps() const {
  return product(mapped(axes, [](const WindowAxis& axis) { return axis.kernel; }));
}

Window window_of(const Signature& node) {
  rules::require_rank(node, 0, 3);
  const size_t rank = node.shape(0).size() - 2;
  const Shape kernel = kernel_of(node, rank);
  const auto strides = per_axis(node, "strides", rank, 1);
  const auto dilations = per_axis(node, "dilations", rank, 1);
  const auto auto_pad =
      node.attributes.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  auto pads = per_axis(node, "pads", 2 * rank, 0);
  if (auto_pad == "VALID") pads.assign(2 * rank, 0);

  Window window;
  window.groups =
      node.op.family == Family::pooling ? node.shape(0)[1] : node.attributes.integer("group", 1);
  for (size_t i = 0; i < rank; ++i) {
    window.axes.push_back({node.shape(0)[i + 2], 0, kernel[i], strides[i], dilations[i], pads[i]});
  }
  if (node.op.name == "ConvTranspose") {
    spread(node, window, pads, auto_pad);
    return window;
  }
  for (size_t i = 0; i < rank; ++i) {
    slide(window.axes[i], pads[i + rank], auto_pad, node.attributes.flag("ceil_mode"));
  }
  return window;
}

rules::Types rules::conv(const Signature& node) {
  const Window window = window_of(node);
  const Shape& input = node.shape(0);
  const Shape& weights = node.shape(1);
  if (window.groups < 1 || weights[0] % window.groups != 0) {
    fail("group={} does not divide the weights {}", window.groups, to_text(weights));
  }
  const int64_t across_groups = checked_mul(weights[1], window.groups);
  const bool transposed = node.op.name == "ConvTranspose";
  const int64_t channels = transposed ? weights[0] : across_groups;
  const int64_t filters = transposed ? across_groups : weights[0];
  if (channels != input[1]) {
    fail("the input {} has {} channels, but weights {} with group={} need {}", to_text(input),
         input[1], to_text(weights), window.groups, channels);
  }
  if (node.inputs.size() > 2 && node.inputs[2]->elements() != filters) {
    fail("the bias {} does not match {} filters", to_text(node.shape(2)), filters);
  }
  return node.result(with_outputs({input[0], filters}, window));
}

rules::Types rules::pool(const Signature& node) {
  const Window window = window_of(node);
  Types types = node.result(with_outputs({node.shape(0)[0], node.shape(0)[1]}, window));
  if (node.op.name == "MaxPool") types.push_back({DataType::i64, types[0].shape});
  return types;
}

}  // namespace npusim
