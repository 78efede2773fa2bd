#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "formats/builder/builder.hpp"

namespace npusim::tflite {

/// A tensor of the file as the graph holds it: the graph's axis i is the file's axis `order[i]`.
struct Held {
  TensorId id = kAbsent;
  Axes order;

  int64_t rank() const { return count_of(order); }
  /// The graph's axis for one of the file's, which may count from the end.
  int64_t axis(int64_t file_axis) const;
  /// Another tensor, in this one's order.
  Held with(TensorId other) const { return {other, order}; }
};

using HeldList = std::vector<Held>;

constexpr int64_t kMapRank = 4;

Axes file_order(int64_t rank);
/// NCHW for the file's NHWC, and likewise in other ranks.
Axes channels_first(int64_t rank);
/// One value for each of the file's axes, put in the graph's order.
Shape permuted(const Shape& values, const Axes& order);

/// The results of earlier rearrangements, by source and permutation, so that readers share them.
using Rearranged = std::map<std::pair<TensorId, Axes>, TensorId>;

/// Emits the nodes of one operator, and moves data only where they need another order of axes.
class Arranger {
 public:
  Arranger(Builder& builder, Rearranged& rearranged, std::string name)
      : builder(builder), name(std::move(name)), rearranged_(rearranged) {}

  Builder& builder;
  const std::string name;
  /// Whether the result's readers want its channels first. A reshape that must move data anyway
  /// then moves it into that order.
  bool gives_image = false;

  /// The node that gives the operator's result, and bears its name.
  TensorId emit(const std::string& type, Tensors inputs, const Attributes& attributes = {});
  /// A node for an intermediate result, named "NAME/TYPE".
  TensorId part(const std::string& type, Tensors inputs, const Attributes& attributes = {});
  Tensors parts(const std::string& type, Tensors inputs, const Attributes& attributes,
                int64_t outputs);
  TensorId scalar(double value);
  TensorId cast(TensorId id, DataType type);
  /// A Reshape in the graph's own order, merged with one before it.
  TensorId view(TensorId id, const Shape& shape);

  bool is_constant(TensorId id) const { return builder.graph().tensor(id).is_constant(); }
  /// The shape in the file's order of axes.
  Shape shape_of(const Held& tensor) const;
  Held plain(TensorId id) const { return {id, file_order(builder.type(id).rank())}; }

  /// The tensor in `order`. One of a lower rank gains leading axes, as in broadcasting.
  TensorId arranged(const Held& tensor, const Axes& order);
  TensorId in_file_order(const Held& tensor) { return arranged(tensor, file_order(tensor.rank())); }
  /// The order of the largest of the operands that are computed at run time.
  Axes common_order(const HeldList& operands) const;

  /// These take the file's axes and shapes. A transposition emits nothing.
  Held transposed(const Held& tensor, const Axes& permutation);
  Held reshaped(const Held& tensor, const Shape& shape);
  Held sliced(const Held& tensor, int64_t axis, int64_t start, int64_t end);
  Held joined(const HeldList& tensors, int64_t axis);

  /// Set at a graph output. A Transpose there only restores the file's order of axes, and is marked
  /// with the attribute `notation`.
  bool is_at_an_output = false;

 private:
  Rearranged& rearranged_;
};

}  // namespace npusim::tflite
