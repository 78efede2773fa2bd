#include "formats/tflite/arranger.hpp"

#include <algorithm>

#include "core/containers.hpp"
#include "core/errors.hpp"

namespace npusim::tflite {
namespace {

int64_t position_of(const Axes& order, int64_t axis) {
  return std::find(order.begin(), order.end(), axis) - order.begin();
}

/// The axes of `order` whose size is not 1. Only their order decides where elements lie.
Axes long_axes(Axes order, const Shape& shape) {
  order.erase(
      std::remove_if(order.begin(), order.end(), [&](int64_t axis) { return shape[axis] == 1; }),
      order.end());
  return order;
}

/// `order` with `replacements` in the places of its long axes.
Axes with_long_axes(Axes order, const Shape& shape, const Axes& replacements) {
  size_t next = 0;
  for (int64_t& axis : order) {
    if (shape[axis] != 1) axis = replacements[next++];
  }
  return order;
}

/// Neighbouring axes of a reshape's source that hold the same elements as some of its result.
struct AxisGroup {
  Axes from;
  Axes to;
};

/// Both shapes must have the same number of elements, above 0.
std::vector<AxisGroup> groups_of(const Shape& from, const Shape& to) {
  const Axes sources = long_axes(file_order(count_of(from)), from);
  const Axes results = long_axes(file_order(count_of(to)), to);
  std::vector<AxisGroup> groups;
  int64_t taken = 1;
  int64_t given = 1;
  for (size_t source = 0, result = 0; source < sources.size() || result < results.size();) {
    if (taken == given) groups.emplace_back();
    if (taken <= given) {
      groups.back().from.push_back(sources[source]);
      taken *= from[sources[source++]];
    } else {
      groups.back().to.push_back(results[result]);
      given *= to[results[result++]];
    }
  }
  return groups;
}

/// Joins all groups into one, sorted by where the first axis of their `side` stands in `order`.
AxisGroup lined_up(std::vector<AxisGroup> groups, Axes AxisGroup::*side, const Axes& order) {
  std::sort(groups.begin(), groups.end(), [&](const AxisGroup& a, const AxisGroup& b) {
    return position_of(order, (a.*side)[0]) < position_of(order, (b.*side)[0]);
  });
  AxisGroup all;
  for (const AxisGroup& group : groups) {
    append(all.from, group.from);
    append(all.to, group.to);
  }
  return all;
}

}  // namespace

int64_t Held::axis(int64_t file_axis) const {
  return position_of(order, normalize_axis(file_axis, rank()));
}

Axes file_order(int64_t rank) { return sequence<int64_t>(0, rank); }

Axes channels_first(int64_t rank) {
  Axes order = file_order(rank);
  if (rank > 2) std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return order;
}

Shape permuted(const Shape& values, const Axes& order) {
  if (values.size() != order.size())
    fail("it has {} numbers for {} dimensions", values.size(), order.size());
  return mapped(order, [&](int64_t axis) { return values[axis]; });
}

TensorId Arranger::emit(const std::string& type, Tensors inputs, const Attributes& attributes) {
  return builder.emit(name, type, std::move(inputs), attributes);
}

TensorId Arranger::part(const std::string& type, Tensors inputs, const Attributes& attributes) {
  return parts(type, std::move(inputs), attributes, 1)[0];
}

Tensors Arranger::parts(const std::string& type, Tensors inputs, const Attributes& attributes,
                        int64_t outputs) {
  return builder.emit(name + "/" + type, type, std::move(inputs), attributes, outputs);
}

TensorId Arranger::scalar(double value) {
  return builder.constant({DataType::f32, {}}, {as_element(value, DataType::f32)});
}

TensorId Arranger::cast(TensorId id, DataType type) {
  if (builder.type(id).data == type) return id;
  return part("Cast", {id}, {{"to", std::string(npusim::name_of(type))}});
}

TensorId Arranger::view(TensorId id, const Shape& shape) {
  if (builder.type(id).shape == shape) return id;
  const Node* producer = builder.graph().producer(id);
  if (producer != nullptr && producer->is("Reshape")) return view(producer->inputs[0], shape);
  Attributes attributes{{"shape", shape}};
  if (contains(shape, 0)) attributes.set({"allowzero", 1});
  return part("Reshape", {id}, attributes);
}

Shape Arranger::shape_of(const Held& tensor) const {
  const Shape held = builder.type(tensor.id).shape;
  return mapped(file_order(tensor.rank()), [&](int64_t axis) { return held[tensor.axis(axis)]; });
}

TensorId Arranger::arranged(const Held& tensor, const Axes& order) {
  if (tensor.order == order) return tensor.id;
  const int64_t gained = count_of(order) - tensor.rank();
  if (gained < 0) fail("{} has more than {} dimensions", to_text(shape_of(tensor)), order.size());
  Shape shape(gained, 1);
  append(shape, shape_of(tensor));
  Axes present = file_order(gained);
  append(present, mapped(tensor.order, [&](int64_t axis) { return axis + gained; }));
  const Axes permutation = mapped(order, [&](int64_t axis) { return position_of(present, axis); });
  const auto known = rearranged_.find({tensor.id, permutation});
  if (known != rearranged_.end()) return known->second;
  Attributes attributes{{"perm", permutation}};
  if (is_at_an_output) attributes.set({"notation", 1});
  const TensorId result =
      long_axes(present, shape) == long_axes(order, shape)
          ? view(tensor.id, permuted(shape, order))
          : part("Transpose", {view(tensor.id, permuted(shape, present))}, attributes);
  return rearranged_[{tensor.id, permutation}] = result;
}

Axes Arranger::common_order(const HeldList& operands) const {
  int64_t rank = 0;
  for (const Held& operand : operands) rank = std::max(rank, operand.rank());
  Axes order = file_order(rank);
  int64_t most = 0;
  for (const Held& operand : operands) {
    if (operand.rank() < rank || is_constant(operand.id)) continue;
    const int64_t elements = builder.graph().elements(operand.id);
    // Among equals, an order that some layer chose is more likely to suit the next.
    if (elements > most || (elements == most && order == file_order(rank))) order = operand.order;
    most = std::max(most, elements);
  }
  return order;
}

Held Arranger::transposed(const Held& tensor, const Axes& permutation) {
  const Axes sources = normalize_axes(permutation, tensor.rank());
  if (count_of(sources) != tensor.rank())
    fail("its permutation has {} axes, and the input {}", sources.size(), tensor.rank());
  Held result{tensor.id,
              mapped(tensor.order, [&](int64_t axis) { return position_of(sources, axis); })};
  // The values of a constant are read in the file's order.
  return is_constant(tensor.id) ? plain(in_file_order(result)) : result;
}

Held Arranger::reshaped(const Held& tensor, const Shape& shape) {
  const Shape from = shape_of(tensor);
  if (shape == from) return tensor;
  check_tensor({DataType::f32, shape}, true);
  if (product(shape) != product(from))
    fail("cannot reshape {} to the constant shape {}", to_text(from), to_text(shape));
  if (is_constant(tensor.id)) return plain(view(in_file_order(tensor), shape));

  // The axes of a group must lie together and in order. Where they do, nothing moves.
  const std::vector<AxisGroup> groups = groups_of(from, shape);
  AxisGroup all = lined_up(groups, &AxisGroup::from, tensor.order);
  if (all.from != long_axes(tensor.order, from)) {
    const Axes wanted = gives_image ? channels_first(count_of(shape)) : file_order(count_of(shape));
    all = lined_up(groups, &AxisGroup::to, wanted);
  }
  Axes order = with_long_axes(file_order(count_of(shape)), shape, all.to);
  if (order != file_order(count_of(shape)) &&
      long_axes(channels_first(count_of(shape)), shape) == all.to)
    order = channels_first(count_of(shape));
  const TensorId source = arranged(tensor, with_long_axes(tensor.order, from, all.from));
  return {view(source, permuted(shape, order)), order};
}

Held Arranger::sliced(const Held& tensor, int64_t axis, int64_t start, int64_t end) {
  const int64_t held = tensor.axis(axis);
  if (start == 0 && end == builder.type(tensor.id).shape[held]) return tensor;
  return tensor.with(
      part("Slice", {tensor.id}, {{"axes", held}, {"starts", start}, {"ends", end}}));
}

Held Arranger::joined(const HeldList& tensors, int64_t axis) {
  if (tensors.empty()) fail("it has no inputs");
  if (tensors.size() == 1) return tensors[0];
  Held result{kAbsent, common_order(tensors)};
  const Tensors operands = mapped(tensors, [&](const Held& tensor) {
    if (tensor.rank() != result.rank()) fail("its inputs differ in their number of dimensions");
    return arranged(tensor, result.order);
  });
  return result.with(part("Concat", operands, {{"axis", result.axis(axis)}}));
}

}  // namespace npusim::tflite
