#include "core/containers.hpp"
#include "graph/geometry.hpp"
#include "patterns/normal_forms/normalize.hpp"

namespace npusim {
namespace {

/// A convolution, and the nodes that lead from it to one operand of the Concat.
using Branch = std::vector<const Node*>;

/// Empty if the operand is no such branch, or if another node reads a part of it.
Branch branch_to(const Graph& graph, TensorId end) {
  constexpr size_t longest = 8;
  Branch branch;
  while (branch.size() < longest && graph.sole_consumer(end) != nullptr) {
    const Node* node = graph.producer(end);
    if (node == nullptr) break;
    branch.insert(branch.begin(), node);
    if (node->is(Family::convolution))
      return graph.variable_inputs(*node) == std::vector{node->inputs[0]} ? branch : Branch{};
    if (!works_by_channel(graph, *node)) break;
    end = graph.variable_inputs(*node)[0];
  }
  return {};
}

/// The map of which `part` is the channels from `first` on, and nothing else is cut.
std::optional<TensorId> map_behind(const Graph& graph, TensorId part, int64_t first) {
  const Node* cut = graph.producer(part);
  if (cut == nullptr || !cut->is_any({"Split", "Slice"})) return std::nullopt;
  Shape whole = graph.shape(cut->inputs[0]);
  if (whole[1] == graph.shape(part)[1]) return std::nullopt;
  whole[1] = graph.shape(part)[1];
  if (whole != graph.shape(part)) return std::nullopt;
  int64_t start = 0;
  if (cut->is("Slice")) {
    const std::vector<SliceAxis> axes = slice_of(graph.signature(*cut));
    if (any_of(axes, [](const SliceAxis& axis) { return axis.step != 1; })) return std::nullopt;
    start = axes[1].start;
  }
  for (TensorId earlier = cut->outputs[0]; earlier < part; ++earlier)
    start += graph.shape(earlier)[1];
  return start == first ? std::optional(cut->inputs[0]) : std::nullopt;
}

bool have_one_form(const Graph& graph, const Node& a, const Node& b) {
  const auto same_attribute = [](const Attribute& x, const Attribute& y) {
    return x.name == y.name && x.word == y.word && x.numbers == y.numbers;
  };
  const auto same_operand = [&](TensorId x, TensorId y) {
    return graph.tensor(x).type == graph.tensor(y).type &&
           graph.tensor(x).is_constant() == graph.tensor(y).is_constant();
  };
  return a.op == b.op && a.precision == b.precision && a.group_size == b.group_size &&
         a.stored_bits == b.stored_bits && a.turn == b.turn && a.block.number == b.block.number &&
         std::equal(a.attributes.begin(), a.attributes.end(), b.attributes.begin(),
                    b.attributes.end(), same_attribute) &&
         std::equal(a.inputs.begin(), a.inputs.end(), b.inputs.begin(), b.inputs.end(),
                    same_operand);
}

/// The constants that the branches have in one place, side by side.
TensorId joined_constants(Emitter& emit, const std::vector<Branch>& branches, size_t step,
                          size_t operand) {
  const Node& node = *branches[0][step];
  const Tensor& first = emit.old.tensor(node.inputs[operand]);
  TensorType type = first.type;
  const int64_t rank = emit.old.tensor(node.outputs[0]).type.rank();
  if (node.is(Family::elementwise)) {
    const bool is_one_number = all_of(branches, [&](const Branch& branch) {
      const Tensor& own = emit.old.tensor(branch[step]->inputs[operand]);
      return own.has_values() && own.values == first.values;
    });
    if (type.elements() == 1 && is_one_number) return emit.carried(node.inputs[operand]);
    type.shape.assign(rank - 1, 1);
    type.shape[0] = emit.old.shape(node.outputs[0])[1];
  }
  if (type.shape.empty()) type.shape = {1};
  type.shape[0] *= count_of(branches);
  return emit.constant(type, {}, first.name);
}

}  // namespace

Rewrite as_grouped_convolution(const Graph& graph, const Node& node) {
  if (!node.is("Concat") || node.inputs.size() < 2) return nullptr;
  const int64_t rank = graph.tensor(node.outputs[0]).type.rank();
  if (normalize_axis(node.attributes.integer("axis"), rank) != 1) return nullptr;
  std::vector<Branch> branches;
  TensorId map = 0;
  int64_t channels = 0;
  for (const TensorId end : node.inputs) {
    const Branch& branch = branches.emplace_back(branch_to(graph, end));
    if (branch.empty() || branch[0]->block.number != node.block.number) return nullptr;
    const std::optional<TensorId> source = map_behind(graph, branch[0]->inputs[0], channels);
    if (!source || (channels > 0 && source != map) ||
        !std::equal(branch.begin(), branch.end(), branches[0].begin(), branches[0].end(),
                    [&](const Node* a, const Node* b) { return have_one_form(graph, *a, *b); }))
      return nullptr;
    // Weights that are shared, as by a loop's turns, would be stored again for each use.
    if (graph.tensor(branch[0]->inputs[1]).consumers.size() > 1) return nullptr;
    map = *source;
    channels += graph.shape(branch[0]->inputs[0])[1];
  }
  if (channels != graph.shape(map)[1]) return nullptr;
  return [=](Emitter& emit) {
    TensorId result = emit.carried(map);
    for (size_t step = 0; step < branches[0].size(); ++step) {
      const Node& first = *branches[0][step];
      Node all = reading(emit, first, result);
      for (size_t operand = 0; operand < first.inputs.size(); ++operand) {
        if (emit.old.tensor(first.inputs[operand]).is_constant())
          all.inputs[operand] = joined_constants(emit, branches, step, operand);
      }
      if (step == 0)
        all.attributes.set({"group", first.attributes.integer("group", 1) * count_of(branches)});
      result = emit.add(std::move(all));
    }
    return std::vector{result};
  };
}

}  // namespace npusim
