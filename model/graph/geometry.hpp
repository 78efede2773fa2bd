#pragma once

#include "graph/operators.hpp"

// What an operator's attributes mean for its operands. Shape rules and compilers share these.
namespace npusim {

/// One spatial axis of a convolution or a pool, with automatic padding resolved.
struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_before = 0;

  int64_t extent() const { return checked_add(checked_mul(kernel - 1, dilation), 1); }
};

struct Window {
  std::vector<WindowAxis> axes;
  int64_t groups = 1;

  int64_t taps() const;
  /// Counted from the innermost: 0 is the width and 1 the height. An axis that the operator lacks
  /// has size 1.
  WindowAxis from_last(size_t index) const {
    return index < axes.size() ? axes[axes.size() - 1 - index] : WindowAxis{};
  }
};

Window window_of(const Signature& node);

/// A matrix product as `batch` products of m × k by k × n.
struct Contraction {
  enum class Role { batch, m, n, k };
  using Roles = std::vector<Role>;

  int64_t batch = 1;
  int64_t m = 1;
  int64_t n = 1;
  int64_t k = 1;
  Roles left;  ///< The role of each axis.
  Roles right;
  Roles result;
  Shape result_shape;
};

Contraction contraction_of(const Signature& node);

/// An ExpertMatMul, where each token chooses its experts at random, all being equally likely.
struct Routing {
  int64_t rows = 1;     ///< Pairs of a token and an expert.
  int64_t experts = 1;  ///< The expected number that at least one token chooses.
  int64_t k = 1;
  int64_t n = 1;

  int64_t rows_of_each() const { return ceil_div(rows, experts); }
};
Routing routing_of(const Signature& node);

/// The axes that a reduction, a softmax or a normalization works along, in rising order.
Axes reduced_axes(const Signature& node);

/// The elements that a Slice takes along one axis.
struct SliceAxis {
  int64_t start = 0;
  int64_t step = 1;
  int64_t size = 0;
};

std::vector<SliceAxis> slice_of(const Signature& node);
/// A Pad's amounts before each axis, then after each axis.
std::vector<int64_t> padding_of(const Signature& node);
Axes permutation_of(const Signature& node);

/// The pixels that a GridSample reads for one point.
int64_t taps_of_a_sample(const Signature& node);

/// The sizes of an LSTM, a GRU or an RNN.
struct Recurrence {
  int64_t steps = 1;
  int64_t batch = 1;
  int64_t inputs = 1;
  int64_t hidden = 1;
  int64_t gates = 1;  ///< Of each hidden unit.
  int64_t directions = 1;
};
Recurrence recurrence_of(const Signature& node);

/// The sizes of a LinearAttention. Each head has a state S of `key_size` by `value_size`. A token
/// decays S, adds the outer product of its key and its value, and reads S with its queries.
struct Scan {
  int64_t batch = 1;
  int64_t tokens = 1;
  int64_t heads = 1;
  int64_t key_heads = 1;  ///< Neighbouring heads may share their keys, and their queries.
  int64_t query_heads = 1;
  int64_t key_size = 1;
  int64_t value_size = 1;
  int64_t decays = 0;      ///< Of a head at each token: none, one, or one for each row of S.
  bool corrects = false;   ///< The delta rule: the value is less what S gives for the key.
  bool has_state = false;  ///< As its fourth input. Otherwise S starts as zeros.

  int64_t queries_of_a_head() const { return std::max<int64_t>(query_heads / heads, 1); }
  /// The vectors by which a token reads S.
  int64_t reads() const { return queries_of_a_head() + (corrects ? 1 : 0); }
  int64_t state_elements() const { return product(Shape{batch, heads, key_size, value_size}); }
};
Scan scan_of(const Signature& node);

/// A DFT or an STFT, as fast Fourier transforms of many lines.
struct Transform {
  int64_t length = 1;
  int64_t inputs = 1;     ///< Real numbers that one line reads.
  double operations = 0;  ///< Real adds and multiplies for one line, its window included.
  Shape result;
  int64_t axis = 0;  ///< Of the result. A line lies along it and the last axis.

  int64_t outputs() const { return result[axis] * result.back(); }
  int64_t lines() const { return product(result) / outputs(); }
};
Transform transform_of(const Signature& node);

/// The boxes of an image that are taken to survive a suppression, where the user gives no bound.
constexpr int64_t kUsualBoxBound = 1000;

/// The sizes of a non-maximum suppression.
struct Suppression {
  int64_t images = 1;
  int64_t boxes = 1;
  int64_t classes = 1;
  int64_t most_kept = 1;  ///< Boxes of each image, by the operator's own limits.
  int64_t kept = 1;       ///< `most_kept`, capped by the `bound` attribute.
};
Suppression suppression_of(const Signature& node);

}  // namespace npusim
