#include <map>
#include <set>

#include "core/containers.hpp"
#include "graph/geometry.hpp"
#include "patterns/normal_forms/normalize.hpp"

namespace npusim {
namespace {

/// The nodes that do the same in each branch.
using Step = std::vector<const Node*>;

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
         a.stored_bits == b.stored_bits && a.coding == b.coding && a.turn == b.turn &&
         a.block.number == b.block.number &&
         std::equal(a.attributes.begin(), a.attributes.end(), b.attributes.begin(),
                    b.attributes.end(), same_attribute) &&
         std::equal(a.inputs.begin(), a.inputs.end(), b.inputs.begin(), b.inputs.end(),
                    same_operand);
}

/// Whether a node does to a whole map what it does to each part of the map's channels.
bool keeps_channels_apart(const Graph& graph, const Node& node) {
  if (node.outputs.size() > 1) return false;
  if (node.is("Pad")) {
    const Shape pads = padding_of(graph.signature(node));
    return pads[1] == 0 && pads[pads.size() / 2 + 1] == 0;
  }
  const std::vector<TensorId> maps = graph.variable_inputs(node);
  // Weights that are shared, as by a loop's turns, would be stored again for each use.
  if (node.is(Family::convolution))
    return maps == std::vector{node.inputs[0]} &&
           graph.tensor(node.inputs[1]).consumers.size() == 1;
  if (node.is(Family::pooling) || works_by_channel(graph, node)) return true;
  return node.is(Family::elementwise) && maps.size() > 1 && all_of(node.inputs, [&](TensorId id) {
           return graph.shape(id) == graph.shape(node.outputs[0]) && contains(maps, id);
         });
}

/// The branches that lead from the parts of maps to the operands of a Concat.
class Branches {
 public:
  Branches(const Graph& graph, const Node& concat) : graph_(graph), concat_(concat) {}

  /// Whether they are alike, hold a convolution, and feed nothing else.
  bool match() {
    if (!follow(concat_.inputs)) return false;
    std::set<NodeId> members{graph_.id_of(concat_)};
    for (const auto& [first, step] : steps_) {
      for (const Node* node : step) {
        if (!members.insert(graph_.id_of(*node)).second) return false;
      }
    }
    const auto stays_within = [&](const Node* node) {
      const Tensor& result = graph_.tensor(node->outputs[0]);
      return !result.is_output &&
             all_of(result.consumers, [&](NodeId id) { return members.count(id) > 0; });
    };
    return all_of(steps_, [&](const auto& step) { return all_of(step.second, stays_within); }) &&
           any_of(steps_, [](const auto& step) { return step.second[0]->is(Family::convolution); });
  }

  TensorId emit_as_one(Emitter& emit) const {
    std::map<TensorId, TensorId> wholes;
    for (const auto& [part, map] : maps_) wholes[part] = emit.carried(map);
    for (const auto& [first, step] : steps_) {
      Node all = *step[0];
      for (size_t operand = 0; operand < all.inputs.size(); ++operand) {
        TensorId& input = all.inputs[operand];
        input = graph_.tensor(input).is_constant() ? joined_constants(emit, step, operand)
                                                   : wholes.at(input);
      }
      if (all.is(Family::convolution))
        all.attributes.set({"group", all.attributes.integer("group", 1) * count_of(step)});
      wholes[first] = emit.add(std::move(all));
    }
    return wholes.at(concat_.inputs[0]);
  }

 private:
  /// `parts` has one tensor of each branch.
  bool follow(const std::vector<TensorId>& parts) {
    constexpr size_t most_steps = 32;
    if (const std::optional<TensorId> map = map_of(parts))
      return maps_.try_emplace(parts[0], *map).first->second == *map;
    const Step step = mapped(parts, [&](TensorId id) { return graph_.producer(id); });
    const auto fits = [&](const Node* node) {
      return node != nullptr && node->block.number == concat_.block.number &&
             have_one_form(graph_, *node, *step[0]) && keeps_channels_apart(graph_, *node);
    };
    if (!all_of(step, fits) || steps_.size() == most_steps) return false;
    const auto [known, is_new] = steps_.try_emplace(parts[0], step);
    if (!is_new) return known->second == step;
    for (size_t operand = 0; operand < step[0]->inputs.size(); ++operand) {
      if (!graph_.tensor(step[0]->inputs[operand]).is_constant() &&
          !follow(mapped(step, [&](const Node* node) { return node->inputs[operand]; })))
        return false;
    }
    return true;
  }

  /// The map that `parts` make up, in this order.
  std::optional<TensorId> map_of(const std::vector<TensorId>& parts) const {
    const std::optional<TensorId> map = map_behind(graph_, parts[0], 0);
    int64_t channels = 0;
    for (const TensorId part : parts) {
      if (!map || map_behind(graph_, part, channels) != map) return std::nullopt;
      channels += graph_.shape(part)[1];
    }
    return map && channels == graph_.shape(*map)[1] ? map : std::nullopt;
  }

  /// The constants that the branches have in one place, side by side.
  TensorId joined_constants(Emitter& emit, const Step& step, size_t operand) const {
    const Node& node = *step[0];
    const Tensor& first = graph_.tensor(node.inputs[operand]);
    TensorType type = first.type;
    if (node.is(Family::elementwise)) {
      const bool is_one_number = all_of(step, [&](const Node* other) {
        const Tensor& own = graph_.tensor(other->inputs[operand]);
        return own.has_values() && own.values == first.values;
      });
      if (type.elements() == 1 && is_one_number) return emit.carried(node.inputs[operand]);
      type.shape = per_channel(graph_.shape(node.outputs[0]));
    }
    if (type.shape.empty()) type.shape = {1};
    type.shape[0] *= count_of(step);
    return emit.constant(type, {}, first.name);
  }

  const Graph& graph_;
  const Node& concat_;
  std::map<TensorId, Step> steps_;     ///< By the first branch's result, and so in their order.
  std::map<TensorId, TensorId> maps_;  ///< By the first branch's part.
};

}  // namespace

Rewrite as_grouped_convolution(const Graph& graph, const Node& node) {
  if (!node.is("Concat") || node.inputs.size() < 2) return nullptr;
  const int64_t rank = graph.tensor(node.outputs[0]).type.rank();
  if (rank < 3 || normalize_axis(node.attributes.integer("axis"), rank) != 1) return nullptr;
  Branches branches(graph, node);
  if (!branches.match()) return nullptr;
  return [branches](Emitter& emit) { return std::vector{branches.emit_as_one(emit)}; };
}

}  // namespace npusim
