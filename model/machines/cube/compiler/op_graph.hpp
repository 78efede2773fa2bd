// A workload as the vendor's compiler sees it: with layouts, and the operators that convert them.
#pragma once

#include "machines/cube/parameters.hpp"
#include "patterns/patterns.hpp"
#include "workloads/workload.hpp"

namespace npusim::cube {

using OpId = int64_t;
using BufferId = int64_t;
constexpr OpId kNoOp = -1;

/// `plain` is NCHW, or any row-major order. `five_hd` is NC1HWC0, with C0 of 32 bytes.
/// `small_channel` pads an image's channels to 4. `fractal_nz` cuts each matrix into the cube's
/// blocks.
enum class Layout { plain, five_hd, small_channel, fractal_nz };

/// A tensor in one layout and width, for one slice of the batch.
struct Buffer {
  Layout layout = Layout::plain;
  int64_t width = 2;     ///< Bytes of an element.
  int64_t elements = 0;  ///< With padding.
  OpId writer = kNoOp;
  std::vector<OpId> readers;
  bool is_output = false;
  bool is_kept = false;  ///< State that stays in the L2.

  Bytes bytes() const { return Bytes(elements) * width; }
};

struct Op {
  enum class Kind {
    convolution,
    product,
    attention,
    recurrence,
    scan,  ///< A linear attention in blocks of tokens. A few tokens go through the vector unit.
    elementwise,
    transdata,
    on_the_cpu,
    other
  };

  Kind kind = Kind::other;
  std::string type;  ///< As CANN names it, where that differs from ONNX.
  std::string name;
  std::vector<NodeId> nodes;  ///< None in one that the compiler inserted.
  std::vector<BufferId> inputs;
  std::vector<BufferId> outputs;
  Bytes constants;
  double passes = 0;       ///< Vector passes, summed over all elements.
  double input_share = 1;  ///< How often the first input is read; below 1 if only a part is.
  double cpu_time = 0;     ///< In seconds, on the AI CPU.
  bool strided_read = false;
  bool is_in_place = false;  ///< A concat whose operands are written straight into its result.
  Precision precision = Precision::fp16;
  Pattern::Attention attention =
      {};  ///< For attention, whose first inputs are the query, the key and the value.

  bool uses_the_cube() const {
    return kind == Kind::convolution || kind == Kind::product || kind == Kind::attention ||
           kind == Kind::recurrence || kind == Kind::scan;
  }
};

struct OpGraph {
  const Workload* workload = nullptr;
  int64_t copies = 1;   ///< Runs of the graph in one slice of the batch.
  std::vector<Op> ops;  ///< In an order in which they can run.
  std::vector<Buffer> buffers;
  std::vector<NodeId> absorbed;

  const Node& node(OpId op) const { return workload->graph.node(ops[op].nodes[0]); }
  const Buffer& result(OpId op) const { return buffers[ops[op].outputs[0]]; }
  /// The only reader of `op`'s result. kNoOp if there are several, or if the result is an output.
  OpId sole_reader(OpId op) const {
    return result(op).readers.size() == 1 && !result(op).is_output ? result(op).readers[0] : kNoOp;
  }
};

/// Assigns layouts, and inserts TransData and Cast where a layout or a width changes. The workload
/// must outlive the result.
OpGraph assign_layouts(const Workload& workload, const Parameters& chip, int64_t slices = 1);

}  // namespace npusim::cube
