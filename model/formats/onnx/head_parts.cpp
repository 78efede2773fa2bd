#include "formats/onnx/head_parts.hpp"

#include <algorithm>
#include <cmath>

#include "core/containers.hpp"
#include "core/errors.hpp"

namespace npusim {

Shape HeadParts::shape(TensorId id, int64_t rank, std::string_view role) const {
  if (builder_.type(id).rank() != rank)
    fail("its '{}' must have {} dimensions, but is {}", role, rank, to_text(shape(id)));
  return shape(id);
}

int64_t HeadParts::heads(std::string_view attribute) const {
  const int64_t count = node_.attributes.integer(attribute);
  if (count < 1) fail("'{}' must be at least 1", attribute);
  return count;
}

TensorId HeadParts::split_heads(TensorId data, int64_t heads) {
  const TensorType type = builder_.type(data);
  if (type.rank() != 3) fail("{} is not batch x tokens x features", to_text(type.shape));
  if (type.shape[2] % heads != 0) fail("{} heads do not divide {} features", heads, type.shape[2]);
  if (type.elements() > 0) return reshape(data, {0, 0, heads, -1});
  return builder_.constant(
      {type.data, {type.shape[0], type.shape[1], heads, type.shape[2] / heads}});
}

TensorId HeadParts::by_head(TensorId data, int64_t heads) {
  return transpose(split_heads(data, heads), {0, 2, 1, 3});
}

TensorId HeadParts::by_token(TensorId data) {
  return reshape(transpose(data, {0, 2, 1, 3}), {0, 0, -1});
}

TensorId HeadParts::rotate(TensorId data, TensorId cos, TensorId sin, int64_t pairs) {
  Parts& add = *this;
  const int64_t size = shape(data).back();
  if (pairs < 1 || pairs > size / 2)
    fail("{} rotated pairs do not fit heads of {} elements", pairs, size);
  // Interleaved pairs cost the same as halves, so both forms read alike.
  Tensors parts =
      split(data, 2 * pairs == size ? Shape{pairs, pairs} : Shape{pairs, pairs, size - 2 * pairs});
  const TensorId first = add("Sub", {add("Mul", {parts[0], cos}), add("Mul", {parts[1], sin})});
  parts[1] = add("Add", {add("Mul", {parts[0], sin}), add("Mul", {parts[1], cos})});
  parts[0] = first;
  return add("Concat", parts, {{"axis", -1}});
}

TensorId HeadParts::mask_of_lengths(TensorId lengths, int64_t keys) {
  const TensorId positions = builder_.constant(
      {builder_.type(lengths).data, {keys}}, {}, "", [](int64_t first, int64_t count) {
        return mapped(sequence(first, first + count), [](int64_t key) { return real(key); });
      });
  return (*this)("Less", {positions, reshape(lengths, {-1, 1, 1, 1})});
}

std::optional<int64_t> HeadParts::longest(TensorId lengths) const {
  const Values& values = builder_.graph().tensor(lengths).values;
  if (values.empty()) return std::nullopt;
  return saturate(*std::max_element(values.begin(), values.end()));
}

void HeadParts::check_fit(const AttentionOperands& operands) const {
  const Shape query = shape(operands.query, 4, "query");
  const Shape key = shape(operands.key, 4, "key");
  const Shape value = shape(operands.value, 4, "value");
  if (product(query) == 0 || product(key) == 0 || query[1] % key[1] != 0 || query[3] != key[3] ||
      key[1] != value[1] || key[2] != value[2]) {
    fail("the query {}, key {} and value {} do not fit, as batch x heads x tokens x size",
         to_text(query), to_text(key), to_text(value));
  }
  const Shape scores{query[0], query[1], query[2], key[2]};
  for (const TensorId mask : operands.masks) {
    if (!broadcasts_to(shape(mask), scores))
      fail("the mask or bias {} does not fit the scores {}", to_text(shape(mask)), to_text(scores));
  }
}

/// Leaves out the keys that no query sees, and the masks that then hide nothing. Gives the first
/// key that is left.
int64_t HeadParts::keep_seen_keys(AttentionOperands& operands, KeyBand band) {
  const int64_t keys = shape(operands.key)[2];
  const int64_t tokens = shape(operands.query)[2];
  for (const TensorId mask : operands.masks) {
    if (const auto values = builder_.masks().read_added(mask)) band = band & values->band;
  }
  band = band.within(tokens, keys);
  operands.key = slice(operands.key, 2, band.first, band.last + 1);
  operands.value = slice(operands.value, 2, band.first, band.last + 1);
  for (TensorId mask : std::exchange(operands.masks, {})) {
    const bool spans_keys = !shape(mask).empty() && shape(mask).back() == keys;
    if (spans_keys) mask = slice(mask, -1, band.first, band.last + 1);
    const auto values = builder_.masks().read_added(mask);
    if (!values || !values->is_open({tokens, band.last + 1 - band.first}))
      operands.masks.push_back(mask);
  }
  return band.first;
}

Attended HeadParts::attend(AttentionOperands operands) {
  Parts& add = *this;
  check_fit(operands);
  const int64_t tokens = shape(operands.query)[2];
  const int64_t past =
      operands.past.value_or(std::max<int64_t>(shape(operands.key)[2] - tokens, 0));
  KeyBand band;
  if (operands.is_causal) band.highest = past;
  if (operands.window > 0) band.lowest = past + 1 - std::min(operands.window, KeyBand::kOpen);
  const int64_t first = operands.keeps_all_keys ? 0 : keep_seen_keys(operands, band);
  const TensorType query = builder_.type(operands.query);
  const Shape key = shape(operands.key);
  // The heads that share a key head become one head with all their queries, so that any machine
  // reads its keys once.
  const auto in_heads = [&](TensorId data, int64_t heads) {
    return shape(data)[1] == heads ? data : reshape(data, {0, heads, -1, 0});
  };
  const auto grouped = [&](TensorId data) { return in_heads(data, key[1]); };
  const auto apart = [&](TensorId data) { return in_heads(data, query.shape[1]); };

  const double stated = node_.attributes.number("scale", 0);
  const double scale = stated != 0 ? stated : 1 / std::sqrt(real(key[3]));
  const TensorId keys = transpose(operands.key, {0, 1, 3, 2});
  TensorId scores = add("MatMul", {grouped(operands.query), keys});
  scores =
      add("Mul", {scores, builder_.constant({query.data, {}}, {as_element(scale, query.data)})});
  if (node_.attributes.number("softcap", 0) > 0) scores = add("Tanh", {scores});
  Attributes note;
  if (operands.is_bidirectional) note.set({"diagonals", Shape{1 - tokens, key[2] - 1}});
  for (const TensorId mask : operands.masks) scores = add("Add", {apart(scores), mask}, note);
  if (operands.is_causal)
    scores = add("Trilu", {apart(scores)}, {{"upper", 0}, {"k", band.highest - first}});
  if (band.lowest - first > 1 - tokens)
    scores = add("Trilu", {apart(scores)}, {{"upper", 1}, {"k", band.lowest - first}});
  const TensorId weights = add("Softmax", {scores}, {{"axis", -1}});
  return {apart(add("MatMul", {grouped(weights), operands.value})), apart(scores), apart(weights)};
}

}  // namespace npusim
