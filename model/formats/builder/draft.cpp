#include "formats/builder/draft.hpp"

#include <set>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/limits.hpp"
#include "formats/builder/unresolved.hpp"
#include "graph/counts.hpp"
#include "graph/storage.hpp"
#include "io/text.hpp"
#include "patterns/caches.hpp"
#include "patterns/detector_heads.hpp"
#include "patterns/masks.hpp"

namespace npusim {
namespace {

std::string known_names(std::string_view given, const std::vector<std::string>& names) {
  constexpr size_t most_listed = 8;
  if (names.empty()) return "; the workload has none";
  if (names.size() > most_listed) return did_you_mean(given, names);
  return "; the workload has " + join(mapped(names, quote), ", ");
}

/// A scale or a bias has one long axis at most.
bool looks_like_weights(const Tensor& tensor) {
  return tensor.is_constant() && std::count_if(tensor.type.shape.begin(), tensor.type.shape.end(),
                                               [](int64_t size) { return size > 1; }) > 1;
}

/// Whether an operator is known and has no MACs, so that its constants do not count as weights.
bool only_moves_or_scales(std::string_view type) {
  const Operator* op = find_operator(type);
  return op != nullptr && !multiplies(*op);
}

/// Whether a node has a user's kernel without MACs, in place of an operator that seems to have
/// some.
bool drops_macs(const Graph& graph, const Node& node) {
  if (!node.kernel || macs_of(graph, node) > 0) return false;
  if (const Operator* replaced = node.kernel->replaced()) return multiplies(*replaced);
  return any_of(node.inputs, [&](TensorId id) { return looks_like_weights(graph.tensor(id)); });
}

/// Whether a chip that has a host must leave it this node, and so all that follows.
bool needs_a_host(const Node& node) {
  if (!is_unresolved(node)) return node.is(Family::selection) || node.turn > 0;
  return node.attributes.has("type") &&
         contains(split("NonMaxSuppression NonZero Unique Compress Loop Scan", ' '),
                  node.attributes.word("type"));
}

/// Whether a copy of what the outputs need would be the same graph, as it is for most traces: all
/// is used, and tensors are numbered with the inputs first and the rest by their first use.
bool is_tidy(const Graph& graph) {
  const auto is_used = [&](TensorId id) {
    return graph.tensor(id).is_output || !graph.tensor(id).consumers.empty();
  };
  TensorId next = 0;
  for (const TensorId input : graph.inputs()) {
    if (input != next++ || !is_used(input)) return false;
  }
  for (const Node& node : graph.nodes()) {
    for (const TensorId input : node.inputs) {
      if (input >= next && input != next++) return false;
    }
    if (node.outputs[0] != next || !any_of(node.outputs, is_used)) return false;
    next += count_of(node.outputs);
  }
  return next == count_of(graph.tensors());
}

}  // namespace

std::vector<TensorId> Draft::add_unresolved(const std::string& name,
                                            const std::vector<TensorId>& inputs,
                                            int64_t output_count, const Problem& problem) {
  Node node{name, &unresolved_operator(), {}, {}, {{"outputs", output_count}}, {}};
  double weights = 0;
  for (const TensorId input : inputs) {
    if (input < 0) continue;
    const Tensor& tensor = graph().tensor(input);
    if (!tensor.is_constant()) node.inputs.push_back(input);
    if (looks_like_weights(tensor) && !only_moves_or_scales(problem.type))
      weights += real(tensor.type.elements());
  }
  node.attributes.set({"weights", std::vector{weights}});
  node.attributes.set({"recorded", problem.outputs_are_recorded ? 1 : 0});
  for (const auto& [key, word] :
       {std::pair("problem", &problem.text), std::pair("type", &problem.type),
        std::pair("kernel", &problem.kernel_name)}) {
    if (!word->empty()) node.attributes.set({key, *word});
  }
  return graph().node(graph().add_node(std::move(node))).outputs;
}

bool Draft::is_unresolved(TensorId tensor) const {
  const Node* producer = tensor < 0 ? nullptr : graph().producer(tensor);
  return producer != nullptr && npusim::is_unresolved(*producer);
}

std::string Draft::value_advice(TensorId tensor) const {
  constexpr size_t most_followed = 256;
  constexpr int64_t most_floats = 8;
  std::vector<std::string> options;
  std::vector<TensorId> reached{tensor};
  for (size_t next = 0; next < reached.size(); ++next) {
    const Tensor& source = graph().tensor(reached[next]);
    if (const Node* producer = graph().producer(reached[next])) {
      if (macs_of(graph(), *producer) > 0 || reached.size() > most_followed) return "";
      for (const TensorId input : graph().variable_inputs(*producer)) append_once(reached, input);
    } else if (!source.is_constant()) {
      if (source.type.elements() >
          (is_float(source.type.data) ? most_floats : limits::kFoldedElements))
        return "";
      options.push_back("--value " + shell_word(source.name + "=V"));
    }
  }
  return options.empty()
             ? ""
             : "; where the input is known, give it with " + printable(join(options, " "));
}

void Draft::add_alias(const std::string& name, const std::vector<TensorId>& tensors) {
  aliases_.try_emplace(name, tensors);
}

void Draft::add_notice(const Diagnostic& notice) { append_once(workload.notices, notice); }

std::vector<GraphOutput> Draft::outputs_of(const std::vector<std::string>& end_nodes) const {
  const std::vector<Node>& nodes = graph().nodes();
  std::vector<GraphOutput> outputs;
  for (const std::string& name : end_nodes) {
    const auto node =
        std::find_if(nodes.begin(), nodes.end(), [&](const Node& n) { return n.name == name; });
    if (node == nodes.end() && aliases_.count(name) == 0) {
      fail("--end-nodes: no operator is named {}{}", quote(name),
           did_you_mean(name, mapped(nodes, [](const Node& n) { return n.name; })));
    }
    const std::vector<TensorId>& tensors = node == nodes.end() ? aliases_.at(name) : node->outputs;
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (graph().tensor(tensors[i]).is_constant()) {
        fail("--end-nodes: {} is a constant, so nothing would be left to run", quote(name));
      }
      if (any_of(outputs, [&](const GraphOutput& o) { return o.tensor == tensors[i]; })) continue;
      outputs.push_back({tensors.size() == 1 ? name : fmt::format("{}@{}", name, i), tensors[i]});
    }
  }
  return outputs;
}

std::vector<TensorId> Draft::inputs_of(const std::vector<std::string>& start_nodes) const {
  std::vector<TensorId> starts;
  if (is_started_) return starts;
  for (const std::string& name : start_nodes) {
    const auto& nodes = graph().nodes();
    const auto node =
        std::find_if(nodes.begin(), nodes.end(), [&](const Node& n) { return n.name == name; });
    if (node == nodes.end() && aliases_.count(name) == 0) {
      fail("--start-nodes: no operator is named {}{}", quote(name),
           did_you_mean(name, mapped(nodes, [](const Node& n) { return n.name; })));
    }
    append(starts, node == nodes.end() ? aliases_.at(name) : graph().variable_inputs(*node));
  }
  return starts;
}

void Draft::end_at(const std::vector<std::string>& end_nodes,
                   const std::vector<std::string>& start_nodes) {
  const std::vector<GraphOutput> ends = outputs_of(end_nodes);
  if (!start_nodes.empty()) {
    const Graph started = graph().keeping(graph().outputs(), inputs_of(start_nodes));
    for (const GraphOutput& end : ends) {
      const Node* last = graph().producer(end.tensor);
      if (last != nullptr &&
          !any_of(started.nodes(), [&](const Node& node) { return node.name == last->name; }))
        fail("--end-nodes: {} is not among the operators that --start-nodes leaves",
             quote(end.name));
    }
  }
  const Graph whole = graph().keeping(graph().outputs());
  graph().set_outputs(ends);
  add_notice(Diagnostic{"cut", "keeps " + share_kept(whole, graph().keeping(graph().outputs()))}.at(
      "--end-nodes"));
}

void Draft::start_at(const std::vector<std::string>& start_nodes) {
  const std::vector<TensorId> starts = inputs_of(start_nodes);
  for (const TensorId start : starts) {
    if (is_unresolved(start))
      fail("--start-nodes: the shape that {} gives is not known",
           quote(graph().producer(start)->name));
  }
  const Graph whole = std::exchange(graph(), graph().keeping(graph().outputs(), starts));
  add_notice(Diagnostic{"cut", "keeps " + share_kept(whole, graph())}.at("--start-nodes"));
}

void Draft::cut_at_heads() {
  const auto heads =
      mapped(detector_heads(graph()), [&](NodeId id) { return graph().node(id).name; });
  if (heads.empty()) {
    add_notice(Diagnostic{"no-heads-found",
                          "found no detector's decoding to cut off, so the whole graph runs"}
                   .at("--end-nodes auto"));
    return;
  }
  const Graph whole = std::exchange(graph(), graph().keeping(outputs_of(heads)));
  add_notice(Diagnostic{"cut-at-heads",
                        fmt::format("cut at {}, which keeps {}", printable(join(heads, ",")),
                                    share_kept(whole, graph()))}
                 .at("--end-nodes auto"));
}

void Draft::leave_to_the_host() {
  std::vector<UnreadOperator> unread;
  std::vector<bool> on_host;
  for (const Node& node : graph().nodes()) {
    const bool follows = any_of(node.inputs, [&](TensorId id) {
      return graph().producer(id) != nullptr && on_host[graph().tensor(id).producer];
    });
    on_host.push_back(follows || needs_a_host(node));
    if (!npusim::is_unresolved(node)) continue;
    if (!on_host.back()) return;
    if (node.attributes.has("type"))
      unread.push_back({node.name, node.attributes.word("type"), follows});
  }
  if (unread.empty()) return;
  workload.unread = std::move(unread);
  graph() = graph().keeping(outputs_of(
      mapped(last_resolved_nodes(graph()), [&](NodeId id) { return graph().node(id).name; })));
}

void Draft::apply_kernels(const KernelLibrary& kernels) {
  std::set<KernelPointer> used;
  for (const Node& node : graph().nodes()) {
    const KernelPointer kernel = node.kernel ? nullptr : kernels.find("", node.op->name);
    if (kernel && kernel->replaced() == node.op) {
      at_place(fmt::format("{} ({})", quote(node.name), node.op->name),
               [&] { graph().set_kernel(graph().id_of(node), kernel); });
    }
    if (drops_macs(graph(), node)) {
      add_notice(Diagnostic{"kernel-without-macs",
                            fmt::format("the kernel for {} states no MACs, so the workload's MACs "
                                        "and utilization leave that operator out",
                                        node.op->name),
                            "", "give it per_output: {macs: N}"}
                     .as_warning()
                     .at("--kernels"));
    }
    used.insert(node.kernel);
  }
  std::vector<std::string> unused;
  for (const auto& [key, kernel] : kernels.by_name()) {
    if (used.count(kernel) == 0) unused.push_back(quote(kernel->description().name()));
  }
  if (!unused.empty())
    add_notice(
        Diagnostic{"kernel-unused", "no operator matches " + join(unused, ", ")}.at("--kernels"));
}

Workload Draft::finish(const ReadOptions& options) && {
  const std::vector<std::string>& end_nodes = options.end_nodes;
  const bool automatic = end_nodes == std::vector<std::string>{"auto"};
  if (!end_nodes.empty() && !automatic) end_at(end_nodes, options.start_nodes);
  if (!options.start_nodes.empty()) start_at(options.start_nodes);
  if (!is_tidy(graph())) graph() = graph().keeping(graph().outputs());
  if (automatic) cut_at_heads();
  if (options.has_host) leave_to_the_host();
  refuse_problems(graph());
  if (!options.kernels.by_name().empty()) apply_kernels(options.kernels);
  keep_stored_widths(graph());
  simplify_masks(graph());
  simplify_stacked_caches(graph());
  mark_caches(graph());
  simplify_cache_updates(graph());
  if (const auto mask = unknown_fill_of_a_cache(graph())) {
    add_notice(Diagnostic{
        "cache-length",
        "a cache of fixed length is read whole, as its filled length is known only at run "
        "time" +
            value_advice(*mask)}
                   .as_warning());
  }
  if (graph().nodes().empty() && workload.unread.empty())
    fail("no output depends on an operator, so there is nothing to run");
  return std::move(workload);
}

void check_overrides(const ReadOptions& options, const std::vector<std::string>& inputs,
                     const std::vector<std::string>& dimensions) {
  for (const auto& [name, shape] : options.input_shapes) {
    if (contains(inputs, name)) continue;
    fail("--input: no input is named {}{}", quote(name), known_names(name, inputs));
  }
  for (const auto& [name, values] : options.values) {
    if (contains(inputs, name)) continue;
    fail("--value: no input is named {}{}", quote(name), known_names(name, inputs));
  }
  for (const std::string& glob : options.weights) {
    const auto matches = [&](const std::string& name) { return matches_glob(glob, name); };
    if (any_of(inputs, matches) || (glob == kNoWeights && options.weights.size() == 1)) continue;
    fail("--weights: no input's name matches {}{}", quote(glob), known_names(glob, inputs));
  }
  if (!inputs.empty() &&
      all_of(inputs, [&](const std::string& name) { return options.is_weights(name); }))
    fail("--weights: every input matches, so none is left for the frames");
  for (const auto& [name, size] : options.dimensions) {
    if (contains(dimensions, name)) continue;
    fail("--dim: no symbolic dimension is named {}{}", quote(name), known_names(name, dimensions));
  }
}

}  // namespace npusim
