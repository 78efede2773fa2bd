// What the compiler gives the hardware.
#pragma once

#include <array>

#include "graph/graph.hpp"
#include "planning/space_allocator.hpp"

namespace npusim::npu {

/// Space for some tensors that are views of each other, or for a layer's constants.
struct Buffer {
  Span span;
  bool is_on_chip = false;
  bool is_given = false;  ///< It is filled before the run.
  // The layers between which it is in use.
  int64_t first = 0;
  int64_t last = 0;
};

struct Transfer {
  size_t buffer = 0;
  int64_t offset = 0;
  int64_t bytes = 0;
};
using Transfers = std::vector<Transfer>;

inline int64_t bytes_of(const Transfers& transfers) {
  int64_t bytes = 0;
  for (const Transfer& transfer : transfers) bytes += transfer.bytes;
  return bytes;
}

struct Range {
  int64_t first = 0;
  int64_t count = 0;
};

/// What the array does in one hardware layer.
struct ArrayWork {
  // Of the layer's output, and of its input's channels.
  Range rows;
  Range columns;
  Range kernels;
  Range channels;

  int64_t steps = 1;  ///< Of each stripe and group.
  bool is_of_an_image = false;
  bool is_depthwise = false;
  int64_t input_entries = 0;
  int64_t weight_banks = 0;
  int64_t group_bytes = 0;
  double stalls = 0;       ///< The fetch unit's lost cycles, as a share of those for the input.
  int64_t lead_bytes = 0;  ///< The input that the first window needs.
  bool feeds_pooling = false;
  /// Sums go on to the piece with the next channels.
  bool is_partial = false;

  int64_t pixels() const { return rows.count * columns.count; }
};

enum class Engine { array, output_stage, pooling, fallback };

/// A hardware layer, or a piece of work for the fallback. Tasks run in turn.
struct Task {
  size_t layer = 0;
  Engine engine = Engine::array;
  int64_t times = 1;
  Transfers input = {};
  Transfers weights = {};  ///< None where the piece before has left them in the buffer.
  Transfers bias = {};
  Transfers operand = {};  ///< A residual, or partial sums.
  Transfers output = {};
  ArrayWork array = {};
  double cycles = 0;  ///< Of another engine, if it never waits.
  /// What that engine does: elements of the NPU, or instructions for one lane of the fallback.
  double operations = 0;

  /// The output comes last.
  std::array<const Transfers*, 5> transfers() const {
    return {&input, &weights, &bias, &operand, &output};
  }
};

struct HandOff {
  bool passes_control = false;
  int64_t relaid_bytes = 0;
};

/// Operators that run together.
struct Layer {
  Engine engine = Engine::array;
  std::vector<NodeId> nodes;
  std::string why_it_falls_back = "";
  // Both count with the layer that falls back.
  HandOff before = {};
  HandOff after = {};
  /// Of a layer on the array: the extents that its tasks must cover.
  ArrayWork whole = {};
  int64_t macs = 0;
  bool is_filled_with_zeros = false;  ///< A grouped convolution that runs as a dense one.
};

struct Program {
  std::vector<Layer> layers;
  std::vector<Task> tasks;
  std::vector<Buffer> buffers;
  std::vector<NodeId> absorbed;
  Bytes ddr_size;
  std::vector<Bytes> ocm_in_use;  ///< During each layer.
};

}  // namespace npusim::npu
