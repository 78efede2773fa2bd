#include <fmt/format.h>

#include <map>
#include <unordered_set>

#include "core/containers.hpp"
#include "formats/trace/line_scanner.hpp"
#include "formats/trace/statement.hpp"
#include "formats/trace/trace.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

std::string number_text(double value) {
  constexpr double largest_integer = 9223372036854775808.0;
  if (value == std::floor(value) && std::abs(value) <= largest_integer) {
    return std::to_string(saturate(value));
  }
  const auto single = static_cast<float>(value);
  return single == value ? fmt::format("{}", single) : fmt::format("{}", value);
}

std::string numbers_text(const std::vector<double>& values) {
  return values.size() == 1 ? number_text(values[0]) : join(mapped(values, number_text), ",");
}

std::string shape_text(const Shape& shape) {
  std::string text = "[";
  for (const int64_t size : shape) {
    if (text.size() > 1) text += ',';
    text += fmt::format_int(size).c_str();
  }
  return text += ']';
}

std::string type_text(const Tensor& tensor) {
  std::string text = std::string(name_of(tensor.type.data)) + shape_text(tensor.type.shape);
  return tensor.values.empty() ? text : text + '{' + numbers_text(tensor.values) + '}';
}

std::string attribute_text(const Attribute& attribute) {
  if (!attribute.word.empty()) return trace_word(attribute.word);
  const std::string numbers = numbers_text(attribute.numbers);
  return attribute.numbers.size() == 1 ? numbers : '[' + numbers + ']';
}

class GraphWriter {
 public:
  explicit GraphWriter(const Graph& graph) : graph_(graph), names_(graph.tensors().size()) {}

  std::string write() && {
    std::vector<const CustomKernel*> kernels;
    for (const Node& node : graph_.nodes()) {
      if (node.kernel) append_once(kernels, node.kernel.get());
    }
    for (const CustomKernel* kernel : kernels) {
      text_ += fmt::format("kernel {} {}\n", trace_word(kernel->description().name()),
                           to_line(kernel->description()));
    }
    for (const TensorId input : graph_.inputs())
      declare(graph_.tensor(input).is_state ? "state" : "input", input, graph_.tensor(input).name);
    write_blocks();
    for (const GraphOutput& output : graph_.outputs()) {
      const std::string name = trace_word(output.name);
      const std::string source = operand(output.tensor);
      text_ += fmt::format("{} {}\n", graph_.tensor(output.tensor).is_state ? "keep" : "output",
                           name == source ? name : fmt::format("{} = {}", name, source));
    }
    return std::move(text_);
  }

 private:
  /// Appending is quicker than formatting, which matters as every run writes its graph to hash it.
  template <typename... Texts>
  void add(const Texts&... texts) {
    (text_.append(texts), ...);
  }

  /// A block gets a `repeat 1` where nothing else sets it off from the one before.
  void write_blocks() {
    std::map<int64_t, std::vector<const Node*>> blocks;
    for (const Node& node : graph_.nodes()) blocks[node.block.number].push_back(&node);
    std::vector<Repetition> open;
    const auto close_to = [&](size_t depth) {
      for (; open.size() > depth; open.pop_back()) text_ += "end\n\n";
    };
    for (const auto& [number, nodes] : blocks) {
      std::vector<Repetition> nest;
      for (const Repetition& around : nodes[0]->block.nest) {
        if (around.times > 1) nest.push_back(around);
      }
      size_t shared = 0;
      while (shared < std::min(open.size(), nest.size()) && open[shared].id == nest[shared].id)
        ++shared;
      if (number != blocks.begin()->first && shared == open.size() && shared == nest.size())
        nest.push_back({-1});
      close_to(shared);
      while (open.size() < nest.size()) {
        open.push_back(nest[open.size()]);
        text_ +=
            fmt::format("\n{} {}\n", open.back().is_a_loop ? "loop" : "repeat", open.back().times);
      }
      for (const Node* node : nodes) write_node(*node);
    }
    close_to(0);
  }

  void declare(std::string_view keyword, TensorId id, const std::string& name) {
    names_[id] = trace_word(name);
    text_ += fmt::format("{} {} {}\n", keyword, names_[id], type_text(graph_.tensor(id)));
  }

  /// Weights that several nodes share get a line of their own; other constants stand in place.
  std::string operand(TensorId id) {
    const Tensor& tensor = graph_.tensor(id);
    if (!names_[id].empty()) return names_[id];
    if (tensor.has_values() || tensor.consumers.size() < 2) return type_text(tensor);
    if (taken_.empty()) {
      for (const Node& node : graph_.nodes()) taken_.insert(node.name);
      for (const TensorId input : graph_.inputs()) taken_.insert(graph_.tensor(input).name);
    }
    std::string name;
    do {
      name = fmt::format("shared{}", ++shared_constants_);
    } while (taken_.count(name) > 0);
    declare("const", id, name);
    return names_[id];
  }

  void write_node(const Node& node) {
    const auto operands = mapped(node.inputs, [&](TensorId id) { return operand(id); });
    const std::string name = trace_word(node.name);
    add(name, " = ", node.kernel ? trace_word(node.kernel->description().name()) : node.op->name,
        "(", join(operands, ", "), ")");
    for (const Attribute& attribute : node.attributes)
      add(" ", attribute.name, "=", attribute_text(attribute));
    if (node.precision) text_ += fmt::format(" precision={}", name_of(*node.precision));
    for (const auto& [key, field] : kBitAttributes) {
      if (node.bits.*field > 0) text_ += fmt::format(" {}={}", key, node.bits.*field);
    }
    if (node.group_size) text_ += fmt::format(" group_size={}", *node.group_size);
    if (node.stored_bits > 0) text_ += fmt::format(" stored_bits={}", node.stored_bits);
    text_ += to_attributes(node.coding);
    if (node.turn > 0) text_ += fmt::format(" turn={}", node.turn);
    text_ += " ->";
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      names_[node.outputs[i]] = node.outputs.size() == 1 ? name : fmt::format("{}@{}", name, i);
      const TensorType& type = graph_.tensor(node.outputs[i]).type;
      add(" ", node.recorded.empty() ? "" : name_of(type.data), shape_text(type.shape));
    }
    text_ += '\n';
  }

  const Graph& graph_;
  std::vector<std::string> names_;
  std::unordered_set<std::string_view> taken_;
  int64_t shared_constants_ = 0;
  std::string text_;
};

}  // namespace

std::string write_graph(const Graph& graph) { return GraphWriter(graph).write(); }

std::string write_trace(const Workload& workload, const std::vector<std::string>& comments) {
  std::string text = fmt::format("{} {}\n", kTraceMagic, kTraceVersion);
  for (const std::string& comment : comments) text += "# " + printable(comment) + '\n';
  if (!workload.name.empty()) text += "name " + trace_word(workload.name) + '\n';
  if (workload.copies > 1) text += fmt::format("batch {}\n", workload.copies);
  if (const auto frames = workload.graph.stated_frames())
    text += fmt::format("frames {}\n", *frames);
  if (workload.independent) text += "independent\n";
  return text + '\n' + write_graph(workload.graph);
}

}  // namespace npusim
