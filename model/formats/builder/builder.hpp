#pragma once

#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "formats/builder/draft.hpp"
#include "graph/evaluate/evaluate.hpp"
#include "patterns/masks.hpp"

namespace npusim {

/// Stands for an optional input that was left out.
constexpr TensorId kAbsent = -1;

using Tensors = std::vector<TensorId>;

/// Only constants up to this size are evaluated. Index types get more room than weights' types.
int64_t most_known_values(DataType type);

/// A file's node with its inputs resolved. A tensor attribute counts as a last input.
struct SourceNode {
  std::string name;
  std::string type;
  int64_t opset = 0;
  Tensors inputs;
  int64_t output_count = 1;
  Attributes attributes;
  std::string domain = "";

  bool has(size_t input) const { return input < inputs.size() && inputs[input] != kAbsent; }
  /// Refuses an absent one.
  TensorId input(size_t index) const;
  /// Those of `indices` that are present.
  Tensors present(std::initializer_list<size_t> indices) const;
};

/// Adds nodes to a draft, folding those whose inputs are all constant.
class Builder {
 public:
  Builder(Draft& draft, const ReadOptions& options) : draft_(draft), options_(options) {}

  Graph& graph() { return draft_.graph(); }
  TensorType type(TensorId id) const { return draft_.graph().tensor(id).type; }
  void notice(const Diagnostic& notice) { draft_.add_notice(notice); }
  /// Gives a notice where an operator's result has another shape than the file records.
  void compare_with_record(const std::string& name, const Shape& inferred, const Shape& recorded);

  /// An input of the model. It is a constant where it is weights or empty, or --value gives it.
  TensorId input(const std::string& name, const TensorType& type);

  /// Drops the attributes that the operator does not have. An empty result is a constant.
  Tensors emit(const std::string& name, std::string_view type, Tensors inputs,
               const Attributes& attributes, int64_t output_count);
  TensorId emit(const std::string& name, std::string_view type, Tensors inputs,
                const Attributes& attributes = {}) {
    return emit(name, type, std::move(inputs), attributes, 1)[0];
  }

  /// A node whose cost is a user's. `recorded` are its outputs, where the kernel needs them.
  Tensors emit(const SourceNode& source, const KernelPointer& kernel,
               std::vector<TensorType> recorded);
  /// Marks later nodes as iteration `turn` of a loop, or with 0 as in none. Returns the old turn.
  int64_t enter_turn(int64_t turn) { return std::exchange(turn_, turn); }
  int64_t turn() const { return turn_; }

  /// `reader` supplies values that are too many to hold, in case the constant is a mask.
  TensorId constant(TensorType type, Values values = {}, std::string name = "",
                    ValueReader reader = nullptr);
  MaskReader& masks() { return masks_; }
  /// Whether a constant of this type is small enough to evaluate.
  bool can_hold(const TensorType& type) const;
  /// The values of an operand that fixes a shape. Refuses one that depends on the data.
  Values known(TensorId id, std::string_view role) const;
  std::vector<int64_t> known_integers(TensorId id, std::string_view role) const;
  double known_scalar(TensorId id, std::string_view role) const;

  /// Records that a tensor is held as integers, which sets its producer's and readers' precision.
  void mark_quantized(TensorId id, DataType stored);

  /// Records how many of a constant's integers share a scale. 0 means a whole channel or more.
  void mark_grouped(TensorId weights, int64_t group_size);
  /// The same where the file gives only the number of scales.
  void mark_scaled(TensorId weights, int64_t scales);

  /// `data` after a quantizer to `bits`, which sets the widths and the precision of its readers.
  TensorId quantize(const std::string& name, TensorId data, int64_t bits);

  /// Transpose a map to channels first, or back to channels last. Elementwise nodes and Concats
  /// that read a transposed-back map are built with channels first, so transposes remain only where
  /// another operator needs them.
  TensorId channels_first(TensorId data);
  TensorId channels_last(TensorId data);

  /// Drops constants' values, except scalars and short index lists. Timing needs no others, and a
  /// trace should not hold weights. What the values of masks say is noted first.
  void forget_weights();

  TensorId make_sequence(Tensors elements);
  Tensors sequence_of(TensorId id) const;

 private:
  Tensors add(Node node, const Attributes& attributes, int64_t output_count);
  Tensors split_around_empty_parts(Node node, const std::vector<TensorType>& types);
  Tensors fold(const Node& node, const std::vector<TensorType>& types);
  std::optional<Precision> quantized_precision(const Node& node) const;
  int64_t width_of(TensorId id) const;
  BitWidths widths_of(const Node& node) const;
  void set_width(TensorId id, int64_t bits);
  /// Gives a constant that `node` folds to the quantization of its source.
  void carry_quantization(const Node& node, TensorId result);
  /// Gives a node that is about to be added its precision, its widths and its group size.
  void set_quantization(Node& node);
  bool can_work_channels_first(const Node& node) const;
  TensorId add_channels_first(Node node, int64_t rank);
  TensorId transposed(TensorId data, const Axes& order);

  Draft& draft_;
  const ReadOptions& options_;
  MaskReader masks_{draft_.graph()};
  int64_t turn_ = 0;
  int64_t held_values_ = 0;
  std::unordered_map<TensorId, Precision> quantized_;
  std::unordered_map<TensorId, int64_t> widths_;
  /// How the file holds a constant of integers, and those that were folded from it.
  struct StoredForm {
    DataType data = DataType::i8;
    int64_t group_size = 0;
    bool may_be_a_channel = false;  ///< The group's size was worked out from the number of scales.
    std::optional<TensorId> as_integers = std::nullopt;  ///< Of one that was cast to floats.
  };
  std::unordered_map<TensorId, StoredForm> stored_forms_;
  /// For a map with its channels last, the same map with them first.
  std::unordered_map<TensorId, TensorId> channels_first_;
  std::unordered_map<TensorId, Tensors> sequences_;
};

/// Marks what is built while it lives as one turn of a loop.
class InTurn {
 public:
  InTurn(Builder& builder, int64_t turn) : builder_(builder), outer_(builder.enter_turn(turn)) {}
  ~InTurn() { builder_.enter_turn(outer_); }
  InTurn(const InTurn&) = delete;
  InTurn& operator=(const InTurn&) = delete;

 private:
  Builder& builder_;
  int64_t outer_;
};

/// Emits the nodes that one operator of a file is spelled out in, each named after it.
class Parts {
 public:
  Parts(Builder& builder, const SourceNode& node) : builder_(builder), node_(node) {}

  TensorId operator()(const std::string& type, Tensors inputs, const Attributes& attributes = {}) {
    return builder_.emit(node_.name + "/" + type, type, std::move(inputs), attributes);
  }
  TensorId reshape(TensorId data, const Shape& shape) {
    return (*this)("Reshape", {data}, {{"shape", shape}});
  }
  TensorId transpose(TensorId data, const Axes& order) {
    return (*this)("Transpose", {data}, {{"perm", order}});
  }
  Tensors split(TensorId data, const Shape& sizes, int64_t axis = -1) {
    return builder_.emit(node_.name + "/Split", "Split", {data}, {{"axis", axis}, {"split", sizes}},
                         count_of(sizes));
  }
  /// Elements `first` to `last` - 1 along an axis. Adds no node if that is the whole axis.
  TensorId slice(TensorId data, int64_t axis, int64_t first, int64_t last);
  /// Adds no node if `data` already has the type.
  TensorId cast(TensorId data, DataType to);

 protected:
  Builder& builder_;
  const SourceNode& node_;
};

}  // namespace npusim
