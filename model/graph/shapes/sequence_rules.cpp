// Operators along time: recurrent layers and Fourier transforms.
#include <cmath>

#include "core/errors.hpp"
#include "graph/geometry.hpp"
#include "graph/shapes/shape_rules.hpp"

namespace npusim {
namespace {

/// Real operations for each complex point. A radix-2 butterfly has ten for its two points, and the
/// small odd radices cost about as much for each factor of two. A larger prime is a direct sum.
double fft_work(int64_t length) {
  constexpr int64_t largest_radix = 7;
  constexpr int64_t largest_tried = 4096;
  double work = 0;
  int64_t rest = length;
  for (int64_t radix = 2; radix <= std::min(rest, largest_tried); ++radix) {
    for (; rest % radix == 0; rest /= radix)
      work += radix <= largest_radix ? 5 * std::log2(real(radix)) : 4 * real(radix);
  }
  if (rest > 1) work += 4 * real(rest);
  // Bluestein's algorithm takes two transforms, padded to a power of two of at least twice the
  // length, and three products.
  const double padded = std::exp2(std::ceil(std::log2(2 * real(length))));
  return std::min(work, padded / real(length) * (10 * std::log2(padded) + 6) + 12);
}

}  // namespace

Recurrence recurrence_of(const Signature& node) {
  for (const size_t input : {0U, 1U, 2U}) {
    if (node.rank(input) != 3)
      fail("input {} must have 3 dimensions, but is {}", input + 1, to_text(node.shape(input)));
  }
  Recurrence sizes;
  const bool batch_first = node.attributes.flag("layout");
  sizes.steps = node.shape(0)[batch_first ? 1 : 0];
  sizes.batch = node.shape(0)[batch_first ? 0 : 1];
  sizes.inputs = node.shape(0)[2];
  sizes.hidden = node.attributes.integer("hidden_size", node.shape(2)[2]);
  sizes.gates = node.op.name == "LSTM" ? 4 : (node.op.name == "GRU" ? 3 : 1);
  sizes.directions = node.attributes.choice("direction", {"forward", "reverse", "bidirectional"}) ==
                             "bidirectional"
                         ? 2
                         : 1;
  if (sizes.hidden < 1) fail("'hidden_size' must be at least 1");
  for (const size_t input : {1U, 2U}) {
    const Shape wanted{sizes.directions, checked_mul(sizes.gates, sizes.hidden),
                       input == 1 ? sizes.inputs : sizes.hidden};
    if (node.shape(input) != wanted)
      fail("input {} is {}, but must be {}", input + 1, to_text(node.shape(input)),
           to_text(wanted));
  }
  return sizes;
}

Transform transform_of(const Signature& node) {
  const Shape& signal = node.shape(0);
  const bool in_frames = node.op.name == "STFT";
  rules::require_rank(node, 0, 2);
  // PyTorch exports the signal of an STFT without its last axis.
  const int64_t parts = in_frames && signal.size() == 2 ? 1 : signal.back();
  if (parts > 2)
    fail("the last dimension of {} must be 1 for real or 2 for complex numbers", to_text(signal));
  const bool one_sided = node.attributes.flag("onesided", in_frames);
  const bool to_real = one_sided && node.attributes.flag("inverse");
  Transform transform;
  int64_t axis = 2;
  if (in_frames) {
    if (signal.size() > 3) fail("its signal must have 3 dimensions, but is {}", to_text(signal));
    transform.length = node.attributes.integer(
        "frame_length", node.inputs.size() > 1 ? node.inputs[1]->elements() : signal[1]);
    const int64_t step = node.attributes.integer("frame_step");
    if (step < 1 || transform.length < 1 || transform.length > signal[1])
      fail("frames of {} at a step of {} do not fit a signal of {}", transform.length, step,
           signal[1]);
    transform.result = {signal[0], (signal[1] - transform.length) / step + 1, 0, 2};
  } else {
    axis = normalize_axis(node.attributes.integer("axis", -2), node.rank(0));
    if (axis == node.rank(0) - 1)
      fail("'axis' cannot be the last, which holds the real and imaginary parts");
    transform.length =
        node.attributes.integer("dft_length", to_real ? 2 * (signal[axis] - 1) : signal[axis]);
    if (transform.length < 1) fail("'dft_length' must be at least 1");
    transform.result = signal;
    transform.result.back() = to_real ? 1 : 2;
  }
  transform.axis = axis;
  transform.result[axis] = one_sided && !to_real ? transform.length / 2 + 1 : transform.length;
  transform.inputs =
      checked_mul(in_frames ? transform.length : std::min(transform.length, signal[axis]), parts);
  // Real data packs into a complex transform of half the length, and one more pass unpacks it.
  const bool is_real = (parts == 1 || to_real) && transform.length % 2 == 0;
  const int64_t points = is_real ? transform.length / 2 : transform.length;
  transform.operations = real(points) * (fft_work(points) + (is_real ? 7 : 0)) +
                         (node.inputs.size() > 1 ? real(transform.inputs) : 0);
  return transform;
}

namespace rules {

Types recurrent(const Signature& node) {
  const Recurrence sizes = recurrence_of(node);
  const bool batch_first = node.attributes.flag("layout");
  const DataType data = node.inputs[0]->data;
  const Shape state = batch_first ? Shape{sizes.batch, sizes.directions, sizes.hidden}
                                  : Shape{sizes.directions, sizes.batch, sizes.hidden};
  Types types(node.op.name == "LSTM" ? 3 : 2, {data, state});
  types[0].shape = batch_first ? Shape{sizes.batch, sizes.steps, sizes.directions, sizes.hidden}
                               : Shape{sizes.steps, sizes.directions, sizes.batch, sizes.hidden};
  return types;
}

Types fourier(const Signature& node) { return node.result(transform_of(node).result); }

}  // namespace rules
}  // namespace npusim
