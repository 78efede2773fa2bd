// The bytes that weights and state take. Every machine and report asks here.
#pragma once

#include <variant>

#include "graph/graph.hpp"

namespace npusim {

constexpr int64_t kUsualGroupSize = 128;

/// The constant that a node multiplies by, or looks rows up in. Of several, the first.
std::optional<TensorId> weights_of(const Graph& graph, const Node& node);
/// How many of these weights of a node belong to one output channel.
int64_t weights_per_output(const Graph& graph, const Node& node, TensorId weights);

/// Sets `stored_bits` where the weights' type is narrower than the node's precision would make
/// them.
void keep_stored_widths(Graph& graph);
/// Sets a precision of the user's, which overrides the width of the weights' type.
void impose_precision(Graph& graph, NodeId id, Precision precision);

/// A value of --sparsity or of --compression.
struct CodingRule {
  std::string pattern;  ///< A glob over operator names.
  std::variant<Sparsity, double> value;
};
/// Changes a node's `coding` as the rule says. False for a node without weights to which it could
/// apply: a table that is looked up has none, and sparsity needs a whole group in each output.
bool apply_rule(const CodingRule& rule, const Graph& graph, const Node& node, WeightCoding& coding);

/// The bits of one stored weight of a node that runs in `precision`.
int64_t stored_bits_of(const Node& node, Precision precision);
/// The integer weights that share a scale, or 0 for all those of an output channel.
int64_t group_size_of(const Node& node, Precision precision);
/// The number of scales for the `k` weights of one output channel. With integer activations
/// and no group size it is 0, as requantization already has a scale for each channel.
int64_t scales_of(const Node& node, Precision precision, int64_t k);
/// The size of `count` weights, `k` to an output channel, with their scales and indices.
Bytes stored_size(const Node& node, Precision precision, int64_t count, int64_t k);
/// The bytes that compression takes off `stored` bytes of a node's weights in DDR.
inline Bytes saved_by_compression(const Node& node, Bytes stored) {
  return Bytes(saturate(stored.real() * (1 - node.coding.compression)));
}
/// The share of a node's MACs that lanes with this sparsity skip. A recurrent layer skips none.
double share_of_zeros_skipped(const Node& node, Sparsity lanes);
/// The size of a constant that a node reads. One that is no weights is as wide as the activations.
Bytes stored_size(const Graph& graph, const Node& node, TensorId constant, Precision precision);
/// The size of all the constants that a node reads.
Bytes stored_constants(const Graph& graph, const Node& node, Precision precision);

/// The bytes for one run of a graph, with every set of its blocks.
struct Storage {
  Bytes weights;
  Bytes weights_in_ddr;  ///< After any compression.
  Bytes weights_read;    ///< Of those, without unchosen experts and unread rows of tables.
  Bytes state;
  Bytes recurrent_state;  ///< The part of `state` that does not grow.

  void add_state(const Graph& graph, TensorId id, Bytes size);
};
/// Float32 operators run in `fallback`.
Storage storage_of(const Graph& graph, Precision fallback);

}  // namespace npusim
