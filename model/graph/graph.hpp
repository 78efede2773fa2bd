#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/custom_kernel.hpp"
#include "graph/operators.hpp"
#include "graph/weight_format.hpp"

namespace npusim {

using TensorId = int64_t;
using NodeId = int64_t;
constexpr NodeId kNoNode = -1;

struct Tensor {
  enum class Kind { input, constant, computed };

  Kind kind = Kind::computed;
  std::string name;  ///< Of an input or a constant.
  TensorType type;
  /// A constant's elements in row-major order, or none when only its shape is known.
  std::vector<double> values;
  NodeId producer = kNoNode;
  std::vector<NodeId> consumers;  ///< In order, each once.
  bool is_output = false;
  /// An input that the last invocation left behind, or an output that the next will find, such as a
  /// cache of keys.
  bool is_state = false;
  /// An input or an output of one block's graph, which passes to or from another block.
  bool is_handed_on = false;

  /// Whether the tensor is hidden from the host, and so has the chip's own number format.
  bool is_private() const { return is_state || is_handed_on; }
  bool is_constant() const { return kind == Kind::constant; }
  bool has_values() const { return is_constant() && count_of(values) == type.elements(); }
};

/// The widths that a file's quantizers give a node's operands and its result, or 0 for none.
struct BitWidths {
  int64_t input = 0;
  int64_t weight = 0;
  int64_t output = 0;
};

constexpr int64_t kMostBits = 64;

/// Runs the blocks within it several times.
struct Repetition {
  int64_t id = 0;
  int64_t times = 1;
  /// The turns of a loop have the same weights and state. Otherwise each has its own.
  bool is_a_loop = false;
};

/// Blocks run in the order of their numbers. Each is compiled once, however often it runs.
struct Block {
  int64_t number = 0;
  int64_t times = 1;                  ///< In all.
  std::vector<Repetition> nest = {};  ///< What it lies within, the outermost first.

  /// How many sets of weights and state it has.
  int64_t sets() const {
    int64_t turns = 1;
    for (const Repetition& around : nest) turns *= around.is_a_loop ? around.times : 1;
    return times / turns;
  }
};

struct Node {
  std::string name;
  const Operator* op = nullptr;
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;
  Attributes attributes;
  /// Set where the file's quantization or the user chose one.
  std::optional<Precision> precision;
  BitWidths bits = {};
  /// The iteration of an unrolled loop that the node belongs to, from 1, or 0 outside a loop. The
  /// weights of a loop stay on the chip.
  int64_t turn = 0;
  /// With Family::custom, the kernel that owns `op`, and any outputs that it cannot infer.
  KernelPointer kernel = nullptr;
  std::vector<TensorType> recorded = {};
  /// How many integer weights share a scale, or 0 for all the weights of an output channel. If
  /// unset, the precision decides.
  std::optional<int64_t> group_size = std::nullopt;
  /// The most bits that a stored weight has, or 0 if the precision alone decides.
  int64_t stored_bits = 0;
  WeightCoding coding = {};
  Block block = {};

  /// False for a node with a user's kernel, even one that replaces the operator `type`.
  bool is(std::string_view type) const { return op->name == type && kernel == nullptr; }
  bool is(Family family) const { return op->family == family; }
  bool is_any(std::initializer_list<std::string_view> types) const;
};

struct GraphOutput {
  std::string name;
  TensorId tensor = 0;
};

/// A network with static shapes. Nodes stand in an order in which they can run, and each was
/// checked by its shape rule when it was added.
class Graph {
 public:
  TensorId add_input(std::string name, TensorType type);
  TensorId add_constant(TensorType type, std::vector<double> values = {}, std::string name = "");
  /// Infers the outputs: `output_count` of them, or with 0 the operator's usual number. A name that
  /// is taken gets a suffix.
  NodeId add_node(Node node, int64_t output_count = 0);
  /// Adds a node and gives its first output.
  TensorId add(std::string name, std::string_view type, std::vector<TensorId> inputs,
               Attributes attributes = {});
  void add_output(std::string name, TensorId tensor);
  void set_outputs(const std::vector<GraphOutput>& outputs);
  /// Another node may have the name too, until a copy made by `keeping` leaves that one out.
  void rename(NodeId node, std::string name) { changed_node(node).name = std::move(name); }
  void set_precision(NodeId node, Precision precision) { changed_node(node).precision = precision; }
  void set_bits(NodeId node, BitWidths bits) { changed_node(node).bits = bits; }
  void set_group_size(NodeId node, int64_t size) { changed_node(node).group_size = size; }
  void set_stored_bits(NodeId node, int64_t bits) { changed_node(node).stored_bits = bits; }
  void set_coding(NodeId node, const WeightCoding& coding) { changed_node(node).coding = coding; }
  void set_block(NodeId node, Block block) { changed_node(node).block = std::move(block); }
  /// Only for an attribute that changes no shape.
  void set_attribute(NodeId node, Attribute value) {
    changed_node(node).attributes.set(std::move(value));
  }
  void mark_state(TensorId tensor) { changed_tensor(tensor).is_state = true; }
  void mark_handed_on(TensorId tensor) { changed_tensor(tensor).is_handed_on = true; }
  /// Leaves the types of later tensors stale. A copy made by `keeping` infers them again.
  void set_input_type(TensorId input, DataType data) { changed_tensor(input).type.data = data; }
  /// Replaces a node's cost. Refuses a kernel that would change its outputs.
  void set_kernel(NodeId id, const KernelPointer& kernel);
  void forget_values(TensorId constant) { changed_tensor(constant).values = {}; }
  void state_frames(int64_t frames) {
    stated_frames_ = frames;
    revise();
  }

  /// Graphs with the same revision are equal: one is an unchanged copy of the other.
  uint64_t revision() const { return revision_; }
  const std::vector<Node>& nodes() const { return nodes_; }
  const std::vector<Tensor>& tensors() const { return tensors_; }
  const std::vector<TensorId>& inputs() const { return inputs_; }
  const std::vector<GraphOutput>& outputs() const { return outputs_; }
  /// The frames in one run, where the user has said so and the shapes are not to decide.
  std::optional<int64_t> stated_frames() const { return stated_frames_; }
  const Node& node(NodeId id) const { return nodes_[id]; }
  const Tensor& tensor(TensorId id) const { return tensors_[id]; }
  const Shape& shape(TensorId id) const { return tensors_[id].type.shape; }
  int64_t elements(TensorId id) const { return tensors_[id].type.elements(); }
  NodeId id_of(const Node& node) const { return &node - nodes_.data(); }

  /// Null for an input or a constant.
  const Node* producer(TensorId id) const;
  /// The one node that reads a tensor which is no output, or null.
  const Node* sole_consumer(TensorId id) const;
  /// The value of a constant with one element.
  std::optional<double> scalar(TensorId id) const;
  /// The inputs that are not constants, each once.
  std::vector<TensorId> variable_inputs(const Node& node) const;
  Signature signature(const Node& node) const;
  /// The types of the outputs that `node` would have. Refuses a node that breaks its rules.
  std::vector<TensorType> infer(const Node& node) const;

  /// `node` must have a user's kernel.
  KernelCost kernel_cost(const Node& node) const;

  /// A copy with only the nodes that `outputs` need. The tensors `starts` become inputs.
  Graph keeping(const std::vector<GraphOutput>& outputs,
                const std::vector<TensorId>& starts = {}) const;
  /// A copy of `nodes`, which must be in order. What they read from other nodes becomes an input.
  Graph part(const std::vector<NodeId>& nodes, const std::vector<GraphOutput>& outputs) const;

 private:
  /// Every change calls it.
  void revise();
  Node& changed_node(NodeId id) {
    revise();
    return nodes_[id];
  }
  Tensor& changed_tensor(TensorId id) {
    revise();
    return tensors_[id];
  }
  TensorId add_tensor(Tensor tensor);
  std::string unique_name(std::string name);

  std::vector<Tensor> tensors_;
  std::vector<Node> nodes_;
  std::vector<TensorId> inputs_;
  std::vector<GraphOutput> outputs_;
  std::optional<int64_t> stated_frames_;
  std::unordered_map<std::string, int64_t> uses_of_name_;
  uint64_t revision_ = 0;
};

/// Refuses negative sizes and a rank or size past the limits. Only a constant may be empty.
void check_tensor(const TensorType& type, bool may_be_empty);

}  // namespace npusim
