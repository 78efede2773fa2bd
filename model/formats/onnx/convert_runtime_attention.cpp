// ONNX Runtime's Attention and MultiHeadAttention, in the domain com.microsoft.
#include <optional>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "formats/onnx/converters.hpp"
#include "formats/onnx/runtime_cache.hpp"

namespace npusim {
namespace {

/// One buffer for past and present, of which `past_length` tokens are filled.
CacheUse shared_buffer(Builder& builder, TensorId past_length, int64_t added) {
  if (builder.type(past_length).elements() != 1)
    fail("its 'past_sequence_length' must be one number");
  const std::optional<double> filled = builder.graph().scalar(past_length);
  if (!filled) return {past_length};
  if (*filled < 0) fail("its 'past_sequence_length' is negative");
  return {past_length, checked_add(saturate(*filled), added)};
}

/// ONNX Runtime tells the kinds of padding masks apart by their shapes.
TensorId padding_mask(HeadParts& add, TensorId mask, const Shape& query, const Cache& cache) {
  const Shape shape = add.shape(mask);
  const int64_t batch = query[0];
  const int64_t keys = tokens_of(add.shape(cache.valid));
  if (shape.size() == 1 && contains(Shape{batch, 2 * batch, 3 * batch + 2}, shape[0]))
    return add.mask_of_lengths(add.slice(mask, 0, 0, batch), keys);
  if (shape.size() == 2 || shape.size() == 3) {
    const Axes missing = shape.size() == 2 ? Axes{1, 2} : Axes{1};
    return add("Unsqueeze", {over_valid_keys(add, mask, cache)}, {{"axes", missing}});
  }
  // Megatron's mask is a square that covers the longest sequence.
  if (shape.size() == 4 && shape[2] == shape[3] && shape[3] >= keys)
    return add.slice(add.slice(mask, 2, keys - query[2], keys), 3, 0, keys);
  fail("the mask {} fits no form for a batch of {} with {} keys", to_text(shape), batch, keys);
}

/// Adds the padding mask, the bias and the causal flag of Attention or MultiHeadAttention. Both
/// have the bias as the same input.
void add_masks(HeadParts& add, const SourceNode& node, size_t padding, const CacheUse& use,
               const Cache& keys, AttentionOperands& operands) {
  constexpr size_t bias = 5;
  const Shape query = add.shape(operands.query);
  if (node.has(padding)) {
    const TensorId mask = padding_mask(add, node.input(padding), query, keys);
    // Its integers are flags, and no bias.
    operands.masks.push_back(add.is_constant(mask) ? add.cast(mask, DataType::boolean) : mask);
  } else if (use.position != kAbsent && !use.total) {
    operands.masks.push_back(add.mask_of_lengths(use.position, add.shape(operands.key)[2]));
  }
  if (node.has(bias)) operands.masks.push_back(over_valid_keys(add, node.input(bias), keys));
  operands.is_causal = node.attributes.flag("unidirectional") && query[2] > 1;
}

/// The widths of query, key and value in the packed weights of Attention.
Shape packed_widths(const SourceNode& node, int64_t columns) {
  Shape widths = node.attributes.integers("qkv_hidden_sizes", Shape(3, columns / 3));
  const auto fits = [&](int64_t width) { return width > 0 && width < columns; };
  if (widths.size() != 3 || !all_of(widths, fits) || widths[0] + widths[1] + widths[2] != columns)
    fail("its weights have {} columns, which do not split into {} for query, key and value",
         columns, fmt::join(widths, " + "));
  return widths;
}

/// com.microsoft.Attention includes its input projections, and has one cache for keys and values.
Tensors convert_self_attention(Builder& builder, const SourceNode& node) {
  enum : size_t { kInput, kWeights, kBias, kMask, kPast, kPastLength = 6 };
  HeadParts add(builder, node);
  const int64_t tokens = add.shape(node.input(kInput), 3, "input")[1];
  const Shape widths = packed_widths(node, add.shape(node.input(kWeights), 2, "weights")[1]);
  TensorId packed = builder.emit(node.name, "MatMul", node.present({kInput, kWeights}));
  if (node.has(kBias)) packed = add("Add", {packed, node.input(kBias)});
  Tensors qkv = mapped(add.split(packed, widths),
                       [&](TensorId part) { return add.by_head(part, add.heads("num_heads")); });
  if (node.attributes.flag("do_rotary")) {
    const int64_t rotated = node.attributes.integer("rotary_embedding_dim", 0);
    const int64_t pairs = (rotated == 0 ? add.shape(qkv[0])[3] : rotated) / 2;
    const TensorType table{builder.type(packed).data, {tokens, pairs}};
    const TensorId cos = builder.constant(table);
    const TensorId sin = builder.constant(table);
    for (const size_t i : {0U, 1U}) qkv[i] = add.rotate(qkv[i], cos, sin, pairs);
  }

  AttentionOperands operands{qkv[0], qkv[1], qkv[2]};
  CacheUse use;
  Cache cache{qkv[1], qkv[1]};
  TensorId present = kAbsent;
  if (node.has(kPast) || (node.output_count > 1 && widths[1] == widths[2])) {
    if (node.has(kPast) && node.attributes.flag("past_present_share_buffer"))
      use = shared_buffer(builder, node.input(kPastLength), tokens);
    const auto layer = [&](TensorId part) { return add("Unsqueeze", {part}, {{"axes", 0}}); };
    const TensorId fresh = add("Concat", {layer(qkv[1]), layer(qkv[2])}, {{"axis", 0}});
    cache = extended(builder, node, kPast, fresh, use);
    present = cache.present;
    if (cache.valid != fresh) {
      operands.key = add("Squeeze", {add.slice(cache.valid, 0, 0, 1)}, {{"axes", 0}});
      operands.value = add("Squeeze", {add.slice(cache.valid, 0, 1, 2)}, {{"axes", 0}});
    }
  }
  add_masks(add, node, kMask, use, cache, operands);
  return {add.by_token(add.attend(operands).result), present};
}

/// [batch, tokens, heads, count, size] as `count` tensors of [batch, tokens, heads × size].
Tensors unpacked(HeadParts& add, TensorId packed, int64_t count, std::string_view role) {
  const Shape shape = add.shape(packed, 5, role);
  if (shape[2] != add.heads("num_heads") || shape[3] != count)
    fail("its packed '{}' is {}, but must be batch x tokens x {} x {} x size", role, to_text(shape),
         add.heads("num_heads"), count);
  return mapped(add.split(packed, Shape(count, 1), 3), [&](TensorId part) {
    return add.reshape(part, {0, 0, -1});
  });
}

Tensors query_key_and_value(HeadParts& add, const SourceNode& node) {
  const TensorId query = node.input(0);
  if (node.has(2)) return {query, node.input(1), node.input(2)};
  if (node.has(1)) {
    const Tensors pair = unpacked(add, node.input(1), 2, "key");
    return {query, pair[0], pair[1]};
  }
  if (add.shape(query).size() != 3) return unpacked(add, query, 3, "query");
  const int64_t features = add.shape(query)[2];
  if (features % 3 != 0) fail("its {} packed features are not 3 equal parts", features);
  return add.split(query, Shape(3, features / 3));
}

Tensors convert_multi_head_attention(Builder& builder, const SourceNode& node) {
  enum : size_t { kBias = 3, kMask, kPastKey = 6, kPastValue, kPastLength };
  HeadParts add(builder, node);
  const int64_t heads = add.heads("num_heads");
  Tensors qkv = query_key_and_value(add, node);
  add.shape(qkv[0], 3, "query");
  // Keys and values that come by head are a cross-attention's cache, and have had their bias.
  const auto is_by_head = [&](TensorId id) { return add.shape(id).size() == 4; };
  const Shape widths = mapped(qkv, [&](TensorId id) {
    return is_by_head(id) ? add.shape(id)[1] * add.shape(id)[3] : add.shape(id, 3, "key")[2];
  });
  const Shape all{widths[0] + widths[1] + widths[2]};
  if (node.has(kBias) && add.shape(node.input(kBias)) != all)
    fail("its 'bias' is {}, but must be {}", to_text(add.shape(node.input(kBias))), all[0]);
  const Tensors biases = node.has(kBias) ? add.split(node.input(kBias), widths) : Tensors{};
  for (size_t i = 0; i < qkv.size(); ++i) {
    if (is_by_head(qkv[i])) continue;
    qkv[i] = add.by_head(biases.empty() ? qkv[i] : add("Add", {qkv[i], biases[i]}), heads);
  }

  const CacheUse use = node.has(kPastKey) && node.has(kPastLength)
                           ? shared_buffer(builder, node.input(kPastLength), add.shape(qkv[1])[2])
                           : CacheUse{};
  const Cache keys = extended(builder, node, kPastKey, qkv[1], use);
  const Cache values = extended(builder, node, kPastValue, qkv[2], use);
  AttentionOperands operands{qkv[0], keys.valid, values.valid};
  operands.keeps_all_keys = node.output_count > 3;
  add_masks(add, node, kMask, use, keys, operands);
  const Attended attended = add.attend(operands);
  return {add.by_token(attended.result), keys.present, values.present, attended.scores};
}

/// The same node with the inputs at `order`.
SourceNode with_inputs_at(SourceNode node, const std::vector<size_t>& order) {
  node.inputs = mapped(order, [&](size_t i) { return node.has(i) ? node.inputs[i] : kAbsent; });
  return node;
}

Tensors convert_quantized_attention(Builder& builder, const SourceNode& node) {
  SourceNode plain = with_inputs_at(node, {0, 1, 2, 5, 8});
  const TensorId input = node.input(0);
  if (!is_float(builder.type(input).data))
    plain.inputs[0] = Parts(builder, node).cast(input, builder.type(node.input(3)).data);
  builder.mark_quantized(plain.inputs[0], DataType::u8);
  return convert_self_attention(builder, plain);
}

/// Beam search changes which sample's cache is read, but not how much.
Tensors convert_decoder_attention(Builder& builder, const SourceNode& node) {
  return convert_multi_head_attention(builder, with_inputs_at(node, {0, 1, 2, 10, 3, 4, 5, 6, 7}));
}

}  // namespace

void add_runtime_attention_converters(Converters& converters) {
  converters["com.microsoft.Attention"] = convert_self_attention;
  converters["com.microsoft.DecoderMaskedSelfAttention"] = convert_self_attention;
  converters["com.microsoft.QAttention"] = convert_quantized_attention;
  converters["com.microsoft.MultiHeadAttention"] = convert_multi_head_attention;
  converters["com.microsoft.DecoderMaskedMultiHeadAttention"] = convert_decoder_attention;
}

}  // namespace npusim
