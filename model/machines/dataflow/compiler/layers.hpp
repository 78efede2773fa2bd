// The layers that each family of operators becomes.
#pragma once

#include "machines/dataflow/compiler/network_builder.hpp"

namespace npusim::dataflow {

/// Whether the vendor's compiler gives a transposed convolution its DECONV route.
bool takes_deconv_route(const Graph& graph, const Node& node);

void add_layers(NetworkBuilder& builder, const Node& node);
/// For a norm that is spelled out in several nodes.
void add_norm(NetworkBuilder& builder, const Pattern& norm);
/// Whether it is a PReLU that no activation table can hold, as a table serves all features alike.
bool has_a_slope_for_each_feature(const Graph& graph, const Node& node);

}  // namespace npusim::dataflow
