#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "machines/gpnpu/compiler/ir/kernel.hpp"
#include "machines/gpnpu/compiler/lower/layout.hpp"

namespace npusim::gpnpu {

/// Bytes of an accumulator or a statistic.
constexpr int64_t kWordBytes = 4;

/// A range of the depth of a whole result or an external tensor.
struct Slice {
  int64_t value = 0;
  int64_t begin = 0;
  int64_t end = 1;
  double elements = 0;  ///< Elements of the range that the view shows.
  TensorId crop = kNoCrop;
};

/// Where a graph tensor's elements are. Views cost nothing.
struct View {
  std::vector<Slice> slices;
  /// Without one, the tensor exists only as an address pattern in the OCM.
  std::optional<Layout> layout;
  /// It is all of one kernel's result, and no other view shows any of it.
  bool sole = false;
  /// Its positions are not in the order in which they were written, as after a crop or a flip.
  bool is_shuffled = false;
};

/// An operand whose view is not yet cut into pieces.
struct Reading {
  Operand operand;
  View view;
};

/// Whether a node has a user's kernel whose count includes any change of scale or format. A float
/// result is quantized on the chip, which only a measurement can include.
bool states_its_whole_cost(const Graph& graph, const Node& node);

/// Collects the kernels of one graph, one operator or pattern at a time.
class KernelBuilder {
 public:
  KernelBuilder(const Graph& graph, const Parameters& chip)
      : graph(graph), chip(chip), views_(graph.tensors().size()) {}

  /// Starts on the nodes of one operator or pattern. They belong to the next kernel that is added
  /// or extended, and otherwise count as absorbed.
  void begin(std::vector<NodeId> nodes, Precision precision);
  void end();

  const std::vector<NodeId>& nodes() const { return nodes_; }
  Precision precision() const { return precision_; }

  const View& view(TensorId tensor);
  void set_view(TensorId tensor, View view) { views_[tensor] = std::move(view); }
  /// Says that only this share of a graph input is ever read, so that no more of it is fetched.
  void narrow(TensorId input, double share) {
    values_[view(input).slices[0].value].whole.elements =
        ceil_to_int(share * real(graph.elements(input)));
  }
  /// Whether nothing but the current nodes can see the result behind a tensor.
  bool owns(TensorId tensor);
  /// The kernel whose whole result is `tensor`, if the current nodes may add to its instructions.
  Kernel* extendable(TensorId tensor);
  /// Records that the current nodes became part of that kernel.
  void join(Kernel& kernel);
  /// Adds the current nodes' instructions to a kernel that they join.
  void add_epilogue(Kernel& kernel, const Instructions& per_output);

  /// The layout that a tensor has, or else the one that its readers want.
  Layout natural_layout(TensorId tensor);
  /// The grid on which a tensor lies in this layout, or else a list of its positions.
  Grid grid_of(TensorId tensor, Layout layout);
  /// The kernel that last wrote any of it, or kNoKernel.
  int64_t age_of(TensorId tensor);

  /// A kernel of the current precision.
  Kernel kernel(Kernel::Form form, Grid grid, int64_t depth) const;
  /// With `groups` of 0, each channel is a group of its own.
  Reading read(TensorId tensor, Layout layout, int64_t groups);
  /// A whole result that is no graph tensor, such as a norm's statistics.
  Reading read(const View& result, int64_t groups) const;
  /// Constant weights of so many bytes, which are fetched once and stay in the OCM while a loop
  /// reads them. Each element of the operand is a word.
  Reading read_held_weights(TensorId weights, Bytes size);
  /// Gives a view of the whole result. It has `elements` in all, or with 0 one at each position and
  /// depth.
  View add(Kernel kernel, std::vector<Reading> readings, int64_t element_bytes,
           int64_t elements = 0);
  /// Likewise, where the result is `tensor`.
  void add(Kernel kernel, std::vector<Reading> readings, TensorId tensor,
           std::optional<Layout> layout);

  /// Gives the last kernel a second result: the state that it leaves.
  void add_state_result(TensorId tensor);

  /// Lets all of `tensors` show the result that the first has, as values and indices do.
  void share_result(const std::vector<TensorId>& tensors);

  /// Lets each of `tensors` show as many elements of `result` as it has.
  void show_parts(const View& result, const std::vector<TensorId>& tensors);

  /// On the chip, at the current precision.
  int64_t element_bytes(TensorId tensor) const;
  /// In DDR, as an input or an output.
  int64_t external_bytes(TensorId tensor) const;
  /// Makes the result behind a `sole` view an output, with the place and the format of `output`.
  /// Gives the kernel that produces it.
  Kernel& export_result(const View& view, TensorId output);

  KernelGraph finish() &&;

  const Graph& graph;
  const Parameters& chip;
  std::set<TensorId> weights_to_hold;  ///< Beside those that the turns of a loop share.

 private:
  /// The size of the last axis that is larger than 1.
  int64_t last_axis_of(TensorId tensor) const;
  bool is_kept(TensorId tensor) const;
  /// A whole result or external tensor, before it is cut into pieces.
  struct Value {
    Piece whole;
    int64_t depth = 1;
    std::vector<int64_t> cuts;
    PieceId first_piece = 0;
    /// The number format of its elements, unless they are indices, flags or statistics.
    std::optional<Precision> format = std::nullopt;
  };

  View add_value(const Piece& whole, int64_t depth);
  const Kernel* producer(const Slice& slice) const;
  /// The instructions that bring a kernel's operands from other precisions to its own, in all.
  Instructions conversions_for(const Kernel& kernel, const std::vector<Reading>& readings);
  void cut_into_pieces();
  Operand resolve(const Reading& reading, int64_t kernel);

  std::vector<View> views_;
  std::map<TensorId, View> held_weights_;
  std::vector<Value> values_;
  std::vector<std::vector<Reading>> readings_;
  std::vector<Instructions> conversions_;  ///< Of each kernel.
  std::vector<int64_t> converted_;         ///< The values that the current nodes have converted.
  KernelGraph result_;
  std::vector<NodeId> nodes_;
  bool nodes_placed_ = false;
  std::vector<NodeId> carried_nodes_;
  Precision precision_ = Precision::int8;
};

}  // namespace npusim::gpnpu
