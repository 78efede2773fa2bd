#include "graph/graph.hpp"

#include <atomic>
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/limits.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

void check_operands(const Node& node) {
  const Operator& op = *node.op;
  const int64_t given = count_of(node.inputs);
  if (given < op.min_inputs || given > op.max_inputs) {
    fail("{} takes {}{}, not {}", op.name,
         op.min_inputs == op.max_inputs ? "" : fmt::format("{} to ", op.min_inputs),
         counted(op.max_inputs, "input"), given);
  }
  for (const Attribute& attribute : node.attributes) {
    if (op.find_attribute(attribute.name) == attribute.name) continue;
    const auto known =
        mapped(split(op.attribute_names, ' '), [](auto n) { return std::string(n); });
    fail("{} has no attribute {}{}", op.name, quote(attribute.name),
         did_you_mean(attribute.name, known));
  }
}

}  // namespace

bool Node::is_any(std::initializer_list<std::string_view> types) const {
  return kernel == nullptr && contains(types, op->name);
}

void check_tensor(const TensorType& type, bool may_be_empty) {
  if (type.rank() > limits::kRank) {
    fail("a tensor has {} dimensions; the limit is {}", type.rank(), limits::kRank);
  }
  int64_t elements = 1;
  for (const int64_t size : type.shape) {
    if (size < 0) fail("the shape {} has a negative size", to_text(type.shape));
    if (size == 0 && !may_be_empty) fail("the shape {} has a size of zero", to_text(type.shape));
    if (__builtin_mul_overflow(elements, std::max<int64_t>(size, 1), &elements)) {
      fail("the number of elements in {} overflows 64 bits", to_text(type.shape));
    }
  }
  if (elements > limits::kTensorElements) {
    fail("the shape {} is past the limit of {} elements", to_text(type.shape),
         with_commas(limits::kTensorElements));
  }
}

void Graph::revise() {
  static std::atomic<uint64_t> revisions = 0;
  revision_ = ++revisions;
}

TensorId Graph::add_tensor(Tensor tensor) {
  revise();
  tensors_.push_back(std::move(tensor));
  return count_of(tensors_) - 1;
}

std::string Graph::unique_name(std::string name) {
  const auto [entry, is_new] = uses_of_name_.try_emplace(name, 1);
  if (is_new) return name;
  int64_t& uses = entry->second;
  for (;;) {
    std::string suffixed = fmt::format("{}_{}", name, ++uses);
    if (uses_of_name_.try_emplace(suffixed, 1).second) return suffixed;
  }
}

TensorId Graph::add_input(std::string name, TensorType type) {
  check_tensor(type, false);
  Tensor tensor;
  tensor.kind = Tensor::Kind::input;
  tensor.name = unique_name(std::move(name));
  tensor.type = std::move(type);
  inputs_.push_back(add_tensor(std::move(tensor)));
  return inputs_.back();
}

TensorId Graph::add_constant(TensorType type, std::vector<double> values, std::string name) {
  check_tensor(type, true);
  if (!values.empty() && count_of(values) != type.elements()) {
    fail("a constant of shape {} has {}", to_text(type.shape), counted(count_of(values), "value"));
  }
  Tensor tensor;
  tensor.kind = Tensor::Kind::constant;
  tensor.name = std::move(name);
  tensor.type = std::move(type);
  tensor.values = std::move(values);
  return add_tensor(std::move(tensor));
}

Signature Graph::signature(const Node& node) const {
  return {*node.op, mapped(node.inputs, [&](TensorId id) { return &tensors_[id].type; }),
          node.attributes};
}

std::vector<TensorType> Graph::infer(const Node& node) const {
  check_operands(node);
  std::vector<TensorType> types = node.kernel ? node.kernel->infer(signature(node), node.recorded)
                                              : node.op->infer(signature(node));
  if (count_of(types) > limits::kOperands) {
    fail("{} outputs are past the limit of {}", types.size(), limits::kOperands);
  }
  for (const TensorType& type : types) check_tensor(type, true);
  if (node.kernel) cost_of(node.kernel->description(), signature(node), types);
  return types;
}

KernelCost Graph::kernel_cost(const Node& node) const {
  return cost_of(node.kernel->description(), signature(node),
                 mapped(node.outputs, [&](TensorId id) { return tensors_[id].type; }));
}

void Graph::set_kernel(NodeId id, const KernelPointer& kernel) {
  Node node = nodes_[id];
  node.kernel = kernel;
  node.op = &kernel->op();
  const std::vector<TensorType> types = infer(node);
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (i < types.size() && types[i] == tensors_[node.outputs[i]].type) continue;
    fail("its output {} is {}, which the kernel's 'outputs' do not give; leave them out", i + 1,
         to_text(shape(node.outputs[i])));
  }
  changed_node(id) = std::move(node);
}

NodeId Graph::add_node(Node node, int64_t output_count) {
  if (count_of(nodes_) >= limits::kOperators) {
    fail("the graph is past the limit of {} operators", with_commas(limits::kOperators));
  }
  for (const TensorId input : node.inputs) check_tensor(tensors_[input].type, false);
  std::vector<TensorType> types = infer(node);
  if (output_count > count_of(types)) {
    fail("{} has {}, not {}", node.op->name, counted(count_of(types), "output"), output_count);
  }
  if (node.op->name == "MaxPool") types.resize(std::max<int64_t>(output_count, 1));
  for (const TensorType& type : types) check_tensor(type, false);

  const NodeId id = count_of(nodes_);
  node.name = unique_name(node.name.empty() ? std::string(node.op->name) : std::move(node.name));
  node.outputs.clear();
  for (TensorType& type : types) {
    Tensor tensor;
    tensor.type = std::move(type);
    tensor.producer = id;
    node.outputs.push_back(add_tensor(std::move(tensor)));
  }
  for (const TensorId input : node.inputs) {
    std::vector<NodeId>& consumers = tensors_[input].consumers;
    if (consumers.empty() || consumers.back() != id) consumers.push_back(id);
  }
  nodes_.push_back(std::move(node));
  revise();
  return id;
}

TensorId Graph::add(std::string name, std::string_view type, std::vector<TensorId> inputs,
                    Attributes attributes) {
  const NodeId id = add_node(
      {std::move(name), &operator_named(type), std::move(inputs), {}, std::move(attributes), {}});
  return nodes_[id].outputs[0];
}

void Graph::add_output(std::string name, TensorId tensor) {
  check_tensor(tensors_[tensor].type, false);
  changed_tensor(tensor).is_output = true;
  outputs_.push_back({std::move(name), tensor});
}

void Graph::set_outputs(const std::vector<GraphOutput>& outputs) {
  for (const GraphOutput& output : std::exchange(outputs_, {}))
    changed_tensor(output.tensor).is_output = false;
  for (const GraphOutput& output : outputs) add_output(output.name, output.tensor);
}

const Node* Graph::producer(TensorId id) const {
  return tensors_[id].producer == kNoNode ? nullptr : &nodes_[tensors_[id].producer];
}

const Node* Graph::sole_consumer(TensorId id) const {
  const Tensor& tensor = tensors_[id];
  return tensor.consumers.size() == 1 && !tensor.is_output ? &nodes_[tensor.consumers[0]] : nullptr;
}

std::optional<double> Graph::scalar(TensorId id) const {
  if (tensors_[id].values.size() != 1) return std::nullopt;
  return tensors_[id].values[0];
}

std::vector<TensorId> Graph::variable_inputs(const Node& node) const {
  std::vector<TensorId> result;
  for (const TensorId input : node.inputs) {
    if (!tensors_[input].is_constant()) append_once(result, input);
  }
  return result;
}

Graph Graph::keeping(const std::vector<GraphOutput>& outputs,
                     const std::vector<TensorId>& starts) const {
  std::vector<bool> needed(tensors_.size());
  for (const GraphOutput& output : outputs) needed[output.tensor] = true;
  std::vector<NodeId> nodes;
  for (auto node = nodes_.rbegin(); node != nodes_.rend(); ++node) {
    if (!any_of(node->outputs,
                [&](TensorId id) -> bool { return needed[id] && !contains(starts, id); }))
      continue;
    for (const TensorId input : node->inputs) needed[input] = true;
    nodes.push_back(id_of(*node));
  }
  std::reverse(nodes.begin(), nodes.end());
  return part(nodes, outputs);
}

Graph Graph::part(const std::vector<NodeId>& nodes, const std::vector<GraphOutput>& outputs) const {
  std::vector<TensorId> read =
      mapped(outputs, [](const GraphOutput& output) { return output.tensor; });
  for (const NodeId id : nodes) append(read, nodes_[id].inputs);
  std::sort(read.begin(), read.end());

  Graph kept;
  kept.stated_frames_ = stated_frames_;
  kept.nodes_.reserve(nodes.size());
  kept.tensors_.reserve(nodes.size() + read.size());
  std::unordered_map<TensorId, TensorId> renumbered(nodes.size() + read.size());
  const auto carry = [&](TensorId id) {
    const Tensor& old = tensors_[id];
    const auto [entry, is_new] = renumbered.try_emplace(id);
    if (!is_new) return entry->second;
    if (old.is_constant()) return entry->second = kept.add_constant(old.type, old.values, old.name);
    const Node* source = producer(id);
    entry->second = kept.add_input(source == nullptr ? old.name : source->name, old.type);
    if (old.is_state) kept.mark_state(entry->second);
    return entry->second;
  };
  for (const TensorId id : read) {
    if (tensors_[id].kind == Tensor::Kind::input) carry(id);
  }
  for (const NodeId id : nodes) {
    const Node& old = nodes_[id];
    Node copy = old;
    copy.inputs = mapped(old.inputs, carry);
    const Node& added = kept.node(kept.add_node(std::move(copy), count_of(old.outputs)));
    for (size_t i = 0; i < old.outputs.size(); ++i) renumbered[old.outputs[i]] = added.outputs[i];
  }
  for (const GraphOutput& output : outputs) {
    kept.add_output(output.name, carry(output.tensor));
    if (tensors_[output.tensor].is_state) kept.mark_state(carry(output.tensor));
  }
  return kept;
}

}  // namespace npusim
