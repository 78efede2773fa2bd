// ONNX Runtime's GroupQueryAttention, in the domain com.microsoft.
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "formats/onnx/converters.hpp"
#include "formats/onnx/runtime_cache.hpp"

namespace npusim {
namespace {

/// The inputs of GroupQueryAttention.
struct Grouped {
  enum : size_t {
    kQuery,
    kKey,
    kValue,
    kPastKey,
    kPastValue,
    kLengths,
    kTotal,
    kCos,
    kSin,
    kPositions,
    kBias,
    kQueryNorm = 14,
    kKeyNorm
  };
};

/// The tokens of the longest sample after this step, if known. `seqlens_k` holds one less.
std::optional<int64_t> valid_tokens(const HeadParts& add, const SourceNode& node) {
  const std::optional<int64_t> last = add.longest(node.input(Grouped::kLengths));
  if (last && *last < 0) fail("its 'seqlens_k' is negative");
  return last ? std::optional(checked_add(*last, 1)) : std::nullopt;
}

/// No attribute says that the cache is a shared buffer: it is one if the total fits in it.
CacheUse grouped_cache_use(Builder& builder, const SourceNode& node, const Shape& fresh) {
  const HeadParts add(builder, node);
  const int64_t held =
      node.has(Grouped::kPastKey) ? add.shape(node.input(Grouped::kPastKey), 4, "past_key")[2] : 0;
  const bool slides = node.attributes.flag("sliding_window_cache");
  const int64_t window = node.attributes.integer("local_window_size", -1);
  if (slides && (window < 1 || window > held))
    fail("its sliding cache of {} tokens needs a 'local_window_size' from 1 to that, not {}", held,
         window);
  const std::optional<int64_t> valid = valid_tokens(add, node);
  std::optional<int64_t> stated = add.longest(node.input(Grouped::kTotal));
  if (!stated && valid) stated = std::max(*valid, fresh[2]);
  if (!stated) {
    if (held > 0 && !slides) {
      builder.notice(
          Diagnostic{"cache-length",
                     "GroupQueryAttention's total_sequence_length is known only at run time, so "
                     "its cache is taken to be full and to grow; for a shared buffer, give that "
                     "input with --value"}
              .as_warning());
    }
    return {kAbsent, std::nullopt, slides};
  }
  const int64_t total = *stated;
  if (total < std::max<int64_t>(fresh[2], 1) || (total > held + fresh[2] && !slides))
    fail("its 'total_sequence_length' is {}, but the cache holds {} tokens and the step adds {}",
         total, held, fresh[2]);
  if (valid > total)
    fail("its 'seqlens_k' stands for {} tokens, but its 'total_sequence_length' is {}", *valid,
         total);
  if (total > held) return {kAbsent, total, slides};
  return {builder.constant({DataType::i64, {fresh[0]}}), total};
}

/// The reader gives a cache whose head size the file leaves open a size of 0. Here it gets its own.
SourceNode with_head_size(Builder& builder, SourceNode node, int64_t size) {
  for (const size_t past : {Grouped::kPastKey, Grouped::kPastValue}) {
    if (!node.has(past)) continue;
    TensorType type = builder.type(node.input(past));
    if (type.rank() != 4 || type.shape[3] != 0) continue;
    type.shape[3] = size;
    const std::string name = builder.graph().tensor(node.input(past)).name;
    node.inputs[past] = builder.input(name, type);
  }
  return node;
}

/// Applies the rotary embedding to the query and the key. Without position ids, the tokens take the
/// tables' last rows before row `total`.
void rotate_grouped(HeadParts& add, const SourceNode& node, int64_t total, Tensors& qkv) {
  const Shape size = add.shape(node.input(Grouped::kCos), 2, "cos_cache");
  if (add.shape(node.input(Grouped::kSin)) != size) fail("its two tables differ in shape");
  if (size[0] < total) fail("its 'cos_cache' has {} rows, too few for {} tokens", size[0], total);
  const int64_t tokens = add.shape(qkv[0])[2];
  const auto table = [&](size_t input) {
    if (!node.has(Grouped::kPositions))
      return add.slice(node.input(input), 0, std::max<int64_t>(total - tokens, 0), total);
    add.shape(node.input(Grouped::kPositions), 2, "position_ids");
    const TensorId rows = add("Gather", {node.input(input), node.input(Grouped::kPositions)});
    return add("Unsqueeze", {rows}, {{"axes", 1}});
  };
  const TensorId cos = table(Grouped::kCos);
  const TensorId sin = table(Grouped::kSin);
  for (const size_t i : {0U, 1U}) {
    if (add.shape(qkv[i])[2] > 0) qkv[i] = add.rotate(qkv[i], cos, sin, size[1]);
  }
}

Tensors grouped_operands(HeadParts& add, const SourceNode& node) {
  const int64_t heads = add.heads("num_heads");
  const int64_t key_heads = add.heads("kv_num_heads");
  if (heads % key_heads != 0) fail("{} key heads do not divide {} query heads", key_heads, heads);
  Tensors qkv;
  if (node.has(Grouped::kKey)) {
    qkv = {node.input(Grouped::kQuery), node.input(Grouped::kKey), node.input(Grouped::kValue)};
  } else {
    const int64_t features = add.shape(node.input(Grouped::kQuery), 3, "query")[2];
    const int64_t all = checked_add(heads, checked_mul(2, key_heads));
    if (features % all != 0)
      fail("{} heads in all do not divide {} packed features", all, features);
    const int64_t size = features / all;
    qkv =
        add.split(node.input(Grouped::kQuery), {heads * size, key_heads * size, key_heads * size});
  }
  const auto by_head = [&](TensorId data, int64_t count, size_t norm) {
    data = add.split_heads(data, count);
    if (node.has(norm)) data = add("RMSNormalization", {data, node.input(norm)}, {{"axis", -1}});
    return add.transpose(data, {0, 2, 1, 3});
  };
  return {by_head(qkv[0], heads, Grouped::kQueryNorm),
          by_head(qkv[1], key_heads, Grouped::kKeyNorm), add.by_head(qkv[2], key_heads)};
}

/// Hides the keys past each sample's length. `dropped` tokens have left a sliding cache.
void mask_padding(Builder& builder, const SourceNode& node, int64_t dropped,
                  AttentionOperands& operands) {
  HeadParts add(builder, node);
  const Shape query = add.shape(operands.query);
  TensorId lengths = node.input(Grouped::kLengths);
  const std::optional<int64_t> valid = valid_tokens(add, node);
  if (valid) {
    const TensorId shift = builder.constant({builder.type(lengths).data, {}}, {real(1 - dropped)});
    lengths = add("Add", {lengths, shift});
    operands.past = std::max<int64_t>(*valid - dropped - query[2], 0);
  }
  // A lone sample of unknown length is as long as the total.
  if (valid || query[0] > 1)
    operands.masks.push_back(add.mask_of_lengths(lengths, add.shape(operands.key)[2]));
}

/// A head's sink or a smooth softmax adds one term to each row's sum, which is left out.
Tensors convert_group_query_attention(Builder& builder, const SourceNode& source) {
  if (source.attributes.integer("kv_cache_bit_width", 0) == 4)
    fail("a cache of packed 4-bit numbers is not supported");
  HeadParts add(builder, source);
  Tensors qkv = grouped_operands(add, source);
  const Shape query = add.shape(qkv[0]);
  const SourceNode node = with_head_size(builder, source, query[3]);
  const Shape fresh = add.shape(qkv[1]);
  const CacheUse use = grouped_cache_use(builder, node, fresh);
  if (node.attributes.flag("do_rotary"))
    rotate_grouped(add, node, use.total.value_or(query[2]), qkv);
  const Cache keys = extended(builder, node, Grouped::kPastKey, qkv[1], use);
  const Cache values = extended(builder, node, Grouped::kPastValue, qkv[2], use);

  AttentionOperands operands{qkv[0], keys.valid, values.valid};
  const int64_t held = add.shape(keys.valid)[2];
  const int64_t dropped = use.slides ? use.total.value_or(held) - held : 0;
  mask_padding(builder, node, dropped, operands);
  if (node.has(Grouped::kBias)) {
    const TensorId bias = node.input(Grouped::kBias);
    const int64_t spanned = add.shape(bias).empty() ? 0 : add.shape(bias).back();
    operands.masks.push_back(use.slides && spanned >= held
                                 ? add.slice(bias, -1, spanned - held, spanned)
                                 : over_valid_keys(add, bias, keys));
  }
  operands.is_bidirectional = !node.attributes.flag("causal", true);
  operands.is_causal = query[2] > 1 && !operands.is_bidirectional;
  // Scores that are an output span all keys, whatever the window.
  constexpr int64_t after_softmax = 2;
  const int64_t scores_wanted = node.attributes.integer("qk_output", 0);
  operands.keeps_all_keys = scores_wanted != 0;
  if (scores_wanted == 0)
    operands.window = std::max<int64_t>(node.attributes.integer("local_window_size", 0), 0);
  const Attended attended = add.attend(operands);
  return {add.by_token(attended.result), keys.present, values.present,
          scores_wanted == after_softmax ? attended.weights : attended.scores};
}

}  // namespace

void add_grouped_attention_converters(Converters& converters) {
  converters["com.microsoft.GroupQueryAttention"] = convert_group_query_attention;
}

}  // namespace npusim
