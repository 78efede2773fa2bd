// Maps that a file holds with their channels last, and the graph with them first.
#include <algorithm>
#include <utility>

#include "core/containers.hpp"
#include "formats/builder/builder.hpp"

namespace npusim {

TensorId Builder::transposed(TensorId data, const Axes& order) {
  const Node* producer = graph().producer(data);
  const std::string name = producer != nullptr ? producer->name : graph().tensor(data).name;
  return emit(name + "/Transpose", "Transpose", {data}, {{"perm", order}});
}

TensorId Builder::channels_first(TensorId data) {
  if (const auto first = channels_first_.find(data); first != channels_first_.end())
    return first->second;
  Axes order = sequence<int64_t>(0, type(data).rank());
  if (order.size() < 3) return data;
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  const TensorId first = transposed(data, order);
  channels_first_[data] = first;
  return first;
}

TensorId Builder::channels_last(TensorId data) {
  Axes order = sequence<int64_t>(0, type(data).rank());
  if (order.size() < 3) return data;
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  const TensorId last = transposed(data, order);
  channels_first_[last] = data;
  return last;
}

bool Builder::can_work_channels_first(const Node& node) const {
  const bool is_indifferent =
      node.is_any({"Identity", "Concat"}) || (node.is(Family::elementwise) && !node.is("Trilu"));
  if (channels_first_.empty() || !is_indifferent) return false;
  const int64_t rank = draft_.graph().infer(node)[0].rank();
  return all_of(draft_.graph().variable_inputs(node), [&](TensorId id) {
    return channels_first_.count(id) > 0 && type(id).rank() == rank;
  });
}

TensorId Builder::add_channels_first(Node node, int64_t rank) {
  for (TensorId& input : node.inputs) {
    Shape shape = type(input).shape;
    if (graph().tensor(input).is_constant() && product(shape) == 1) continue;
    if (count_of(shape) < rank) {
      shape.insert(shape.begin(), rank - count_of(shape), 1);
      input = emit(node.name, "Reshape", {input}, {{"shape", shape}});
    }
    input = channels_first(input);
  }
  if (node.is("Concat")) {
    const int64_t axis = normalize_axis(node.attributes.integer("axis"), rank);
    if (axis > 0) node.attributes.set({"axis", axis == rank - 1 ? 1 : axis + 1});
  }
  return channels_last(add(std::move(node), {}, 1)[0]);
}

}  // namespace npusim
