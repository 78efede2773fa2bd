#include "graph/custom_kernel.hpp"

#include <cmath>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/limits.hpp"
#include "io/expression.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

/// The number in "in2" or "out0".
std::optional<int64_t> operand_number(std::string_view name, std::string_view prefix) {
  return starts_with(name, prefix) ? parse_integer(name.substr(prefix.size())) : std::nullopt;
}

std::string_view before_the_dot(std::string_view name) { return name.substr(0, name.find('.')); }

/// Works out the expressions of a description for one node.
class KernelTerms {
 public:
  KernelTerms(const Signature& node, const std::vector<TensorType>& outputs)
      : node_(node), outputs_(outputs) {}

  double count(const std::string& expression) const {
    constexpr double most = 1e15;
    const double value =
        evaluate_expression(expression, [&](const std::string& name) { return value_of(name); });
    if (std::isnan(value) || value < 0 || value > most)
      fail("the kernel's {} is {}, which is not from 0 to {:g}", quote(expression), value, most);
    return value;
  }

  int64_t size(const std::string& expression) const {
    const double value = count(expression);
    if (value < 1 || std::abs(value - std::round(value)) > 1e-6)
      fail(
          "the kernel's size {} is {}, which is no positive whole number; floor() and ceil() round",
          quote(expression), value);
    return saturate(std::round(value));
  }

  KernelWork work(const KernelDescription::Work& described) const {
    KernelWork work;
    for (const auto& [key, field] : kKernelWork) {
      const auto found = described.find(std::string(key));
      if (found != described.end()) work.*field = count(found->second);
    }
    return work;
  }

 private:
  const TensorType* operand(std::string_view name) const {
    const auto input = operand_number(name, "in");
    const auto output = operand_number(name, "out");
    if (input && *input >= 0 && *input < count_of(node_.inputs)) return node_.inputs[*input];
    if (output && *output >= 0 && *output < count_of(outputs_)) return &outputs_[*output];
    if (input)
      fail("the kernel names {}, but there {}", quote(name),
           node_.inputs.size() == 1 ? "is 1 input"
                                    : fmt::format("are {} inputs", node_.inputs.size()));
    if (output) fail("the kernel names {}, which is not known there", quote(name));
    return nullptr;
  }

  double value_of(const std::string& name) const {
    const std::string_view head = before_the_dot(name);
    const TensorType* tensor = operand(head);
    if (tensor == nullptr && !node_.attributes.has(head))
      fail(
          "the kernel names {}, which is neither an attribute of this node nor a size such as "
          "in0.2",
          quote(head));
    const std::vector<double> values =
        tensor != nullptr ? mapped(tensor->shape, [](int64_t size) { return real(size); })
                          : node_.attributes.numbers(head);
    if (head == name && tensor != nullptr) return real(tensor->elements());
    if (head == name) return node_.attributes.number(head, 0);
    const auto index = parse_integer(name.substr(head.size() + 1));
    if (!index || *index < -count_of(values) || *index >= count_of(values))
      fail("the kernel names {}, but {} is [{}]", quote(name), head, fmt::join(values, ","));
    return values[*index < 0 ? *index + count_of(values) : *index];
  }

  const Signature& node_;
  const std::vector<TensorType>& outputs_;
};

std::string attributes_used_by(const KernelDescription& kernel, const Operator* replaced) {
  std::vector<std::string> expressions = kernel.window;
  for (const auto& output : kernel.outputs)
    append(expressions, output.shape.value_or(std::vector<std::string>{}));
  for (const auto* work : {&kernel.per_output, &kernel.per_input}) {
    for (const auto& [key, expression] : *work) expressions.push_back(expression);
  }
  if (kernel.measured) append(expressions, {kernel.measured->cycles, kernel.measured->outputs});
  std::vector<std::string> names;
  if (replaced != nullptr && !replaced->attribute_names.empty())
    names.emplace_back(replaced->attribute_names);
  for (const std::string& expression : expressions) {
    if (expression.empty()) continue;
    for (const std::string& name : names_in_expression(expression)) {
      const std::string_view head = before_the_dot(name);
      if (!operand_number(head, "in") && !operand_number(head, "out"))
        append_once(names, std::string(head));
    }
  }
  return join(names, " ");
}

}  // namespace

CustomKernel::CustomKernel(KernelDescription description)
    : description_(std::move(description)),
      replaced_(description_.domain.empty() ? find_operator(description_.type) : nullptr),
      attribute_names_(attributes_used_by(description_, replaced_)),
      op_{description_.type, Family::custom, 1, limits::kOperands, nullptr, attribute_names_, {}} {
  if (replaced_ == nullptr) return;
  op_.name = description_.type = replaced_->name;
  if (!description_.outputs.empty()) return;
  op_.min_inputs = replaced_->min_inputs;
  op_.max_inputs = replaced_->max_inputs;
}

std::vector<TensorType> CustomKernel::infer(const Signature& node,
                                            const std::vector<TensorType>& recorded) const {
  std::vector<TensorType> types;
  if (needs_recorded_outputs()) {
    types = recorded;
    if (types.empty())
      fail("the file does not record its outputs' shapes; give the kernel 'outputs'");
  } else if (description_.outputs.empty()) {
    types = replaced_->infer({*replaced_, node.inputs, node.attributes});
  }
  for (const KernelDescription::Output& output : description_.outputs) {
    if (output.like_input >= count_of(node.inputs))
      fail("the kernel's output is like in{}, but the node has {}", output.like_input,
           counted(count_of(node.inputs), "input"));
    TensorType type = *node.inputs[output.like_input];
    type.data = output.type.value_or(type.data);
    if (output.shape) {
      type.shape = mapped(*output.shape, [&](const std::string& size) {
        return KernelTerms(node, types).size(size);
      });
    }
    types.push_back(std::move(type));
  }
  return types;
}

KernelCost cost_of(const KernelDescription& kernel, const Signature& node,
                   const std::vector<TensorType>& outputs) {
  const KernelTerms terms(node, outputs);
  KernelCost cost;
  cost.per_output = terms.work(kernel.per_output);
  cost.per_input = terms.work(kernel.per_input);
  for (const TensorType& output : outputs)
    cost.outputs = checked_add(cost.outputs, output.elements());
  if (!kernel.window.empty()) {
    cost.window_rows = terms.size(kernel.window[0]);
    cost.window_cols = terms.size(kernel.window[1]);
    constexpr int64_t widest = 1024;
    if (std::max(cost.window_rows, cost.window_cols) > widest)
      fail("the kernel's window is past the limit of {} a side", widest);
  }
  cost.scratch = kernel.scratch;
  if (const auto& measured = kernel.measured) {
    const int64_t produced =
        measured->outputs.empty() ? cost.outputs : terms.size(measured->outputs);
    // The busiest PE decides, as all run one instruction stream.
    cost.per_output.alu =
        terms.count(measured->cycles) / real(ceil_div(produced, measured->rows * measured->cols));
    cost.is_measured = true;
  }
  for (const auto& [key, field] : kKernelWork) {
    constexpr double most = 1e15;
    cost.total.*field = cost.per_output.*field * real(cost.outputs) +
                        cost.per_input.*field * real(node.inputs[0]->elements());
    if (cost.total.*field > most)
      fail("the kernel's '{}' come to {:g}, which is past the limit of {:g}", key,
           cost.total.*field, most);
  }
  return cost;
}

}  // namespace npusim
