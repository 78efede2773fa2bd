// Lengths that the data decide, such as that of synthesized speech, costed at a bound.
#pragma once

#include <functional>
#include <map>

#include "formats/builder/builder.hpp"

namespace npusim::onnx {
class GraphProto;
}  // namespace npusim::onnx

namespace npusim {

/// A symbolic dimension that an output has, and no input.
struct OutputDimension {
  std::string symbol;
  std::string output;
  int axis = 0;
};
std::vector<OutputDimension> output_dimensions(const onnx::GraphProto& graph);

/// Puts one length in the place of each count that is computed at run time and fixes a shape.
class DataLengths {
 public:
  /// Without a `length` it changes nothing.
  DataLengths(Builder& builder, std::optional<int64_t> length)
      : builder_(builder), length_(length) {}

  bool depends_on_data(const SourceNode& node) const;
  void bound_shape_operand(SourceNode& node);
  /// Call it last. Gives the notice, and makes an output of a count whose layers nothing else
  /// needs.
  void finish();

 private:
  TensorId bounded(TensorId tensor, int64_t depth);

  Builder& builder_;
  std::optional<int64_t> length_;
  std::map<TensorId, TensorId> bounded_;
  Tensors counts_;  ///< The tensors that the length stands for.
};

/// Reads a model with the length that gives an output the size which --dim states, or with none.
Draft read_at_the_bound(const onnx::GraphProto& graph, const ReadOptions& options,
                        const std::function<Draft(std::optional<int64_t>)>& read);

}  // namespace npusim
