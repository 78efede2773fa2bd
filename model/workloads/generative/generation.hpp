#pragma once

#include "graph/storage.hpp"
#include "workloads/generative/model.hpp"
#include "workloads/workload.hpp"

namespace npusim {

/// What is asked of a model: to read a prompt, with any images or sound, and then to take
/// `generate` decoding steps, or to work out a chunk of actions.
struct Generation {
  LanguageModel model;
  int64_t prompt = 512;  ///< Tokens of text.
  int64_t generate = 128;
  int64_t batch = 1;
  int64_t images = 0;                           ///< In each sequence.
  ImageSize image = {};                         ///< As the tower sees it.
  std::optional<int64_t> chunk = std::nullopt;  ///< Tokens of the prompt in one step.
  std::vector<PrecisionRule> precisions = {};
  std::vector<CodingRule> codings = {};
  std::optional<int64_t> group_size = std::nullopt;
  std::optional<DataType> cache = std::nullopt;  ///< If unset, the activations' type.

  /// That of most products.
  Precision main_precision(Precision fallback) const;
  int64_t tokens_of_an_image() const { return images > 0 ? model.tower->tokens_of(image) : 0; }
  /// All that the decoder reads before its first step: the images' tokens, and then the others.
  int64_t prompt_tokens() const;

  /// The steps that come before the prompt's: those of a tower, or of speech's encoder.
  std::vector<Step> encoding_steps() const;
  /// The steps of an action expert, if there is one.
  std::vector<Step> denoising_steps() const;
  /// The graph of one step alone.
  Graph graph_of_one(Step step) const;
  /// A graph with every weight once, and the cache as it is at the end of the request.
  Graph whole_graph() const;

  /// The MACs of a phase, but of only the first decoding step. The prompt's count as if it were one
  /// step, and the causal mask saved nothing.
  int64_t macs_of(RequestPhase phase) const;
  /// With the cache as it is at the end.
  Storage storage(Precision fallback) const;
  /// The part of the storage's state that holds the keys and values of speech's encoder.
  Bytes cross_cache(Precision fallback) const;
};

/// Builds one graph for all `steps`, and fills in each step's `blocks`. The step that ends the
/// prompt and the decoding steps share a last block, which picks the next token or labels the
/// sequence. With several steps, each operator's name begins with its step's.
Graph graph_of(const Generation& generation, std::vector<Step>& steps);

/// A matrix of weights, by the name of its operator without its layer's.
struct Matrix {
  std::string name;
  int64_t inputs = 0;  ///< The weights of one output.
};
std::vector<Matrix> matrices_of(const generative::Stack& stack, const generative::Layers& layers);

}  // namespace npusim
