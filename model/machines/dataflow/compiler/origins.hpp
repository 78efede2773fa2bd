// Where the values of a product's operands come from.
#pragma once

#include "graph/graph.hpp"

namespace npusim::dataflow {

/// The node that computes a tensor's values, behind any that only move or scale them.
const Node* origin_of(const Graph& graph, TensorId tensor);

/// Whether a node gives nothing below zero, as far as a few steps back can tell.
bool is_never_negative(const Graph& graph, const Node* node, int steps = 4);

/// The softmax whose scores a product takes as either operand, or null.
const Node* softmax_before(const Graph& graph, const Node& product);

}  // namespace npusim::dataflow
