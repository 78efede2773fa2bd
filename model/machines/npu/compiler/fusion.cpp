#include "machines/npu/compiler/fusion.hpp"

#include "core/containers.hpp"
#include "graph/counts.hpp"
#include "patterns/patterns.hpp"

namespace npusim::npu {
namespace {

constexpr int64_t kBiasBytes = 2;
constexpr int64_t kBiasAndScaleBytes = 4;

bool is_an_activation(const Pattern* pattern) {
  return pattern != nullptr &&
         (pattern->kind == Pattern::Kind::silu || pattern->kind == Pattern::Kind::gelu);
}

/// The operator that a norm is, where it is written as one.
std::string_view operator_for(const Pattern& norm) {
  if (norm.kind == Pattern::Kind::group_norm) return "GroupNormalization";
  return norm.kind == Pattern::Kind::rms_norm ? "RMSNormalization" : "LayerNormalization";
}

class Grouper {
 public:
  Grouper(const Graph& graph, const Layouts& layouts, const Parameters& chip)
      : graph_(graph),
        layouts_(layouts),
        chip_(chip),
        patterns_(graph),
        is_taken_(graph.nodes().size()) {}

  Grouping run() {
    for (const Node& node : graph_.nodes()) {
      const NodeId id = graph_.id_of(node);
      if (is_taken_[id]) continue;
      if (layouts_.is_a_view(node)) {
        is_taken_[id] = true;
        grouping_.views.push_back(id);
      } else if (const Pattern* whole = function_around(id); whole == nullptr) {
        add_group({id}, support_of(node));
      } else if (id == whole->nodes.back()) {
        add_group(whole->nodes, support_of(*whole));
      }
    }
    return std::move(grouping_);
  }

 private:
  Support support_of(const Node& node) const { return support_for(graph_, node, layouts_, chip_); }

  /// The activation or the norm that a node is a step of. An attention's steps run one by one.
  const Pattern* function_around(NodeId id) const {
    const Pattern* pattern = patterns_.containing(id);
    const bool is_one = pattern != nullptr && pattern->nodes.size() > 1 &&
                        (is_an_activation(pattern) || pattern->is_norm());
    return is_one && !any_of(pattern->nodes,
                             [&](NodeId one) { return layouts_.is_a_view(graph_.node(one)); })
               ? pattern
               : nullptr;
  }

  Support support_of(const Pattern& function) const {
    for (const NodeId id : function.nodes) {
      if (!contains(chip_.operators, graph_.node(id).op->name) || is_an_activation(&function)) {
        if (Support own = support_of(graph_.node(id)); own.engine == Engine::fallback) return own;
      }
    }
    if (function.is_norm() && !contains(chip_.operators, operator_for(function)))
      return {Engine::fallback,
              fmt::format("{} is not among npu.operators", operator_for(function))};
    if (!chip_.has_tables) return {Engine::fallback, "it needs npu.tables"};
    return {Engine::output_stage, "", {}, {}, function.is_norm() ? 3 : 1};
  }

  void add_group(std::vector<NodeId> nodes, Support support) {
    Group& group = grouping_.groups.emplace_back(Group{std::move(support), std::move(nodes)});
    for (const NodeId id : group.nodes) is_taken_[id] = true;
    const Node& first = graph_.node(group.nodes[0]);
    has_table_ = false;
    if (group.support.engine == Engine::array) {
      const bool has_bias = first.inputs.size() > 2 && graph_.tensor(first.inputs[2]).is_constant();
      group.bytes_a_channel = has_bias ? kBiasBytes : 0;
      if (first.inputs.size() > 2 && !has_bias) group.residual = first.inputs[2];
    } else if (group.support.engine != Engine::output_stage) {
      return;
    } else if (group.nodes.size() > 1) {
      has_table_ = true;
    } else if (first.is(Family::elementwise) || first.is("BatchNormalization")) {
      join(group, first, widest_input(first));
    }
    while (extend(group)) {
    }
  }

  TensorId widest_input(const Node& node) const {
    return *std::max_element(node.inputs.begin(), node.inputs.end(), [&](TensorId a, TensorId b) {
      return std::pair(!graph_.tensor(a).is_constant(), graph_.elements(a)) <
             std::pair(!graph_.tensor(b).is_constant(), graph_.elements(b));
    });
  }

  /// Whether a tensor exists before the present group runs.
  bool is_ready(TensorId tensor) const {
    const NodeId producer = graph_.tensor(tensor).producer;
    return producer == kNoNode ||
           (is_taken_[producer] && !contains(grouping_.groups.back().nodes, producer));
  }

  /// Gives the output stage an elementwise node that works on `stream`, unless its units are used
  /// up.
  bool join(Group& group, const Node& node, TensorId stream) {
    if (needs_a_table(graph_, node)) return !std::exchange(has_table_, true);
    for (const TensorId input : node.inputs) {
      if (input == stream || (graph_.elements(input) == 1 && graph_.tensor(input).is_constant()))
        continue;
      if (graph_.tensor(input).is_constant() &&
          graph_.elements(input) <= layouts_.channels(stream)) {
        group.bytes_a_channel =
            std::max(group.bytes_a_channel,
                     node.is_any({"Add", "Sum", "Sub"}) ? kBiasBytes : kBiasAndScaleBytes);
      } else if (group.residual || !is_ready(input)) {
        return false;
      } else {
        group.residual = input;
      }
    }
    return true;
  }

  bool extend(Group& group) {
    const Node& last = graph_.node(group.nodes.back());
    const TensorId stream = last.outputs[0];
    const Tensor& tensor = graph_.tensor(stream);
    if (last.outputs.size() > 1 || tensor.is_output || tensor.consumers.empty()) return false;
    if (const Pattern* function = function_around(tensor.consumers[0])) {
      const auto is_in_it = [&](NodeId id) { return contains(function->nodes, id); };
      return is_an_activation(function) && function->inputs[0] == stream &&
             all_of(tensor.consumers, is_in_it) &&
             support_of(*function).engine == Engine::output_stage &&
             !std::exchange(has_table_, true) && take(group, function->nodes);
    }
    const Node* next = graph_.sole_consumer(stream);
    if (next == nullptr || multiplies(*next)) return false;
    const Engine engine = support_of(*next).engine;
    if (engine == Engine::pooling && chip_.fuses_pooling && group.support.pieces.size() == 1) {
      group.is_pooled = take(group, {graph_.id_of(*next)});
      return false;
    }
    Group grown{{}, {}, group.residual, group.bytes_a_channel};
    if ((!next->is(Family::elementwise) && !next->is("BatchNormalization")) ||
        engine != Engine::output_stage ||
        graph_.elements(next->outputs[0]) != graph_.elements(stream) || !join(grown, *next, stream))
      return false;
    group.residual = grown.residual;
    group.bytes_a_channel = grown.bytes_a_channel;
    return take(group, {graph_.id_of(*next)});
  }

  bool take(Group& group, const std::vector<NodeId>& nodes) {
    for (const NodeId id : nodes) is_taken_[id] = true;
    append(group.nodes, nodes);
    return true;
  }

  const Graph& graph_;
  const Layouts& layouts_;
  const Parameters& chip_;
  Patterns patterns_;
  std::vector<bool> is_taken_;
  bool has_table_ = false;  ///< The present group has used it.
  Grouping grouping_;
};

}  // namespace

Grouping group_operators(const Graph& graph, const Layouts& layouts, const Parameters& chip) {
  return Grouper(graph, layouts, chip).run();
}

}  // namespace npusim::npu
