#pragma once

#include <map>

#include "graph/storage.hpp"
#include "graph/weight_format.hpp"
#include "workloads/workload.hpp"

namespace npusim {

/// By the names of operators, without their layer's.
using WeightFormats = std::map<std::string, WeightFormat>;

/// The shapes of a decoder-only transformer with RMS norms, rotary embeddings and gated MLPs.
struct LanguageModel {
  /// Layers that are alike. Their order does not matter to the time.
  struct Layers {
    int64_t first = 0;  ///< The number of the first of them.
    int64_t count = 1;
    int64_t window = 0;  ///< The latest keys that a query sees, its own included, or 0 for all.
    bool has_experts = false;
    bool rotates = true;         ///< Has the rotary embedding.
    WeightFormats formats = {};  ///< Set with `checkpoint`.
  };

  /// What follows the last norm.
  struct Head {
    enum class Kind { next_token, sequence_labels, token_labels, hidden_states };

    Kind kind = Kind::next_token;
    int64_t labels = 0;
  };

  /// How a quantized checkpoint is stored.
  struct Checkpoint {
    WeightFormat usual;     ///< The most frequent among its quantized matrices.
    WeightFormats formats;  ///< Of the embeddings and the head.
    std::optional<DataType> cache;
  };

  std::string family;
  std::vector<Layers> layers;
  int64_t vocabulary = 0;
  int64_t hidden = 0;
  int64_t heads = 0;
  int64_t key_heads = 0;
  int64_t head_size = 0;
  int64_t rotated = 0;  ///< Elements of a head that the rotary embedding turns.
  int64_t mlp_size = 0;
  int64_t experts = 0;
  int64_t chosen_experts = 0;
  int64_t expert_size = 0;
  std::string activation;  ///< The name of an operator.
  int64_t positions = 0;   ///< The most tokens of a sequence, or 0 if unknown.
  Head head;
  std::optional<Checkpoint> checkpoint;

  bool ties_embeddings = false;
  bool has_qkv_bias = false;
  bool has_output_bias = false;
  bool has_mlp_bias = false;
  bool norms_heads = false;    ///< Normalizes each head of the queries and the keys.
  bool norms_results = false;  ///< Normalizes the outputs of attention and MLP too.
  bool caps_scores = false;
  bool caps_logits = false;

  int64_t layer_count() const;
  bool generates() const { return head.kind == Head::Kind::next_token; }
  /// Whether the last product reads the table of embeddings: they are tied, and stored alike.
  bool shares_its_table() const;

  void merge_alike_layers();
  void forget_checkpoint();
};

/// What is asked of a model: to read a prompt, which yields a first token, and then to take
/// `generate` decoding steps.
struct Generation {
  LanguageModel model;
  int64_t prompt = 512;
  int64_t generate = 128;
  int64_t batch = 1;
  std::optional<int64_t> chunk = std::nullopt;  ///< Tokens of the prompt in one step.
  std::vector<PrecisionRule> precisions = {};
  std::optional<int64_t> group_size = std::nullopt;
  std::optional<DataType> cache = std::nullopt;  ///< If unset, the activations' type.

  /// That of most products.
  Precision main_precision(Precision fallback) const;
  /// The prompt's MACs, as if it were one step and the causal mask saved nothing.
  int64_t prefill_macs() const;
  /// The graph of one decoding step, after `past` tokens.
  Graph decoding_graph(int64_t past) const;
  /// With the cache as it is after the last step.
  Storage storage(Precision fallback) const;
};

/// Builds one graph for all `steps`, and fills in each step's `blocks`. The step that ends the
/// prompt and the decoding steps share a last block, which picks the next token or labels the
/// sequence. With several steps, each operator's name begins with its step's.
Graph graph_of(const Generation& generation, std::vector<Step>& steps);

}  // namespace npusim
