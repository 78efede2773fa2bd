// The mixers that attend. Within them, tensors are [sequences, heads, tokens, size].
#include <fmt/format.h>

#include <array>

#include "workloads/generative/layers.hpp"

namespace npusim::generative {
namespace {

/// Which keys the queries see. The last keys are those of the queries' own tokens.
struct Sight {
  bool is_causal = false;
  int64_t ahead = 0;
  int64_t window = 0;
  bool caps_scores = false;
};

TensorId attend(Writer& add, const std::string& name, TensorId query, TensorId key, TensorId value,
                const Sight& sight) {
  const Shape by_head = add.shape(query);
  const int64_t batch = by_head[0];
  const int64_t tokens = by_head[2];
  const int64_t key_heads = add.shape(key)[1];
  const int64_t keys = add.shape(key)[2];
  // Query heads that share a key head are merged into one head with all their queries.
  const int64_t rows = by_head[1] / key_heads * tokens;
  TensorId scores =
      add(name + "scores", "MatMul",
          {add.reshape(name + "group_queries", query, {batch, key_heads, rows, by_head[3]}),
           add.transpose(name + "turn_keys", key, {0, 1, 3, 2})});
  if (sight.caps_scores) scores = add(name + "cap", "Tanh", {scores});
  scores = add.reshape(name + "by_head", scores, {batch, by_head[1], tokens, keys});
  if (sight.is_causal && tokens > sight.ahead + 1)
    scores = add(name + "causal_mask", "Trilu", {scores},
                 {{"upper", 0}, {"k", keys - tokens + sight.ahead}});
  if (sight.window > 0 && keys > sight.window)
    scores = add(name + "window_mask", "Trilu", {scores},
                 {{"upper", 1}, {"k", keys - tokens - sight.window + 1}});
  scores = add(name + "softmax", "Softmax", {scores}, {{"axis", -1}});
  const TensorId result =
      add(name + "weigh", "MatMul",
          {add.reshape(name + "group_weights", scores, {batch, key_heads, rows, keys}), value});
  return add.reshape(name + "ungroup", result, {batch, by_head[1], tokens, add.width(value)});
}

TensorId by_token(Writer& add, const std::string& name, TensorId heads) {
  const Shape shape = add.shape(heads);
  return add.reshape(name + "join_heads", add.transpose(name + "by_token", heads, {0, 2, 1, 3}),
                     {shape[0], shape[2], shape[1] * shape[3]});
}

/// Gives [sequences, tokens, heads, size].
TensorId in_heads(Writer& add, const std::string& name, TensorId rows, int64_t heads) {
  const Shape shape = add.shape(rows);
  return add.reshape(name + "_heads", rows, {shape[0], shape[1], heads, shape[2] / heads});
}

TensorId heads_first(Writer& add, const std::string& name, TensorId heads) {
  return add.transpose(name + "_by_head", heads, {0, 2, 1, 3});
}

/// Turns the first `rotated` elements of each head.
TensorId with_positions(Writer& add, const std::string& of, TensorId data, int64_t rotated) {
  if (rotated == 0) return data;
  const std::string name = of + "_rotary";
  const TensorType angles{DataType::f16, {1, 1, add.shape(data)[2], rotated}};
  const TensorId cos = add.input_of_the_step("cos", angles);
  const TensorId sin = add.input_of_the_step("sin", angles);
  const int64_t rest = add.width(data) - rotated;
  std::vector<TensorId> parts =
      add.split(name + ".part", data, rest > 0 ? Shape{rotated, rest} : Shape{rotated});
  const std::vector<TensorId> halves = add.split(name + ".halves", parts[0], Shape(2, rotated / 2));
  const TensorId turned =
      add.join(name + ".swap", {add(name + ".negate", "Neg", {halves[1]}), halves[0]}, -1);
  parts[0] = add(name + ".sum", "Add",
                 {add(name, "Mul", {parts[0], cos}), add(name + ".sin", "Mul", {turned, sin})});
  return add.join(name + ".whole", parts, -1);
}

TensorId cache_of(Writer& add, const std::string& name, Shape shape) {
  return add.state(name + "_cache", {add.cache_type().value_or(DataType::f32), std::move(shape)});
}

/// The rows of `cached` earlier tokens, and then `fresh`.
TensorId behind_cache(Writer& add, const std::string& name, TensorId fresh, int64_t cached,
                      Pass::Cache cache) {
  if (cache == Pass::Cache::none) return fresh;
  Shape earlier = add.shape(fresh);
  earlier[2] = cached;
  TensorId all = fresh;
  if (cached > 0) {
    all = add.join(name + "_append", {cache_of(add, name, earlier), fresh}, 2);
  } else if (const std::optional<DataType> type = add.cache_type()) {
    all = add(name + "_cast", "Cast", {fresh}, {{"to", std::string(name_of(*type))}});
  }
  return cache == Pass::Cache::grows ? add.keep(all) : all;
}

/// A tower's patches come square by square. The squares at an image's edges are smaller, and those
/// of one size go together.
TensorId attend_in_squares(Writer& add, const std::array<TensorId, 3>& operands, const Pass& pass,
                           int64_t side) {
  const auto pieces_along = [&](int64_t length) {
    return std::array{std::pair(side, length / side), std::pair(length % side, int64_t{1})};
  };
  std::map<int64_t, int64_t, std::greater<>> squares;
  for (const auto& [height, down] : pieces_along(pass.rows)) {
    for (const auto& [width, across] : pieces_along(pass.cols)) {
      if (height * down * width * across > 0) squares[height * width] += down * across;
    }
  }
  const Shape whole = add.shape(operands[0]);
  std::vector<TensorId> results;
  int64_t first = 0;
  for (const auto& square : squares) {
    const int64_t tokens = square.first * square.second;
    const std::string name = fmt::format("self_attn.squares_of_{}.", square.first);
    const auto cut = [&](const char* role, TensorId all) {
      return add.reshape(name + role,
                         add.slice(name + role + "_part", all, 2, first, first + tokens),
                         {whole[0], whole[1] * square.second, square.first, whole[3]});
    };
    const TensorId query = cut("q", operands[0]);
    const TensorId key = cut("k", operands[1]);
    results.push_back(add.reshape(name + "in_a_row",
                                  attend(add, name, query, key, cut("v", operands[2]), {}),
                                  {whole[0], whole[1], tokens, whole[3]}));
    first += tokens;
  }
  return add.join("self_attn.all_squares", results, 2);
}

/// The keys and the values that the tokens of `input` see.
std::pair<TensorId, TensorId> keys_and_values(Writer& add, const Attention& part, const Pass& pass,
                                              TensorId input) {
  using Keys = Attention::Keys;
  const int64_t batch = add.shape(input)[0];
  const int64_t width = part.key_heads * part.head_size;
  const int64_t cached = part.window > 0 ? std::min(pass.past, part.window - 1) : pass.past;
  if (part.keys == Keys::of_another_layer) {
    const Shape all{batch, part.key_heads, cached + add.shape(input)[1], part.head_size};
    const TensorId key = cache_of(add, "self_attn.k", all);
    return {key, cache_of(add, "self_attn.v", all)};
  }
  const auto projected = [&](const std::string& name, bool has_bias) {
    const TensorId rows =
        part.keys == Keys::from_the_prefix ? cache_of(add, name, {batch, pass.past, width}) : input;
    return in_heads(add, name, add.linear(name + "_proj", rows, width, has_bias), part.key_heads);
  };
  const auto behind_the_past = [&](const std::string& name, TensorId fresh) {
    return part.keys == Keys::from_the_prefix ? fresh
                                              : behind_cache(add, name, fresh, cached, pass.cache);
  };
  const bool has_bias = part.biases != Attention::Biases::none;
  const TensorId raw =
      projected("self_attn.k", has_bias && part.biases != Attention::Biases::all_but_keys);
  TensorId key =
      heads_first(add, "self_attn.k", part.norms_heads ? add.norm("self_attn.k_norm", raw) : raw);
  if (part.keys != Keys::from_the_prefix)
    key = with_positions(add, "self_attn.k", key, part.rotated);
  key = behind_the_past("self_attn.k", key);
  TensorId value = part.keys == Keys::also_values ? raw : projected("self_attn.v", has_bias);
  if (part.norms_values)
    value = add.norm("self_attn.v_norm", value, {false, Norms::Place::before, false});
  return {key, behind_the_past("self_attn.v", heads_first(add, "self_attn.v", value))};
}

/// Every key is expanded from the cache, as it would be stored without the latent vector.
TensorId attend_expanded(Writer& add, const LatentAttention& part, TensorId query, TensorId cache,
                         const Sight& sight) {
  const Shape shape = add.shape(cache);
  const std::vector<TensorId> stored =
      add.split("self_attn.stored", cache, {part.rank, part.rotated});
  const TensorId expanded =
      add.linear("self_attn.kv_b_proj",
                 add.reshape("self_attn.latent", stored[0], {shape[0], shape[2], part.rank}),
                 part.heads * (part.unrotated + part.value_size));
  const std::vector<TensorId> own = add.split(
      "self_attn.kv_parts",
      heads_first(add, "self_attn.kv", in_heads(add, "self_attn.kv", expanded, part.heads)),
      {part.unrotated, part.value_size});
  const TensorId shared = add("self_attn.k_shared", "Expand", {stored[1]},
                              {{"shape", Shape{shape[0], part.heads, shape[2], part.rotated}}});
  return attend(add, "self_attn.", query, add.join("self_attn.k", {own[0], shared}, -1), own[1],
                sight);
}

/// The expansion's weights go to the queries and the results, so that all heads attend to the cache
/// as it is.
TensorId attend_absorbed(Writer& add, const LatentAttention& part, TensorId unrotated,
                         TensorId rotated, TensorId cache, const Sight& sight) {
  const auto for_each_head = [&](TensorId rows, int64_t outputs) {
    return add("self_attn.kv_b_proj", "MatMul",
               {rows, add.weights({part.heads, add.width(rows), outputs})});
  };
  const TensorId query =
      add.join("self_attn.q", {for_each_head(unrotated, part.rank), rotated}, -1);
  return for_each_head(attend(add, "self_attn.", query, cache,
                              add.slice("self_attn.latent", cache, 3, 0, part.rank), sight),
                       part.value_size);
}

bool absorbing_saves_macs(const LatentAttention& part, int64_t tokens, int64_t past) {
  const double scores = real(tokens) * real(past + tokens);
  const int64_t expanded = part.unrotated + part.value_size;
  return past > 0 && (tokens == 1 || scores * real(2 * part.rank - expanded) <
                                         real(past) * real(part.rank * expanded));
}

}  // namespace

TensorId add_mixer(Writer& add, const Attention& part, const Pass& pass, TensorId input) {
  using Biases = Attention::Biases;
  const int64_t size = part.head_size;
  const Shape sizes(part.gates_output ? 2 : 1, size);
  const TensorId projected = add.linear(
      "self_attn.q_proj", input, part.heads * size * count_of(sizes), part.biases != Biases::none);
  const std::vector<TensorId> halves =
      add.split("self_attn.q_and_gate", in_heads(add, "self_attn.q", projected, part.heads), sizes);
  const TensorId normed = part.norms_heads ? add.norm("self_attn.q_norm", halves[0]) : halves[0];
  const TensorId query =
      with_positions(add, "self_attn.q", heads_first(add, "self_attn.q", normed), part.rotated);
  const auto [key, value] = keys_and_values(add, part, pass, input);

  TensorId result = pass.rows > 0 && part.window > 0
                        ? attend_in_squares(add, {query, key, value}, pass, part.window)
                        : attend(add, "self_attn.", query, key, value,
                                 {pass.is_causal, pass.ahead, part.window, part.caps_scores});
  // A sink takes a share of each row's softmax, and so scales the result.
  if (part.has_sinks)
    result = add("self_attn.sinks", "Mul", {result, add.weights({part.heads, 1, 1})});
  result = by_token(add, "self_attn.", result);
  if (part.gates_output) {
    const TensorId gate = add.reshape("self_attn.gate_rows", halves[1], add.shape(result));
    result = add("self_attn.gating", "Mul", {result, add("self_attn.gate", "Sigmoid", {gate})});
  }
  return add.linear("self_attn.o_proj", result, add.width(input),
                    part.biases != Biases::none && part.biases != Biases::inputs);
}

TensorId add_mixer(Writer& add, const LatentAttention& part, const Pass& pass, TensorId input) {
  const int64_t width = part.heads * (part.unrotated + part.rotated);
  const TensorId projected =
      part.query_rank == 0
          ? add.linear("self_attn.q_proj", input, width)
          : add.linear(
                "self_attn.q_b_proj",
                add.norm("self_attn.q_a_layernorm",
                         add.linear("self_attn.q_a_proj", input, part.query_rank, part.has_bias)),
                width);
  std::vector<TensorId> query = add.split(
      "self_attn.q_parts",
      heads_first(add, "self_attn.q", in_heads(add, "self_attn.q", projected, part.heads)),
      {part.unrotated, part.rotated});
  query[1] = with_positions(add, "self_attn.q", query[1], part.rotated);

  const Shape shape = add.shape(input);
  const int64_t stored = part.rank + part.rotated;
  const std::vector<TensorId> row = add.split(
      "self_attn.kv_a_parts",
      add.reshape("self_attn.kv_a_head",
                  add.linear("self_attn.kv_a_proj_with_mqa", input, stored, part.has_bias),
                  {shape[0], 1, shape[1], stored}),
      {part.rank, part.rotated});
  const TensorId latent = add.norm("self_attn.kv_a_layernorm", row[0]);
  const TensorId fresh = add.join(
      "self_attn.kv_row", {latent, with_positions(add, "self_attn.k", row[1], part.rotated)}, -1);
  const TensorId cache = behind_cache(add, "self_attn.kv", fresh, pass.past, pass.cache);

  const Sight sight{pass.is_causal, pass.ahead};
  const TensorId result =
      absorbing_saves_macs(part, shape[1], pass.past)
          ? attend_absorbed(add, part, query[0], query[1], cache, sight)
          : attend_expanded(add, part, add.join("self_attn.q", query, -1), cache, sight);
  return add.linear("self_attn.o_proj", by_token(add, "self_attn.", result), shape[2],
                    part.has_bias);
}

void add_cross_cache(Writer& add, const Attention& part, TensorId encoded) {
  for (const auto& [name, has_bias] :
       {std::pair("encoder_attn.k", false), std::pair("encoder_attn.v", true)}) {
    const TensorId rows =
        add.linear(fmt::format("{}_proj", name), encoded, part.heads * part.head_size, has_bias);
    behind_cache(add, name, heads_first(add, name, in_heads(add, name, rows, part.heads)), 0,
                 Pass::Cache::grows);
  }
}

TensorId add_cross_attention(Writer& add, const Attention& part, int64_t keys, TensorId input) {
  const std::string name = "encoder_attn.q";
  const TensorId rows = add.linear(name + "_proj", input, part.heads * part.head_size, true);
  const TensorId query = heads_first(add, name, in_heads(add, name, rows, part.heads));
  const Shape all{add.shape(input)[0], part.heads, keys, part.head_size};
  const TensorId key = cache_of(add, "encoder_attn.k", all);
  const TensorId result =
      attend(add, "encoder_attn.", query, key, cache_of(add, "encoder_attn.v", all), {});
  return add.linear("encoder_attn.o_proj", by_token(add, "encoder_attn.", result), add.width(input),
                    true);
}

}  // namespace npusim::generative
