#pragma once

#include "graph/graph.hpp"
#include "machines/npu/parameters.hpp"

namespace npusim::npu {

/// The NPU keeps a tensor as pixels, each with its channels in whole atoms.
class Layouts {
 public:
  Layouts(const Graph& graph, const Parameters& chip);

  /// Whether a node only gives its input another name or other addresses.
  bool is_a_view(const Node& node) const;
  int64_t channel_axis(TensorId tensor) const { return axes_[tensor]; }
  int64_t channels(TensorId tensor) const;
  int64_t pixels(TensorId tensor) const {
    return graph_.elements(tensor) / std::max<int64_t>(channels(tensor), 1);
  }
  int64_t bytes(TensorId tensor) const {
    return checked_mul(pixels(tensor), chip_.in_atoms(channels(tensor)));
  }
  /// The tensor of which this one is a reshaped view, or itself.
  TensorId unflattened(TensorId tensor) const;

 private:
  int64_t axis_after(const Node& node, TensorId output) const;

  const Graph& graph_;
  const Parameters& chip_;
  std::vector<int64_t> axes_;
};

}  // namespace npusim::npu
