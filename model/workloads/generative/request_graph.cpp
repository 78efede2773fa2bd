// The graph of a request's steps: what comes before and after the layers in each phase.
#include <fmt/format.h>

#include "workloads/generative/layers.hpp"

namespace npusim {
namespace generative {
namespace {

/// Sampling draws among this many of the best tokens, as transformers does unless told otherwise.
constexpr int64_t kSampledAmong = 50;

using Head = LanguageModel::Head;

class RequestWriter {
 public:
  explicit RequestWriter(const Generation& asked)
      : asked_(asked),
        model_(asked.model),
        formats_(model_.checkpoint ? &model_.checkpoint->formats : nullptr),
        add_(asked) {}

  Graph write(std::vector<Step>& steps) && {
    std::vector<Step*> answering;
    for (Step& step : steps) {
      hand_on_last_result();
      add_.begin_step(step, steps.size() > 1 ? prefix_of(step) : "");
      add_step(step);
      if (last_result_ && step.past + step.tokens >= asked_.prompt_tokens())
        answering.push_back(&step);
    }
    if (answering.empty()) {
      hand_on_last_result();
    } else {
      add_.begin_shared_block(answering, formats_);
      add_answer(last_result_.value());
    }
    return std::move(add_.graph);
  }

 private:
  static std::string prefix_of(const Step& step) {
    const bool grows = step.phase == RequestPhase::prefill || step.phase == RequestPhase::decode;
    return fmt::format("{}{}/", name_of(step.phase),
                       grows ? std::to_string(step.past + step.tokens) : "");
  }

  /// All steps share one block of logits, so an earlier step's result is only handed on.
  void hand_on_last_result() {
    if (!last_result_) return;
    add_.output("hidden", *last_result_);
    add_.graph.mark_handed_on(*last_result_);
    last_result_.reset();
  }

  void add_step(const Step& step) {
    switch (step.phase) {
      case RequestPhase::encoder:
        return model_.speech ? add_sound() : add_images(step.tokens / asked_.tokens_of_an_image());
      case RequestPhase::cross_cache:
        return add_cross_caches();
      case RequestPhase::denoise:
        return add_denoising(model_.expert.value(), step);
      case RequestPhase::prefill:
      case RequestPhase::decode:
        add_decoder(step);
    }
  }

  /// What a later phase reads waits in DDR, in fp16.
  void leave_in_ddr(const std::string& name, TensorId tensor) {
    add_.output(name, add_(name, "Cast", {tensor}, {{"to", std::string("f16")}}));
  }
  TensorId read_in_fp16(const std::string& name, Shape shape) {
    return add_(name + ".cast", "Cast", {add_.input(name, {DataType::f16, std::move(shape)})},
                {{"to", std::string("f32")}});
  }

  void add_images(int64_t count) {
    const std::vector<TensorId> results = add_tower(
        add_, model_.tower.value(), asked_.batch * count, asked_.image, model_.decoder.hidden);
    for (size_t i = 0; i < results.size(); ++i)
      leave_in_ddr(i == 0 ? "image_embeds" : fmt::format("deepstack.{}.embeds", i - 1), results[i]);
  }

  void add_sound() {
    leave_in_ddr("encoded", add_speech_encoder(add_, model_.speech.value(), asked_.batch));
  }

  void add_cross_caches() {
    const Stack& decoder = model_.decoder;
    add_.begin_block("layers.", nullptr, decoder.layer_count());
    add_cross_cache(add_, std::get<Attention>(decoder.layers[0].mixer),
                    read_in_fp16("encoded", {asked_.batch, decoder.cross_keys, decoder.hidden}));
  }

  void add_decoder(const Step& step) {
    using Unmasked = LanguageModel::Unmasked;
    // The images stand first.
    const int64_t of_images = std::clamp<int64_t>(
        asked_.images * asked_.tokens_of_an_image() - step.past, 0, step.tokens);
    Pass pass{Pass::Cache::grows, step.past, model_.unmasked != Unmasked::all};
    // On average, half of its image comes after a token.
    if (model_.unmasked == Unmasked::within_an_image)
      pass.ahead = asked_.tokens_of_an_image() * of_images / (2 * step.tokens);
    add_.begin_block("", formats_);
    TensorId hidden = add_embeddings(step, of_images);
    hidden = add_layers(add_, model_.decoder, pass, hidden, "", true);
    if (of_images > 0 && model_.tower.value().deep_projectors > 0) {
      add_.begin_block("deepstack.", nullptr, model_.tower.value().deep_projectors);
      hidden =
          add_("sum", "Add", {hidden, add_.input("embeds", {DataType::f16, add_.shape(hidden)})});
    }
    if (model_.head.kind == Head::Kind::token_labels ||
        model_.head.kind == Head::Kind::hidden_states)
      return add_answer_to_each_token(hidden);
    last_result_ = hidden;
  }

  TensorId table() {
    if (!table_) table_ = add_.weights({model_.vocabulary, model_.embedding_size});
    return *table_;
  }

  TensorId add_embeddings(const Step& step, int64_t of_images) {
    const int64_t width = model_.decoder.hidden;
    const bool has_state = model_.expert && model_.expert->state_is_in_prefix;
    const int64_t of_text = step.tokens - of_images - (has_state ? 1 : 0);
    std::vector<TensorId> parts;
    if (of_images > 0)
      parts.push_back(read_in_fp16("image_embeds", {asked_.batch, of_images, width}));
    std::optional<TensorId> ids;
    if (of_text > 0) {
      ids = add_.input("input_ids", {DataType::i32, {asked_.batch, of_text}});
      parts.push_back(add_("embed_tokens", "Gather", {table(), *ids}));
      if (model_.embedding_size != width)
        parts.back() = add_.linear("project_in", parts.back(), width);
    }
    if (has_state) parts.push_back(add_state_token(width));
    TensorId hidden = add_.join("all_tokens", parts, 1);
    if (model_.learned_positions > 0) {
      const TensorId positions = add_.input("position_ids", {DataType::i32, {1, step.tokens}});
      hidden = add_("add_positions", "Add",
                    {hidden, add_("embed_positions", "Gather",
                                  {add_.weights({model_.learned_positions, width}), positions})});
    }
    if (model_.decoder.side_input > 0) add_side_inputs(ids.value(), hidden);
    return hidden;
  }

  void add_side_inputs(TensorId ids, TensorId embedded) {
    const Stack& decoder = model_.decoder;
    const int64_t width = checked_mul(decoder.layer_count(), decoder.side_input);
    const Shape by_layer{asked_.batch, add_.shape(ids)[1], decoder.layer_count(),
                         decoder.side_input};
    const TensorId rows = add_("embed_tokens_per_layer", "Gather",
                               {add_.weights({model_.side_vocabulary, width}), ids});
    const TensorId projected = add_.reshape(
        "per_layer_parts", add_.linear("per_layer_model_projection", embedded, width), by_layer);
    leave_in_ddr("per_layer_inputs", add_("per_layer_sum", "Add",
                                          {add_.norm("per_layer_projection_norm", projected),
                                           add_.reshape("per_layer_rows", rows, by_layer)}));
  }

  TensorId add_state_token(int64_t width) {
    const Shape state{asked_.batch, 1, model_.expert.value().state_size};
    return add_.linear("state_proj", add_.input("state", {DataType::f32, state}), width, true);
  }

  /// Moves the actions a step along the velocity that the expert predicts.
  void add_denoising(const ActionExpert& expert, const Step& step) {
    const int64_t width = expert.stack.hidden;
    add_.begin_block("action.", nullptr);
    const TensorType actions{DataType::f32, {asked_.batch, expert.chunk, expert.action_size}};
    const TensorId noisy = add_.input("noisy", actions);
    TensorId hidden = add_.linear("in_proj", noisy, width, true);
    const TensorId time = read_in_fp16("time", {1, 1, width});
    hidden =
        add_.join("with_time",
                  {hidden, add_("times", "Expand", {time}, {{"shape", add_.shape(hidden)}})}, -1);
    hidden = add_("act_fn", "Swish", {add_.linear("time_mlp_in", hidden, width, true)});
    hidden = add_.linear("time_mlp_out", hidden, width, true);
    if (!expert.state_is_in_prefix)
      hidden = add_.join("all_tokens", {add_state_token(width), hidden}, 1);
    hidden = add_layers(add_, expert.stack, {Pass::Cache::only_read, step.past, false}, hidden,
                        "action.");

    add_.begin_block("action.", nullptr);
    const int64_t tokens = add_.shape(hidden)[1];
    hidden = add_.slice("actions", hidden, 1, tokens - expert.chunk, tokens);
    const TensorId velocity = add_.linear("out_proj", add_final_norm(add_, expert.stack, hidden),
                                          expert.action_size, true);
    add_.output("actions", add_("advance", "Add", {noisy, velocity}));
  }

  TensorId add_last_norm(TensorId hidden) {
    hidden = add_final_norm(add_, model_.decoder, hidden);
    if (model_.embedding_size == model_.decoder.hidden) return hidden;
    return add_.linear("project_out", hidden, model_.embedding_size);
  }

  void add_answer_to_each_token(TensorId hidden) {
    add_.begin_block("", formats_);
    hidden = add_last_norm(hidden);
    if (model_.head.kind == Head::Kind::token_labels) {
      add_.output("logits", add_.linear("score", hidden, model_.head.labels, true));
    } else if (model_.expert) {
      // No host reads a backbone's result.
      add_.output("hidden", hidden);
      add_.graph.mark_handed_on(hidden);
    } else {
      add_.output("last_hidden_state", hidden);
    }
  }

  /// Only each sequence's last token is answered.
  void add_answer(TensorId hidden) {
    const int64_t tokens = add_.shape(hidden)[1];
    hidden = add_last_norm(add_.slice("last_token", hidden, 1, tokens - 1, tokens));
    hidden = add_.reshape("flatten", hidden, {asked_.batch, model_.embedding_size});
    if (!model_.generates())
      return add_.output("logits", add_.linear("score", hidden, model_.head.labels));
    const TensorId weights = model_.shares_its_table()
                                 ? table()
                                 : add_.weights({model_.vocabulary, model_.embedding_size});
    const TensorId logits = add_("lm_head", "Gemm", {hidden, weights}, {{"transB", 1}});
    add_.output("token",
                sample(model_.caps_logits ? add_("cap_logits", "Tanh", {logits}) : logits));
  }

  /// The first of the best tokens whose summed likelihood passes a random number.
  TensorId sample(TensorId logits) {
    const std::vector<TensorId> best =
        add_.all_of_them("sample.top_k", "TopK", {logits},
                         {{"axis", -1}, {"k", std::min(kSampledAmong, model_.vocabulary)}});
    const TensorId sums =
        add_("sample.sum", "CumSum", {add_("sample.softmax", "Softmax", {best[0]}, {{"axis", -1}})},
             {{"axis", -1}});
    const TensorId passed = add_("sample.compare", "Greater",
                                 {sums, add_.input("random", {DataType::f16, {asked_.batch, 1}})});
    const TensorId first = add_("sample.first", "ArgMax", {passed}, {{"axis", -1}});
    return add_("sample.token", "GatherElements", {best[1], first}, {{"axis", -1}});
  }

  const Generation& asked_;
  const LanguageModel& model_;
  const WeightFormats* formats_;
  Writer add_;
  std::optional<TensorId> table_;
  std::optional<TensorId> last_result_;  ///< Of the last step, if an answer could follow it.
};

}  // namespace
}  // namespace generative

Graph graph_of(const Generation& generation, std::vector<Step>& steps) {
  return generative::RequestWriter(generation).write(steps);
}

}  // namespace npusim
