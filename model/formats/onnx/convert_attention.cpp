// ONNX's own Attention, and the embeddings that go with attention.
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "formats/onnx/converters.hpp"
#include "formats/onnx/head_parts.hpp"

namespace npusim {
namespace {

/// ONNX's operands are [batch, tokens, features], or already [batch, heads, tokens, size].
TensorId heads_first(HeadParts& add, TensorId data, std::string_view heads) {
  const size_t rank = add.shape(data).size();
  if (rank != 3 && rank != 4) fail("its inputs must have 3 or 4 dimensions");
  return rank == 4 ? data : add.by_head(data, add.heads(heads));
}

TensorId in_form_of(HeadParts& add, TensorId input, TensorId result) {
  return add.shape(input).size() == 4 ? result : add.by_token(result);
}

/// A mask may stop short of the last keys, which it then hides.
void add_mask(HeadParts& add, TensorId mask, AttentionOperands& operands) {
  const Shape shape = add.shape(mask);
  const int64_t keys = add.shape(operands.key)[2];
  const bool is_short = !shape.empty() && shape.back() > 1 && shape.back() < keys;
  if (is_short && operands.keeps_all_keys) {
    Shape pads(2 * shape.size());
    pads.back() = keys - shape.back();
    mask = add("Pad", {mask}, {{"pads", pads}});
  } else if (is_short) {
    operands.key = add.slice(operands.key, 2, 0, shape.back());
    operands.value = add.slice(operands.value, 2, 0, shape.back());
  }
  operands.masks.push_back(mask);
}

Tensors convert_attention(Builder& builder, const SourceNode& node) {
  constexpr size_t past_key = 4;
  constexpr size_t valid_lengths = 6;
  HeadParts add(builder, node);
  const TensorId query = heads_first(add, node.input(0), "q_num_heads");
  Tensors present;
  for (const size_t operand : {1U, 2U}) {
    TensorId data = heads_first(add, node.input(operand), "kv_num_heads");
    if (node.has(operand + 3)) data = add("Concat", {node.input(operand + 3), data}, {{"axis", 2}});
    present.push_back(data);
  }
  AttentionOperands operands{query, present[0], present[1]};
  operands.keeps_all_keys = node.output_count > 3;
  if (node.has(3)) add_mask(add, node.input(3), operands);
  // The queries follow the past, or else end with the valid keys, or else start with the first key.
  operands.past = node.has(past_key) ? add.shape(node.input(past_key))[2] : 0;
  if (node.has(valid_lengths)) {
    const int64_t keys = add.shape(operands.key)[2];
    const int64_t valid = add.longest(node.input(valid_lengths)).value_or(keys);
    if (valid < 0 || valid > add.shape(present[0])[2])
      fail("its 'nonpad_kv_seqlen' is {}, but it has {} keys", valid, add.shape(present[0])[2]);
    operands.masks.push_back(add.mask_of_lengths(node.input(valid_lengths), keys));
    if (!node.has(past_key)) operands.past = std::max<int64_t>(valid - add.shape(query)[2], 0);
  }
  operands.is_causal = node.attributes.flag("is_causal");
  const Attended attended = add.attend(operands);
  return {in_form_of(add, node.input(0), attended.result), present[0], present[1], attended.scores};
}

Tensors convert_rotary_embedding(Builder& builder, const SourceNode& node) {
  HeadParts add(builder, node);
  const TensorId data = heads_first(add, node.input(0), "num_heads");
  const int64_t size = add.shape(data)[3];
  const int64_t rotated = node.attributes.integer("rotary_embedding_dim", 0);
  if (rotated < 0 || rotated > size) fail("'rotary_embedding_dim' does not fit heads of {}", size);
  const auto table = [&](size_t input) {
    const TensorId rows =
        node.has(3) ? add("Gather", {node.input(input), node.input(3)}) : node.input(input);
    return add("Unsqueeze", {rows}, {{"axes", 1}});
  };
  const TensorId cos = table(1);
  const TensorId sin = table(2);
  return {in_form_of(add, node.input(0),
                     add.rotate(data, cos, sin, (rotated == 0 ? size : rotated) / 2))};
}

/// ONNX Runtime gives a position for each token, or only that of the first.
TensorId token_positions(Builder& builder, HeadParts& add, TensorId given, int64_t batch,
                         int64_t tokens) {
  const TensorType type = builder.type(given);
  if (type.rank() == 2 && type.shape[1] == tokens && broadcasts_to(type.shape, {batch, tokens}))
    return given;
  if (type.elements() != 1)
    fail("its 'position_ids' is {}, but must be {}x{} or one number", to_text(type.shape), batch,
         tokens);
  const TensorId first = add.reshape(given, {1, 1});
  return tokens == 1 ? first : add("Add", {first, builder.constant({type.data, {1, tokens}})});
}

/// ONNX Runtime's RotaryEmbedding takes the positions before the tables. Without `num_heads`, only
/// the tables' width tells a head's size.
Tensors convert_runtime_rotary_embedding(Builder& builder, const SourceNode& node) {
  HeadParts add(builder, node);
  const Shape shape = add.shape(node.input(0));
  if (shape.size() != 3 && shape.size() != 4) fail("its input must have 3 or 4 dimensions");
  const bool is_by_head = shape.size() == 4;
  const int64_t rotated = node.attributes.integer("rotary_embedding_dim", 0);
  const int64_t width = add.shape(node.input(2), 2, "cos_cache")[1];
  const int64_t pairs = rotated == 0 ? width : rotated / 2;
  if (pairs < 1 || pairs > width || add.shape(node.input(3)) != add.shape(node.input(2)))
    fail("its tables {} and {} do not fit {} rotated pairs", to_text(add.shape(node.input(2))),
         to_text(add.shape(node.input(3))), pairs);

  TensorId data = node.input(0);
  if (!is_by_head) {
    const bool is_stated = rotated != 0 || node.attributes.integer("num_heads", 0) != 0;
    if (!is_stated && (shape[2] == 0 || shape[2] % (2 * pairs) != 0))
      fail("its tables are for heads of {}, which do not divide {} features", 2 * pairs, shape[2]);
    data = add.split_heads(data, is_stated ? add.heads("num_heads") : shape[2] / (2 * pairs));
  }
  const TensorId positions =
      token_positions(builder, add, node.input(1), shape[0], shape[is_by_head ? 2 : 1]);
  const auto table = [&](size_t input) {
    const TensorId rows = add("Gather", {add.slice(node.input(input), 1, 0, pairs), positions});
    return add("Unsqueeze", {rows}, {{"axes", is_by_head ? 1 : 2}});
  };
  const TensorId cos = table(2);
  const TensorId sin = table(3);
  const TensorId result = add.rotate(data, cos, sin, pairs);
  return {is_by_head ? result : add.reshape(result, shape)};
}

/// BERT's input: the embeddings of words, positions and segments, their norm, and the length of
/// each sample.
Tensors convert_embed_layer_norm(Builder& builder, const SourceNode& node) {
  enum : size_t { kWords, kSegments, kWordTable, kPositionTable, kSegmentTable, kScale, kBias };
  enum : size_t { kMask = 7, kPositions };
  HeadParts add(builder, node);
  const Shape ids = add.shape(node.input(kWords), 2, "input_ids");
  const TensorId table = node.input(kPositionTable);
  const int64_t rows = add.shape(table, 2, "position_embedding")[0];
  // In QEmbedLayerNormalization, the inputs from kPositions on are scales.
  const bool has_positions = node.type == "EmbedLayerNormalization" && node.has(kPositions);
  if (!has_positions && rows < ids[1])
    fail("its 'position_embedding' has {} rows, too few for {} tokens", rows, ids[1]);

  add.shape(node.input(kWordTable), 2, "word_embedding");
  TensorId sum = add("Gather", {node.input(kWordTable), node.input(kWords)});
  sum = add("Add", {sum, has_positions ? add("Gather", {table, node.input(kPositions)})
                                       : add.slice(table, 0, 0, ids[1])});
  if (node.has(kSegments))
    sum = add("Add", {sum, add("Gather", {node.input(kSegmentTable), node.input(kSegments)})});
  if (!is_float(builder.type(sum).data)) sum = add.cast(sum, DataType::f32);
  Tensors inputs{sum, node.input(kScale)};
  append(inputs, node.present({kBias}));
  const TensorId result = builder.emit(node.name, "LayerNormalization", inputs, node.attributes);
  const TensorId lengths =
      node.has(kMask) ? add("ReduceSum", {node.input(kMask)}, {{"axes", 1}, {"keepdims", 0}})
                      : builder.constant({DataType::i32, {ids[0]}});
  return {result, lengths, sum};
}

}  // namespace

void add_attention_converters(Converters& converters) {
  converters["Attention"] = convert_attention;
  converters["RotaryEmbedding"] = convert_rotary_embedding;
  converters["com.microsoft.RotaryEmbedding"] = convert_runtime_rotary_embedding;
  converters["com.microsoft.EmbedLayerNormalization"] = convert_embed_layer_norm;
  converters["com.microsoft.QEmbedLayerNormalization"] = convert_embed_layer_norm;
}

}  // namespace npusim
