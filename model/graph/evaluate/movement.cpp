// Values of operators that move elements, by a fixed rule or by indices.
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "graph/evaluate/coordinates.hpp"
#include "graph/evaluate/evaluators.hpp"
#include "graph/geometry.hpp"

namespace npusim {
namespace {

/// An output whose element at each position comes from the input position that `move` makes of it.
template <typename Move>
Values moved(const Evaluation& call, const Shape& shape, Move move) {
  return tabulate(shape, [&](Coordinates at) {
    move(at);
    return call.input(0)[offset_of(at, call.node.shape(0))];
  });
}

int64_t axis_of(const Evaluation& call) {
  return normalize_axis(call.node.attributes.integer("axis", 0), call.node.rank(0));
}

int64_t checked_index(double value, int64_t size) {
  const int64_t index = saturate(value);
  if (index < -size || index >= size) fail("index {} is outside an axis of size {}", index, size);
  return index < 0 ? index + size : index;
}

Values joined(const Evaluation& call) {
  const int64_t axis = axis_of(call);
  const int64_t outer = span_of(call.result_shape(), 0, axis);
  Values values;
  if (product(call.result_shape()) == 0) return values;
  for (int64_t block = 0; block < outer; ++block) {
    for (const Values* input : call.inputs) {
      const int64_t run = count_of(*input) / outer;
      values.insert(values.end(), input->begin() + block * run, input->begin() + (block + 1) * run);
    }
  }
  return values;
}

std::vector<Values> parts(const Evaluation& call) {
  const int64_t axis = axis_of(call);
  int64_t start = 0;
  return mapped(call.results, [&](const TensorType& part) {
    Values values = moved(call, part.shape, [&](Coordinates& at) { at[axis] += start; });
    start += part.shape[axis];
    return values;
  });
}

Outputs padded(const Evaluation& call) {
  const auto mode = call.node.attributes.choice("mode", {"constant", "reflect", "edge", "wrap"});
  if (mode != "constant" && call.input(0).empty()) return std::nullopt;
  const auto pads = padding_of(call.node);
  const Shape& shape = call.node.shape(0);
  const double fill = call.node.attributes.number("value", 0);
  const auto wrapped = [](int64_t index, int64_t size) { return (index % size + size) % size; };
  return {{tabulate(call.result_shape(), [&](Coordinates at) {
    for (size_t axis = 0; axis < at.size(); ++axis) {
      const int64_t size = shape[axis];
      int64_t& index = at[axis];
      index -= pads[axis];
      if (index >= 0 && index < size) continue;
      if (mode == "constant") return fill;
      if (mode == "wrap") index = wrapped(index, size);
      if (mode == "reflect" && size > 1)
        index = size - 1 - std::abs(wrapped(index, 2 * size - 2) - (size - 1));
      index = std::clamp<int64_t>(index, 0, size - 1);
    }
    return call.input(0)[offset_of(at, shape)];
  })}};
}

/// For each element that a gather reads or a scatter writes, its position in the data.
std::vector<int64_t> addresses(const Evaluation& call, const Shape& selection) {
  const Shape& data = call.node.shape(0);
  const Shape& index_shape = call.node.shape(1);
  const Values& indices = call.input(1);
  const bool tuples = call.name() == "GatherND" || call.name() == "ScatterND";
  const int64_t axis = tuples ? call.node.attributes.integer("batch_dims", 0) : axis_of(call);
  const int64_t rank = count_of(index_shape);
  std::vector<int64_t> result;
  for_each_position(selection, [&](const Coordinates& at) {
    Coordinates source(at.begin(), at.begin() + axis);
    auto rest = at.begin() + axis + 1;
    if (tuples) {
      rest = at.begin() + rank - 1;
      Coordinates entry(at.begin(), rest);
      for (entry.push_back(0); entry.back() < index_shape.back(); ++entry.back()) {
        source.push_back(
            checked_index(indices[offset_of(entry, index_shape)], data[source.size()]));
      }
    } else if (call.name() == "Gather") {
      rest = at.begin() + axis + rank;
      const Coordinates entry(at.begin() + axis, rest);
      source.push_back(checked_index(indices[offset_of(entry, index_shape)], data[axis]));
    } else {
      source.push_back(checked_index(indices[offset_of(at, index_shape)], data[axis]));
    }
    source.insert(source.end(), rest, at.end());
    result.push_back(offset_of(source, data));
    if (result.back() >= count_of(call.input(0))) fail("the indices do not fit the data");
  });
  return result;
}

}  // namespace

Outputs evaluate_movement(const Evaluation& call) {
  const std::string_view name = call.name();
  const auto each = [&](auto move) -> Outputs {
    return {{moved(call, call.result_shape(), move)}};
  };
  if (name == "Concat") return {{joined(call)}};
  if (name == "Split") return parts(call);
  if (name == "Pad") return padded(call);
  if (name == "Expand") return each([](Coordinates&) {});
  if (name == "Tile") {
    return each([&](Coordinates& at) {
      for (size_t axis = 0; axis < at.size(); ++axis) at[axis] %= call.node.shape(0)[axis];
    });
  }
  if (name == "Slice") {
    const auto slice = slice_of(call.node);
    return each([&](Coordinates& at) {
      for (size_t i = 0; i < at.size(); ++i) at[i] = slice[i].start + at[i] * slice[i].step;
    });
  }
  if (name == "Transpose") {
    const Axes order = permutation_of(call.node);
    return each([&](Coordinates& at) {
      const Coordinates output = at;
      for (size_t axis = 0; axis < at.size(); ++axis) at[order[axis]] = output[axis];
    });
  }
  return std::nullopt;
}

bool overwrites_all(const Signature& scatter) {
  return scatter.shape(2) == scatter.shape(0) &&
         (!scatter.attributes.has("reduction") || scatter.attributes.word("reduction") == "none");
}

Outputs evaluate_indexed(const Evaluation& call) {
  const std::string_view name = call.name();
  if (name == "Gather" || name == "GatherElements" || name == "GatherND") {
    return {{mapped(addresses(call, call.result_shape()),
                    [&](int64_t address) { return call.input(0)[address]; })}};
  }
  if (name != "ScatterND" && name != "ScatterElements") return std::nullopt;
  if (call.node.attributes.choice("reduction", {"none", "add", "mul", "min", "max"}) != "none") {
    return std::nullopt;
  }
  Values values = call.input(0);
  size_t next = 0;
  for (const int64_t address : addresses(call, call.node.shape(2))) {
    values[address] = call.input(2)[next++];
  }
  return {{values}};
}

}  // namespace npusim
