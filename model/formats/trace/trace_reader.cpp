#include <unordered_map>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/limits.hpp"
#include "formats/trace/statement.hpp"
#include "formats/trace/trace.hpp"
#include "graph/dependency_order.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

using Kind = TraceStatement::Kind;

/// Turns statements into a graph.
class TraceResolver {
 public:
  TraceResolver(std::vector<TraceStatement> statements, const std::string& file,
                const ReadOptions& options)
      : statements_(std::move(statements)),
        file_(file),
        options_(options),
        results_(statements_.size()) {}

  Draft resolve() && {
    index_names();
    const auto needs = find_needs();
    const auto describe = [&](size_t index) {
      return fmt::format("{} (line {})", quote(statements_[index].name), statements_[index].line);
    };
    const auto order = at_place(file_, [&] { return dependency_order(needs, describe); });
    check_all_used(needs);
    for (const size_t index : order) {
      try {
        results_[index] = add(statements_[index]);
      } catch (const InputError& error) {
        throw InputError(error.diagnostic().at(place(statements_[index])));
      }
    }
    return std::move(draft_);
  }

 private:
  std::string place(const TraceStatement& statement) const {
    return line_of(file_, statement.line);
  }

  void index_names() {
    std::vector<std::string> inputs;
    for (size_t index = 0; index < statements_.size(); ++index) {
      const TraceStatement& statement = statements_[index];
      if (!contains(std::vector{Kind::input, Kind::constant, Kind::node}, statement.kind)) continue;
      const auto [first, is_new] = by_name_.try_emplace(statement.name, index);
      if (!is_new) {
        fail_at(place(statement), "{} is already defined on line {}", quote(statement.name),
                statements_[first->second].line);
      }
      if (statement.kind == Kind::input) inputs.push_back(statement.name);
    }
    at_place(file_, [&] { check_overrides(options_, inputs, {}); });
  }

  std::vector<std::vector<size_t>> find_needs() const {
    return mapped(statements_, [&](const TraceStatement& statement) {
      std::vector<size_t> needs;
      for (const TraceOperand& operand : statement.operands) {
        if (operand.literal) continue;
        const auto found = by_name_.find(operand.name);
        if (found == by_name_.end()) fail_undefined(statement, operand.name);
        needs.push_back(found->second);
      }
      return needs;
    });
  }

  [[noreturn]] void fail_undefined(const TraceStatement& statement, const std::string& name) const {
    std::vector<std::string> names;
    for (const TraceStatement& other : statements_) {
      if (&other != &statement && by_name_.count(other.name) > 0) names.push_back(other.name);
    }
    fail_at(place(statement), "{} is not defined{}", quote(name), did_you_mean(name, names));
  }

  /// An unread result means a lost line, and leaving it out would drop work in silence.
  void check_all_used(const std::vector<std::vector<size_t>>& needs) const {
    if (!any_of(statements_, [](const TraceStatement& s) { return s.kind == Kind::output; })) {
      fail_at(line_of(file_, statements_.empty() ? 1 : statements_.back().line),
              "the trace ends without an 'output' line; is the file truncated?");
    }
    std::vector<bool> used(statements_.size());
    for (const auto& list : needs) {
      for (const size_t index : list) used[index] = true;
    }
    for (size_t index = 0; index < statements_.size(); ++index) {
      if (used[index] || statements_[index].kind != Kind::node) continue;
      fail_at(place(statements_[index]),
              "nothing reads {}; add an 'output' line for it, or remove it",
              quote(statements_[index].name));
    }
  }

  TensorId tensor_of(const TraceOperand& operand) {
    if (operand.literal) return draft_.graph().add_constant(*operand.literal, operand.values);
    const std::vector<TensorId>& results = results_[by_name_.at(operand.name)];
    if (draft_.is_unresolved(results[0])) return results[0];
    if (operand.output < 0 || operand.output >= count_of(results)) {
      fail("{} has {}, numbered from 0", quote(operand.name), counted(count_of(results), "output"));
    }
    return results[operand.output];
  }

  std::vector<TensorId> add(const TraceStatement& statement) {
    Graph& graph = draft_.graph();
    switch (statement.kind) {
      case Kind::name:
        draft_.workload.name = statement.name;
        return {};
      case Kind::batch:
        if (statement.batch < 1 || statement.batch > limits::kBatch) {
          fail("the batch must be from 1 to {}", with_commas(limits::kBatch));
        }
        draft_.workload.copies = statement.batch;
        return {};
      case Kind::independent:
        draft_.workload.independent = true;
        return {};
      case Kind::input:
        return {graph.add_input(statement.name, input_type(statement))};
      case Kind::constant:
        return {tensor_of(statement.operands[0])};
      case Kind::output:
        graph.add_output(statement.name, tensor_of(statement.operands[0]));
        return {};
      case Kind::node:
        break;
    }
    return add_node(statement);
  }

  TensorType input_type(const TraceStatement& statement) const {
    TensorType type = *statement.operands[0].literal;
    const auto replaced = options_.input_shapes.find(statement.name);
    if (replaced != options_.input_shapes.end()) type.shape = replaced->second;
    return type;
  }

  std::vector<TensorId> add_node(const TraceStatement& statement) {
    Graph& graph = draft_.graph();
    Node node = statement.node;
    node.inputs =
        mapped(statement.operands, [&](const auto& operand) { return tensor_of(operand); });
    const std::vector<TensorId> inputs = node.inputs;
    if (any_of(inputs, [&](TensorId id) { return draft_.is_unresolved(id); })) {
      return draft_.add_unresolved(node.name, inputs, 1, "");
    }
    const bool reshaped = !options_.input_shapes.empty();
    std::vector<TensorId> outputs;
    try {
      outputs =
          graph.node(graph.add_node(std::move(node), count_of(statement.stated_shapes))).outputs;
    } catch (const InputError& error) {
      const std::string problem = fmt::format("{}: {}", quote(statement.name), error.what());
      if (!reshaped) fail("{}", problem);
      return draft_.add_unresolved(statement.name, inputs, 1,
                                   fmt::format("line {}: {}", statement.line, problem));
    }
    for (size_t i = 0; i < statement.stated_shapes.size() && !reshaped; ++i) {
      if (statement.stated_shapes[i] == graph.shape(outputs[i])) continue;
      fail("{} gives {}, but the line states {}", quote(statement.name),
           to_text(graph.shape(outputs[i])), to_text(statement.stated_shapes[i]));
    }
    return outputs;
  }

  std::vector<TraceStatement> statements_;
  const std::string& file_;
  const ReadOptions& options_;
  std::unordered_map<std::string_view, size_t> by_name_;
  std::vector<std::vector<TensorId>> results_;
  Draft draft_;
};

}  // namespace

Draft read_trace(std::string_view text, const std::string& file, const ReadOptions& options) {
  return TraceResolver(parse_statements(text, file), file, options).resolve();
}

}  // namespace npusim
