#include "graph/evaluate/constant_values.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "graph/evaluate/coordinates.hpp"
#include "graph/geometry.hpp"

namespace npusim {
namespace {

// These bound the time, the memory and the stack that one file can take.
constexpr int64_t kMostElementsRead = int64_t{1} << 32;
constexpr int64_t kMostElementsAtOnce = int64_t{1} << 24;
constexpr int64_t kDeepestFold = 64;
/// What a call costs, in elements that are read.
constexpr int64_t kCallWork = 64;
/// The same for an element of an operator that is evaluated whole.
constexpr int64_t kMoveWork = 16;

int64_t row_length(const Shape& shape) { return shape.empty() ? 1 : shape.back(); }

Coordinates coordinates_at(int64_t offset, const Shape& shape) {
  Coordinates at(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; offset /= shape[axis])
    at[axis] = offset % shape[axis];
  return at;
}

/// The input whose elements a node passes on as they are, if any.
std::optional<TensorId> passed_on(const Graph& graph, const Node& node, TensorId result) {
  if (node.is("ScatterND") && overwrites_all(graph.signature(node))) return node.inputs[2];
  if (graph.elements(node.inputs[0]) != graph.elements(result)) return std::nullopt;
  const bool keeps_all =
      node.is("Slice") &&
      all_of(slice_of(graph.signature(node)), [](const SliceAxis& axis) { return axis.step > 0; });
  if (keeps_all || node.is(Family::reshape) || node.is("Expand")) return node.inputs[0];
  return std::nullopt;
}

}  // namespace

void ConstantValues::add_stored(TensorId constant, ValueReader reader) {
  sources_[constant].reader = std::move(reader);
}

void ConstantValues::add_folded(const Node& node, const std::vector<TensorId>& results) {
  if (node.inputs.empty() || node.kernel) return;
  if (const auto input = passed_on(graph_, node, results[0])) {
    origins_[results[0]] = origin(*input);
    return;
  }
  int64_t depth = 1;
  for (const TensorId input : node.inputs) {
    if (graph_.tensor(origin(input)).has_values()) continue;
    const auto found = sources_.find(origin(input));
    if (found == sources_.end() || found->second.depth == kDeepestFold) return;
    depth = std::max(depth, found->second.depth + 1);
  }
  for (const TensorId result : results) sources_[result] = {nullptr, node, results, depth};
}

TensorId ConstantValues::origin(TensorId constant) const {
  const auto found = origins_.find(constant);
  return found == origins_.end() ? constant : found->second;
}

Values ConstantValues::read(TensorId constant, int64_t first, int64_t count) {
  constant = origin(constant);
  if (count > kMostElementsAtOnce || (work_ += count + kCallWork) > kMostElementsRead) return {};
  if (const Tensor& tensor = graph_.tensor(constant); tensor.has_values())
    return {tensor.values.begin() + first, tensor.values.begin() + first + count};
  const auto found = sources_.find(constant);
  if (found == sources_.end()) return {};
  Source& source = found->second;
  if (source.reader) {
    Values values = source.reader(first, count);
    if (count_of(values) != count) values.clear();
    return values;
  }
  Values values;
  for (int64_t next = first; next < first + count; next = first + count_of(values)) {
    if (next < source.held_from || next >= source.held_from + count_of(source.held))
      hold(constant, source, next);
    if (source.held.empty()) return {};
    const int64_t end = std::min(first + count - source.held_from, count_of(source.held));
    values.insert(values.end(), source.held.begin() + (next - source.held_from),
                  source.held.begin() + end);
  }
  return values;
}

/// Works out the row in which `position` lies, or all rows where the operator mixes them.
void ConstantValues::hold(TensorId constant, Source& source, int64_t position) {
  const Node& node = source.node;
  const TensorType& type = graph_.tensor(constant).type;
  source.held = {};
  if (row_length(type.shape) > kMostElementsAtOnce) return;
  source.held_from = position - position % row_length(type.shape);
  const Coordinates at = coordinates_at(source.held_from, type.shape);
  const int64_t rank = graph_.tensor(node.inputs[0]).type.rank();
  const int64_t gathered =
      node.is("Gather") ? normalize_axis(node.attributes.integer("axis", 0), rank) : rank;
  if (node.is(Family::elementwise) || node.is("Expand")) {
    source.held = elementwise_row(node, type, at);
  } else if (node.is("Slice") && rank > 0) {
    source.held = sliced_row(node, at);
  } else if (gathered < rank - 1) {
    source.held = gathered_row(node, gathered, at);
  } else {
    source.held_from = 0;
    source.held = whole(constant, source);
  }
}

Values ConstantValues::elementwise_row(const Node& node, const TensorType& type, const Shape& at) {
  std::vector<TensorType> types;
  std::vector<Values> rows;
  for (const TensorId input : node.inputs) {
    const Shape& shape = graph_.shape(input);
    types.push_back({graph_.tensor(input).type.data, {1, row_length(shape)}});
    rows.push_back(read(input, offset_of(at, shape), row_length(shape)));
    if (rows.back().empty()) return {};
  }
  const int64_t length = row_length(type.shape);
  work_ += length;
  if (node.is("Expand")) return count_of(rows[0]) == length ? rows[0] : Values(length, rows[0][0]);
  Attributes attributes = node.attributes;
  if (node.is("Trilu") && at.size() >= 2) {
    const double diagonal = real(attributes.integer("k", 0)) + real(at[at.size() - 2]);
    attributes.set({"k", saturate(diagonal)});
  }
  const auto address = [](const auto& item) { return &item; };
  auto results = evaluate({*node.op, mapped(types, address), attributes}, mapped(rows, address),
                          {{type.data, {1, length}}});
  return results ? std::move(results->front()) : Values{};
}

Values ConstantValues::sliced_row(const Node& node, Shape at) {
  const std::vector<SliceAxis> slice = slice_of(graph_.signature(node));
  for (size_t axis = 0; axis < at.size(); ++axis)
    at[axis] = slice[axis].start + at[axis] * slice[axis].step;
  const Shape& shape = graph_.shape(node.inputs[0]);
  const SliceAxis& last = slice.back();
  if (last.step == 1) return read(node.inputs[0], offset_of(at, shape), last.size);
  at.back() = 0;
  const Values row = read(node.inputs[0], offset_of(at, shape), shape.back());
  if (row.empty()) return {};
  return mapped(sequence<int64_t>(0, last.size),
                [&](int64_t i) { return row[last.start + i * last.step]; });
}

Values ConstantValues::gathered_row(const Node& node, int64_t axis, const Shape& at) {
  const Shape& shape = graph_.shape(node.inputs[0]);
  const Shape& indices = graph_.shape(node.inputs[1]);
  const auto rest = at.begin() + axis + count_of(indices);
  const Values index =
      read(node.inputs[1], offset_of(Coordinates(at.begin() + axis, rest), indices), 1);
  if (index.empty()) return {};
  const int64_t row = saturate(index[0]);
  if (row < -shape[axis] || row >= shape[axis]) return {};
  Coordinates from(at.begin(), at.begin() + axis);
  from.push_back(row < 0 ? row + shape[axis] : row);
  from.insert(from.end(), rest, at.end());
  return read(node.inputs[0], offset_of(from, shape), shape.back());
}

Values ConstantValues::whole(TensorId constant, const Source& source) {
  int64_t elements = 0;
  for (const TensorId id : source.node.inputs) elements += graph_.elements(id);
  for (const TensorId id : source.results) elements += graph_.elements(id);
  if (elements > 3 * kMostElementsAtOnce) return {};
  std::vector<Values> inputs;
  for (const TensorId input : source.node.inputs) {
    const int64_t count = graph_.elements(input);
    inputs.push_back(count == 0 ? Values{} : read(input, 0, count));
    if (count_of(inputs.back()) != count) return {};
  }
  if ((work_ += elements * kMoveWork) > kMostElementsRead) return {};
  try {
    auto results =
        evaluate(graph_.signature(source.node), mapped(inputs, [](const Values& v) { return &v; }),
                 mapped(source.results, [&](TensorId id) { return graph_.tensor(id).type; }));
    const auto place = std::find(source.results.begin(), source.results.end(), constant);
    return results ? std::move(results->at(place - source.results.begin())) : Values{};
  } catch (const InputError&) {
    return {};  // An index is out of range, so the constant has no values.
  }
}

}  // namespace npusim
