// The layers that each family of operators becomes.
#pragma once

#include "machines/dataflow/compiler/network_builder.hpp"

namespace npusim::dataflow {

/// Whether the vendor's compiler gives a transposed convolution its DECONV route.
bool takes_deconv_route(const Graph& graph, const Node& node);

void add_layers(NetworkBuilder& builder, const Node& node);
/// For a norm that is spelled out in several nodes.
void add_norm(NetworkBuilder& builder, const Pattern& norm);

}  // namespace npusim::dataflow
