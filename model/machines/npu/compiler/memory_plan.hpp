#pragma once

#include "machines/npu/compiler/layouts.hpp"
#include "machines/npu/program/program.hpp"

namespace npusim::npu {

/// Gives tensors their buffers while the tasks are made, and the buffers their places afterwards.
class MemoryPlan {
 public:
  MemoryPlan(const Graph& graph, const Layouts& layouts, const std::vector<NodeId>& views);

  /// `bytes` of a tensor's buffer, from `share` of the way through the tensor.
  Transfers transfer(TensorId tensor, int64_t bytes, double share = 0);
  /// A buffer that is no tensor's: for constants if it `is_given`, and otherwise for partial sums.
  size_t add_buffer(bool is_given);
  /// Sets the program's buffers, from what its tasks move. Maps that only the NPU touches go to the
  /// OCM in the order of their making, while there is room.
  void place(Program& program, const Parameters& chip);

 private:
  const Layouts& layouts_;
  std::vector<size_t> buffer_of_;  ///< For each tensor.
  std::vector<int64_t> offsets_;
  std::vector<Buffer> buffers_;
  std::vector<bool> must_be_in_ddr_;
};

}  // namespace npusim::npu
