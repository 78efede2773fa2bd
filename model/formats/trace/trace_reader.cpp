#include <array>
#include <set>
#include <unordered_map>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/limits.hpp"
#include "formats/trace/line_scanner.hpp"
#include "formats/trace/statement.hpp"
#include "formats/trace/trace.hpp"
#include "graph/dependency_order.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

using Kind = TraceStatement::Kind;

const Operator& known_operator(const std::string& type) {
  try {
    return operator_named(type);
  } catch (const InputError& error) {
    if (has_part(error.what(), "did you mean")) throw;
    fail("{}; to describe it, add a line such as: kernel {} {}", error.what(), trace_word(type),
         kSampleKernel);
  }
}

/// A custom operator may have attributes that its kernel does not use.
Attributes as_spelled_by_the_operator(const Node& node) {
  Attributes spelled;
  for (Attribute attribute : node.attributes) {
    const std::string_view spelling = node.op->find_attribute(attribute.name);
    if (spelling.empty() && node.kernel && node.kernel->replaced() == nullptr) continue;
    if (!spelling.empty()) attribute.name = spelling;
    if (spelled.has(attribute.name)) fail("attribute {} is given twice", quote(attribute.name));
    spelled.set(std::move(attribute));
  }
  return spelled;
}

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
    find_operators();
    const auto needs = find_needs();
    const auto describe = [&](size_t index) {
      return fmt::format("{} (line {})", quote(statements_[index].name), statements_[index].line);
    };
    const auto order = at_place(file_, [&] { return dependency_order(needs, describe); });
    check_all_used(needs);
    check_order_of_blocks(needs);
    for (const size_t index : order) {
      try {
        results_[index] = add(statements_[index]);
      } catch (const InputError& error) {
        throw InputError(error.diagnostic().at(place(statements_[index])));
      }
    }
    check_repetitions(needs);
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
      if (!contains(std::array{Kind::input, Kind::constant, Kind::node}, statement.kind)) continue;
      const auto [first, is_new] = by_name_.try_emplace(statement.name, index);
      if (!is_new) {
        fail_at(place(statement), "{} is already defined on line {}", quote(statement.name),
                statements_[first->second].line);
      }
      if (statement.kind != Kind::input) continue;
      inputs.push_back(statement.name);
      resizes_an_input_ =
          resizes_an_input_ || !(input_type(statement) == *statement.operands[0].literal);
    }
    at_place(file_, [&] {
      if (!options_.values.empty())
        fail("--value: a trace has no branch or length that depends on a value");
      check_overrides(options_, inputs, {});
    });
  }

  /// A kernel file overrides the trace's own kernel lines.
  void find_operators() {
    KernelLibrary own;
    for (const TraceStatement& statement : statements_) {
      if (statement.kind != Kind::kernel) continue;
      const size_t known = own.by_name().size();
      own.add(statement.node.kernel);
      if (own.by_name().size() == known)
        fail_at(place(statement), "the kernel {} is described twice", quote(statement.name));
    }
    for (TraceStatement& statement : statements_) {
      if (statement.kind != Kind::node) continue;
      Node& node = statement.node;
      node.kernel = options_.kernels.find(statement.type);
      if (!node.kernel) node.kernel = own.find(statement.type);
      try {
        node.op = node.kernel ? &node.kernel->op() : &known_operator(statement.type);
        node.attributes = as_spelled_by_the_operator(node);
      } catch (const InputError& error) {
        throw InputError(error.diagnostic().at(place(statement)));
      }
    }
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

  void check_order_of_blocks(const std::vector<std::vector<size_t>>& needs) const {
    for (size_t index = 0; index < statements_.size(); ++index) {
      const TraceStatement& reader = statements_[index];
      if (reader.kind == Kind::independent && statements_.back().node.block.number > 0)
        fail_at(place(reader), "a list of independent kernels cannot have a 'repeat' or a 'loop'");
      if (reader.kind != Kind::node) continue;
      for (const size_t needed : needs[index]) {
        const TraceStatement& source = statements_[needed];
        if (source.kind == Kind::node && source.node.block.number > reader.node.block.number)
          fail_at(place(reader), "{} is made on line {}, in a later block", quote(source.name),
                  source.line);
      }
    }
  }

  /// Refuses a repeated block with a result whose shape matches nothing that the block reads. Each
  /// repetition's result must be able to feed the next.
  void check_repetitions(const std::vector<std::vector<size_t>>& needs) const {
    // The repetitions around one statement that are not around the other.
    const auto only_around = [&](size_t inner, size_t outer) {
      std::vector<int64_t> ids;
      if (statements_[inner].kind != Kind::node) return ids;
      for (const Repetition& around : statements_[inner].node.block.nest) {
        const auto is_it = [&](const Repetition& other) { return other.id == around.id; };
        if (around.times > 1 && (statements_[outer].kind != Kind::node ||
                                 !any_of(statements_[outer].node.block.nest, is_it)))
          ids.push_back(around.id);
      }
      return ids;
    };
    std::set<std::pair<int64_t, Shape>> read;
    std::vector<std::pair<int64_t, size_t>> results;
    for (size_t reader = 0; reader < statements_.size(); ++reader) {
      for (const size_t source : needs[reader]) {
        if (statements_[reader].is_state) continue;
        if (draft_.is_unresolved(results_[source][0])) return;
        for (const int64_t entered : only_around(reader, source)) {
          for (const TensorId id : results_[source])
            read.emplace(entered, draft_.graph().shape(id));
        }
        for (const int64_t left : only_around(source, reader)) results.emplace_back(left, source);
      }
    }
    for (const auto& [repetition, index] : results) {
      const TraceStatement& statement = statements_[index];
      const Shape& shape = draft_.graph().shape(results_[index][0]);
      if (read.count({repetition, shape}) == 0)
        fail_at(place(statement),
                "{} is {}, and its block reads nothing of that shape, so the block cannot repeat{}",
                quote(statement.name), to_text(shape),
                draft_.graph().tensor(results_[index][0]).is_output
                    ? "; for state, write 'keep' in place of 'output'"
                    : "");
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
      case Kind::frames:
        graph.state_frames(statement.batch);
        return {};
      case Kind::independent:
        draft_.workload.independent = true;
        return {};
      case Kind::kernel:
      case Kind::repeat:
      case Kind::end:
        return {};
      case Kind::input:
        if (options_.is_weights(statement.name))
          return {graph.add_constant(input_type(statement), {}, statement.name)};
        graph.add_input(statement.name, input_type(statement));
        if (statement.is_state) graph.mark_state(graph.inputs().back());
        return {graph.inputs().back()};
      case Kind::constant:
        return {tensor_of(statement.operands[0])};
      case Kind::output:
        graph.add_output(statement.name, tensor_of(statement.operands[0]));
        if (statement.is_state) graph.mark_state(graph.outputs().back().tensor);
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

  std::vector<TensorType> recorded_outputs(const TraceStatement& statement,
                                           const std::vector<TensorId>& inputs) const {
    if (resizes_an_input_) fail("{}", kRecordIsStale);
    return mapped(sequence<size_t>(0, statement.stated_shapes.size()), [&](size_t i) {
      return TensorType{
          statement.stated_types[i].value_or(draft_.graph().tensor(inputs[0]).type.data),
          statement.stated_shapes[i]};
    });
  }

  std::vector<TensorId> add_node(const TraceStatement& statement) {
    Graph& graph = draft_.graph();
    Node node = statement.node;
    node.inputs =
        mapped(statement.operands, [&](const auto& operand) { return tensor_of(operand); });
    const std::vector<TensorId> inputs = node.inputs;
    if (any_of(inputs, [&](TensorId id) { return draft_.is_unresolved(id); })) {
      return draft_.add_unresolved(node.name, inputs, 1, {"", std::string(node.op->name)});
    }
    const bool reshaped = !options_.input_shapes.empty() || options_.max_selected;
    if (node.is(Family::selection) && options_.max_selected)
      node.attributes.set({"bound", *options_.max_selected});
    std::vector<TensorId> outputs;
    try {
      if (node.kernel && node.kernel->needs_recorded_outputs())
        node.recorded = recorded_outputs(statement, inputs);
      outputs =
          graph.node(graph.add_node(std::move(node), count_of(statement.stated_shapes))).outputs;
    } catch (const InputError& error) {
      const std::string problem = fmt::format("{}: {}", quote(statement.name), error.what());
      if (!reshaped) fail("{}", problem);
      return draft_.add_unresolved(statement.name, inputs, 1,
                                   {fmt::format("line {}: {}", statement.line, problem),
                                    std::string(statement.node.op->name)});
    }
    const Node& added = *graph.producer(outputs[0]);
    if (!(added.coding == WeightCoding()) && !weights_of(graph, added))
      fail("{} has no weights, so it takes no {}", quote(statement.name),
           quote(trim(to_attributes(added.coding))));
    if (added.is("Gather") && (!added.coding.sparsity.is_dense() || added.coding.compression < 1))
      fail("{} looks up single rows, so its table can be neither sparse nor compressed",
           quote(statement.name));
    for (size_t i = 0; i < statement.stated_shapes.size() && !reshaped; ++i) {
      const DataType data = graph.tensor(outputs[i]).type.data;
      if (statement.stated_types[i].value_or(data) != data)
        fail("{} gives {}, but the line states {}", quote(statement.name), name_of(data),
             name_of(statement.stated_types[i].value_or(data)));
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
  bool resizes_an_input_ = false;
  Draft draft_;
};

}  // namespace

Draft read_trace(std::string_view text, const std::string& file, const ReadOptions& options) {
  return TraceResolver(parse_statements(text, file), file, options).resolve();
}

}  // namespace npusim
