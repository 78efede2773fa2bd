#pragma once

#include "machines/gpnpu/compiler/lower/kernel_builder.hpp"
#include "patterns/patterns.hpp"

// How each family of operators maps onto the array.
namespace npusim::gpnpu {

// layers.cpp
void lower_convolution(KernelBuilder& builder, const Node& node);
void lower_pool(KernelBuilder& builder, const Node& node);
void lower_matrix_product(KernelBuilder& builder, const Node& node);
void lower_expert_product(KernelBuilder& builder, const Node& node);
/// Weights that are computed at run time, or that a loop's turns share, become an operand that is
/// broadcast from the OCM, as constant weights are.
void add_weights(KernelBuilder& builder, const Node& node, TensorId weights, Kernel& kernel,
                 std::vector<Reading>& readings);

// elementwise.cpp
void lower_elementwise(KernelBuilder& builder, const Node& node);
void lower_activation(KernelBuilder& builder, const Pattern& pattern);
void lower_rotary(KernelBuilder& builder, const Pattern& pattern);
/// With `is_exact`, `work` is the whole cost of an output. Otherwise requantization is added.
void lower_pointwise_kernel(KernelBuilder& builder, const Node& node, const Instructions& work,
                            bool is_exact, Bytes scratch);
void lower_channel_norm(KernelBuilder& builder, const Node& node);
void lower_output(KernelBuilder& builder, TensorId tensor);

// reductions.cpp
void lower_reduction(KernelBuilder& builder, const Node& node);
void lower_softmax(KernelBuilder& builder, const Node& node);
void lower_axis_norm(KernelBuilder& builder, const Pattern& pattern);
void lower_group_norm(KernelBuilder& builder, const Pattern& pattern);

// movement.cpp
void lower_reshape(KernelBuilder& builder, const Node& node);
void lower_movement(KernelBuilder& builder, const Node& node);
void lower_resize(KernelBuilder& builder, const Node& node);
/// The elements `begin` to `end` along one axis of a tensor of this shape.
View part_of(const View& whole, const Shape& shape, int64_t axis, int64_t begin, int64_t end,
             TensorId crop);
/// A kernel that loads its operand in the result's arrangement.
Kernel rearranging(KernelBuilder& builder, TensorId output, Layout layout);

// indexed.cpp
void lower_indexed(KernelBuilder& builder, const Node& node);

// cache.cpp
void lower_append(KernelBuilder& builder, const Node& node, TensorId rows);

// hand_written.cpp
/// False, with nothing added, when the LRM cannot hold even one query, key and value.
bool lower_attention(KernelBuilder& builder, const Pattern& pattern);
void lower_decode(KernelBuilder& builder, const Pattern& pattern);

// sequences.cpp
void lower_recurrent(KernelBuilder& builder, const Node& node);
void lower_fourier(KernelBuilder& builder, const Node& node);

// stationary.cpp
void lower_scan(KernelBuilder& builder, const Node& node);
void lower_sampling(KernelBuilder& builder, const Pattern& pattern);

// selections.cpp
void lower_selection(KernelBuilder& builder, const Node& node);

// custom.cpp
void lower_custom(KernelBuilder& builder, const Node& node);

/// Of each filter: an int32 bias and an int32 multiplier, or an fp16 bias.
inline Bytes channel_parameters(Precision precision, int64_t filters) {
  return Bytes(filters) * (is_float(precision) ? 2 : 8);
}

/// An operand that the DMA loads in the kernel's own arrangement.
inline Reading from_memory(const View& view, int64_t depth, int64_t groups) {
  Reading reading{{}, view};
  reading.operand.depth = depth;
  reading.operand.groups = groups;
  return reading;
}

inline Instructions alu(double simple, double nonlinear = 0, double divide = 0) {
  Instructions block;
  block.simple = simple;
  block.nonlinear = nonlinear;
  block.divide = divide;
  return block;
}

inline Instructions alu(const Arithmetic& work) {
  return alu(real(work.simple), real(work.nonlinear), real(work.divisions));
}

/// `work`, and then turning the 32-bit result into an element of this precision.
inline Instructions rounded(Instructions work, Precision precision) {
  (is_float(precision) ? work.simple : work.requantize) += 1;
  return work;
}

/// For each candidate of a top-k: a comparison and a count in every round of a bisection on the
/// threshold, and then its compaction.
inline Instructions selection_work(Precision precision, const Parameters& chip) {
  const double rounds = 8 * real(activation_bytes(precision));
  return alu(rounds * chip.select_round + chip.select_compact);
}

/// Adds an operand that is broadcast to `result`, or for a per-channel constant its weights.
void add_broadcast_operand(KernelBuilder& builder, TensorId operand, const Shape& result,
                           Layout layout, Kernel& kernel, std::vector<Reading>& readings);

}  // namespace npusim::gpnpu
