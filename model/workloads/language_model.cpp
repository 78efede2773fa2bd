#include "workloads/language_model.hpp"

#include <fmt/format.h>

#include "io/text.hpp"

namespace npusim {
namespace {

/// Sampling draws among this many of the best tokens, as transformers does unless told otherwise.
constexpr int64_t kSampledAmong = 50;

using Head = LanguageModel::Head;

bool answers_every_token(const LanguageModel& model) {
  return model.head.kind == Head::Kind::token_labels ||
         model.head.kind == Head::Kind::hidden_states;
}

/// Names the operators after the modules of Hugging Face's transformers.
class DecoderBuilder {
 public:
  explicit DecoderBuilder(const Generation& generation)
      : asked_(generation), model_(generation.model), cache_(generation.cache) {
    if (!cache_ && model_.checkpoint) cache_ = model_.checkpoint->cache;
  }

  Graph build(std::vector<Step>& steps) && {
    table_ = weights({model_.vocabulary, model_.hidden});
    const bool ends_each_step = answers_every_token(model_);
    TensorId hidden = 0;
    for (Step& step : steps) {
      if (&step != steps.data() && !ends_each_step) {
        // All steps share one block of logits, so an earlier step's result is only handed on.
        graph_.add_output(prefix_ + "hidden", hidden);
        graph_.mark_handed_on(hidden);
      }
      if (steps.size() > 1)
        prefix_ = step.is_prefill ? fmt::format("prefill{}/", step.past + step.tokens)
                                  : fmt::format("decode{}/", step.past + 1);
      hidden = add_step(step);
      if (ends_each_step) add_answers(step, hidden);
    }
    if (!ends_each_step) add_last_block(steps, hidden);
    return std::move(graph_);
  }

 private:
  void add_last_block(std::vector<Step>& steps, TensorId hidden) {
    prefix_ = scope_ = "";
    layers_ = nullptr;
    block_ = {block_.number + 1, 0};
    for (Step& step : steps) {
      if (step.past + step.tokens < asked_.prompt) continue;
      step.blocks.push_back({block_.number, 1});
      block_.times += step.times;
    }
    hidden = last_token(hidden);
    if (model_.generates()) {
      graph_.add_output("token", sample(logits(hidden)));
    } else {
      graph_.add_output("logits", linear("score", hidden, model_.head.labels, false));
    }
  }

  void add_answers(Step& step, TensorId hidden) {
    begin_block(step, nullptr);
    hidden = norm("norm", hidden);
    if (model_.head.kind == Head::Kind::token_labels) {
      graph_.add_output(prefix_ + "logits", linear("score", hidden, model_.head.labels, true));
    } else {
      graph_.add_output(prefix_ + "last_hidden_state", hidden);
    }
  }

  /// `layers` is null for a block before or after them.
  void begin_block(Step& step, const LanguageModel::Layers* layers) {
    const int64_t times = layers != nullptr ? layers->count : 1;
    block_ = {graph_.nodes().empty() ? 0 : block_.number + 1, checked_mul(step.times, times)};
    step.blocks.push_back({block_.number, times});
    scope_ = layers != nullptr ? scope_of(*layers) : "";
    layers_ = layers;
  }

  TensorId add_step(Step& step) {
    tokens_ = step.tokens;
    begin_block(step, nullptr);
    const TensorId ids = input("input_ids", {DataType::i32, {asked_.batch, tokens_}});
    TensorId hidden = add("embed_tokens", "Gather", {table_, ids});
    const TensorType angles{DataType::f16, {1, 1, tokens_, model_.rotated}};
    cos_ = input("cos", angles);
    sin_ = input("sin", angles);
    for (const LanguageModel::Layers& layers : model_.layers) {
      begin_block(step, &layers);
      hidden = layer(hidden, layers, step.past);
    }
    return hidden;
  }

  std::string scope_of(const LanguageModel::Layers& layers) const {
    if (model_.layers.size() == 1) return "layers.";
    const bool needs_its_number = any_of(model_.layers, [&](const LanguageModel::Layers& other) {
      return &other != &layers && other.window == layers.window &&
             other.has_experts == layers.has_experts;
    });
    return fmt::format("{}{}layers.{}", layers.window > 0 ? "window_" : "",
                       layers.has_experts ? "expert_" : "",
                       needs_its_number ? fmt::format("{}.", layers.first) : "");
  }

  TensorId layer(TensorId hidden, const LanguageModel::Layers& layers, int64_t past) {
    TensorId result = attention(norm("input_layernorm", hidden), layers.window, past);
    if (model_.norms_results) result = norm("attention_result_norm", result);
    hidden = add("attention_residual", "Add", {hidden, result});
    const TensorId normed = norm("mlp_input_norm", hidden);
    result = layers.has_experts ? mixture(normed) : mlp(normed);
    if (model_.norms_results) result = norm("mlp_result_norm", result);
    return add("mlp_residual", "Add", {hidden, result});
  }

  TensorId attention(TensorId input, int64_t window, int64_t past) {
    const int64_t batch = asked_.batch;
    const int64_t size = model_.head_size;
    const int64_t cached = window > 0 ? std::min(past, window - 1) : past;
    const int64_t keys = cached + tokens_;
    const TensorId query = heads("self_attn.q", input, model_.heads, true);
    const TensorId key =
        cache("self_attn.k", heads("self_attn.k", input, model_.key_heads, true), cached);
    const TensorId value =
        cache("self_attn.v", heads("self_attn.v", input, model_.key_heads, false), cached);

    // Query heads that share a key head are merged into one head with all their queries.
    const int64_t rows = model_.heads / model_.key_heads * tokens_;
    TensorId scores =
        add("self_attn.scores", "MatMul",
            {reshape("self_attn.group_queries", query, {batch, model_.key_heads, rows, size}),
             transpose("self_attn.turn_keys", key, {0, 1, 3, 2})});
    if (model_.caps_scores) scores = add("self_attn.cap", "Tanh", {scores});
    scores = reshape("self_attn.by_head", scores, {batch, model_.heads, tokens_, keys});
    if (tokens_ > 1)
      scores = add("self_attn.causal_mask", "Trilu", {scores}, {{"upper", 0}, {"k", cached}});
    if (window > 0 && keys > window)
      scores = add("self_attn.window_mask", "Trilu", {scores},
                   {{"upper", 1}, {"k", cached - window + 1}});
    scores = add("self_attn.softmax", "Softmax", {scores}, {{"axis", -1}});
    TensorId result = add(
        "self_attn.weigh", "MatMul",
        {reshape("self_attn.group_weights", scores, {batch, model_.key_heads, rows, keys}), value});
    result = reshape("self_attn.ungroup", result, {batch, model_.heads, tokens_, size});
    result = reshape("self_attn.join_heads", transpose("self_attn.by_token", result, {0, 2, 1, 3}),
                     {batch, tokens_, model_.heads * size});
    return linear("self_attn.o_proj", result, model_.hidden, model_.has_output_bias);
  }

  /// Projects `input` to `count` heads, as [batch, heads, tokens, size].
  TensorId heads(const std::string& name, TensorId input, int64_t count, bool has_position) {
    TensorId result = linear(name + "_proj", input, count * model_.head_size, model_.has_qkv_bias);
    result = reshape(name + "_heads", result, {asked_.batch, tokens_, count, model_.head_size});
    if (has_position && model_.norms_heads) result = norm(name + "_norm", result);
    result = transpose(name + "_by_head", result, {0, 2, 1, 3});
    return has_position && layers_->rotates ? rotary(name + "_rotary", result) : result;
  }

  TensorId rotary(const std::string& name, TensorId data) {
    if (model_.rotated == model_.head_size) return rotate(name, data);
    const std::vector<TensorId> parts =
        split(name + ".part", data, {model_.rotated, model_.head_size - model_.rotated});
    return add(name + ".whole", "Concat", {rotate(name, parts[0]), parts[1]}, {{"axis", -1}});
  }

  TensorId rotate(const std::string& name, TensorId data) {
    const std::vector<TensorId> halves =
        split(name + ".halves", data, Shape(2, model_.rotated / 2));
    const TensorId turned =
        add(name + ".swap", "Concat", {add(name + ".negate", "Neg", {halves[1]}), halves[0]},
            {{"axis", -1}});
    return add(name + ".sum", "Add",
               {add(name, "Mul", {data, cos_}), add(name + ".sin", "Mul", {turned, sin_})});
  }

  /// The rows of `cached` earlier tokens, and then `fresh`.
  TensorId cache(const std::string& name, TensorId fresh, int64_t cached) {
    TensorType earlier{cache_.value_or(DataType::f32), graph_.shape(fresh)};
    earlier.shape[2] = cached;
    TensorId all = fresh;
    if (cached > 0) {
      const TensorId state = input(name + "_cache", earlier);
      graph_.mark_state(state);
      all = add(name + "_append", "Concat", {state, fresh}, {{"axis", 2}});
    } else if (cache_) {
      all = add(name + "_cast", "Cast", {fresh}, {{"to", std::string(name_of(*cache_))}});
    }
    graph_.add_output(graph_.producer(all)->name, all);
    graph_.mark_state(all);
    return all;
  }

  TensorId mlp(TensorId input) {
    const bool has_bias = model_.has_mlp_bias;
    const TensorId gate = add("mlp.act_fn", model_.activation,
                              {linear("mlp.gate_proj", input, model_.mlp_size, has_bias)});
    const TensorId up = linear("mlp.up_proj", input, model_.mlp_size, has_bias);
    return linear("mlp.down_proj", add("mlp.gating", "Mul", {gate, up}), model_.hidden, has_bias);
  }

  TensorId mixture(TensorId input) {
    const TensorId likelihoods =
        add("mlp.router_softmax", "Softmax", {linear("mlp.router", input, model_.experts, false)},
            {{"axis", -1}});
    const std::vector<TensorId> best =
        add_all("mlp.choose", "TopK", {likelihoods}, {{"axis", -1}, {"k", model_.chosen_experts}});
    const auto experts = [&](const std::string& name, TensorId rows, int64_t outputs) {
      const TensorId all = weights({model_.experts, graph_.shape(rows).back(), outputs});
      return add("mlp.experts." + name, "ExpertMatMul", {rows, all, best[1]});
    };
    const TensorId gate = add("mlp.experts.act_fn", model_.activation,
                              {experts("gate_proj", input, model_.expert_size)});
    const TensorId gated =
        add("mlp.experts.gating", "Mul", {gate, experts("up_proj", input, model_.expert_size)});
    const TensorId shares = add("mlp.shares", "Unsqueeze", {best[0]}, {{"axes", -1}});
    const TensorId weighed =
        add("mlp.weigh", "Mul", {experts("down_proj", gated, model_.hidden), shares});
    return add("mlp.combine", "ReduceSum", {weighed}, {{"axes", 2}, {"keepdims", 0}});
  }

  /// Each sequence's last token, normalized.
  TensorId last_token(TensorId hidden) {
    if (tokens_ > 1)
      hidden = add("last_token", "Slice", {hidden},
                   {{"axes", 1}, {"starts", tokens_ - 1}, {"ends", tokens_}});
    return reshape("flatten", norm("norm", hidden), {asked_.batch, model_.hidden});
  }

  TensorId logits(TensorId hidden) {
    const TensorId table =
        model_.shares_its_table() ? table_ : weights({model_.vocabulary, model_.hidden});
    const TensorId result = add("lm_head", "Gemm", {hidden, table}, {{"transB", 1}});
    return model_.caps_logits ? add("cap_logits", "Tanh", {result}) : result;
  }

  /// The first of the best tokens whose summed likelihood passes a random number.
  TensorId sample(TensorId logits) {
    const std::vector<TensorId> best =
        add_all("sample.top_k", "TopK", {logits},
                {{"axis", -1}, {"k", std::min(kSampledAmong, model_.vocabulary)}});
    const TensorId sums =
        add("sample.sum", "CumSum", {add("sample.softmax", "Softmax", {best[0]}, {{"axis", -1}})},
            {{"axis", -1}});
    const TensorId passed = add("sample.compare", "Greater",
                                {sums, input("random", {DataType::f16, {asked_.batch, 1}})});
    const TensorId first = add("sample.first", "ArgMax", {passed}, {{"axis", -1}});
    return add("sample.token", "GatherElements", {best[1], first}, {{"axis", -1}});
  }

  TensorId linear(const std::string& name, TensorId input, int64_t outputs, bool has_bias) {
    const TensorId result =
        add(name, "MatMul", {input, weights({graph_.shape(input).back(), outputs})});
    return has_bias ? add(name + ".bias", "Add", {result, weights({outputs})}) : result;
  }
  TensorId norm(const std::string& name, TensorId input) {
    return add(name, "RMSNormalization", {input, weights({graph_.shape(input).back()})},
               {{"axis", -1}});
  }
  TensorId reshape(const std::string& name, TensorId data, const Shape& shape) {
    return shape == graph_.shape(data) ? data : add(name, "Reshape", {data}, {{"shape", shape}});
  }
  TensorId transpose(const std::string& name, TensorId data, const Axes& order) {
    return add(name, "Transpose", {data}, {{"perm", order}});
  }
  std::vector<TensorId> split(const std::string& name, TensorId data, const Shape& sizes) {
    return add_all(name, "Split", {data}, {{"axis", -1}, {"split", sizes}});
  }
  TensorId weights(Shape shape) { return graph_.add_constant({DataType::f32, std::move(shape)}); }
  TensorId input(const std::string& name, TensorType type) {
    return graph_.add_input(prefix_ + scope_ + name, std::move(type));
  }

  TensorId add(const std::string& name, std::string_view type, std::vector<TensorId> inputs,
               Attributes attributes = {}) {
    return add_all(name, type, std::move(inputs), std::move(attributes))[0];
  }

  std::vector<TensorId> add_all(const std::string& name, std::string_view type,
                                std::vector<TensorId> inputs, Attributes attributes) {
    Node node{prefix_ + scope_ + name, &operator_named(type),
              std::move(inputs),       {},
              std::move(attributes),   {}};
    node.block = block_;
    if (model_.checkpoint) follow_checkpoint(node, name, *model_.checkpoint);
    for (const PrecisionRule& rule : asked_.precisions) {
      if (!matches_glob(rule.pattern, scope_ + name)) continue;
      node.precision = rule.precision;
      node.stored_bits = 0;
    }
    if (node.inputs[0] == table_ ||
        (multiplies(node) && graph_.tensor(node.inputs[1]).is_constant())) {
      if (asked_.group_size) node.group_size = asked_.group_size;
      // One scale for a whole channel is too coarse for 4 bits, whatever the activations are.
      if (!node.group_size && node.precision == Precision::w4a8) node.group_size = kUsualGroupSize;
    }
    return graph_.node(graph_.add_node(std::move(node))).outputs;
  }

  void follow_checkpoint(Node& node, const std::string& name,
                         const LanguageModel::Checkpoint& checkpoint) const {
    const WeightFormats& formats = layers_ != nullptr ? layers_->formats : checkpoint.formats;
    const WeightFormat& usual = checkpoint.usual;
    const auto found = formats.find(name);
    if (found == formats.end()) {
      // A checkpoint's activations are integers only on their way into its quantized products.
      node.precision = is_float(usual.precision) ? usual.precision : Precision::fp16;
      return;
    }
    const WeightFormat& format = found->second;
    node.precision = format.precision;
    if (format.bits < weight_bits(format.precision)) node.stored_bits = format.bits;
    // The usual groups are for a --precision that quantizes this matrix too.
    node.group_size = format.bits < 16 ? format.group_size : usual.group_size;
  }

  const Generation& asked_;
  const LanguageModel& model_;
  std::optional<DataType> cache_;
  Graph graph_;
  TensorId table_ = 0;
  // Of the step and the block that are being added.
  std::string prefix_;
  std::string scope_;
  const LanguageModel::Layers* layers_ = nullptr;
  Block block_;
  int64_t tokens_ = 1;
  TensorId cos_ = 0;
  TensorId sin_ = 0;
};

}  // namespace

int64_t LanguageModel::layer_count() const {
  int64_t count = 0;
  for (const Layers& alike : layers) count += alike.count;
  return count;
}

bool LanguageModel::shares_its_table() const {
  return generates() && ties_embeddings &&
         (!checkpoint ||
          checkpoint->formats.at("embed_tokens") == checkpoint->formats.at("lm_head"));
}

void LanguageModel::merge_alike_layers() {
  std::vector<Layers> kinds;
  for (const Layers& some : layers) {
    const auto alike = std::find_if(kinds.begin(), kinds.end(), [&](const Layers& kind) {
      return std::tie(kind.window, kind.has_experts, kind.rotates, kind.formats) ==
             std::tie(some.window, some.has_experts, some.rotates, some.formats);
    });
    if (alike == kinds.end()) {
      kinds.push_back(some);
    } else {
      alike->count += some.count;
    }
  }
  layers = std::move(kinds);
}

void LanguageModel::forget_checkpoint() {
  checkpoint.reset();
  for (Layers& alike : layers) alike.formats.clear();
  merge_alike_layers();
}

Precision Generation::main_precision(Precision fallback) const {
  if (!precisions.empty() && precisions[0].pattern == "*") return precisions[0].precision;
  return model.checkpoint ? model.checkpoint->usual.precision : fallback;
}

int64_t Generation::prefill_macs() const {
  const int64_t answers = model.generates() ? model.vocabulary : model.head.labels;
  const int64_t logits =
      answers_every_token(model) ? 0 : product(Shape{batch, answers, model.hidden});
  const int64_t each_score =
      product(Shape{batch, model.layer_count(), model.heads, 2 * model.head_size});
  const int64_t each_token = macs_of(decoding_graph(0)) - logits - each_score;
  return checked_add(checked_mul(checked_add(each_token, checked_mul(each_score, prompt)), prompt),
                     logits);
}

Graph Generation::decoding_graph(int64_t past) const {
  Generation shortened = *this;
  shortened.prompt = past;
  std::vector<Step> steps{{false, 1, past}};
  return graph_of(shortened, steps);
}

Storage Generation::storage(Precision fallback) const {
  // A step's state omits the step's own row. A window's ring buffer holds that row too, so each
  // window is widened by one.
  Generation widened = *this;
  for (LanguageModel::Layers& layers : widened.model.layers)
    layers.window += layers.window > 0 ? 1 : 0;
  return storage_of(widened.decoding_graph(prompt + generate), fallback);
}

Graph graph_of(const Generation& generation, std::vector<Step>& steps) {
  return DecoderBuilder(generation).build(steps);
}

}  // namespace npusim
