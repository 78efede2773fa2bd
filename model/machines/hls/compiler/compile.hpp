#pragma once

#include "machines/hls/compiler/settings.hpp"
#include "machines/hls/design.hpp"

namespace npusim::hls {

/// Finds the layers, and resolves and corrects their settings as hls4ml does.
Design compile(const Graph& graph, const Settings& settings);

/// Whether a section under LayerName means this layer: "fc1" also stands for "/fc1/Gemm".
bool names_layer(const Section& section, const std::string& layer);

}  // namespace npusim::hls
