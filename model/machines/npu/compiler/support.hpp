// Which operators the NPU can run.
#pragma once

#include "machines/npu/compiler/cuts.hpp"
#include "machines/npu/compiler/layouts.hpp"

namespace npusim::npu {

/// How the NPU would run one operator by itself.
struct Support {
  Engine engine = Engine::fallback;
  std::string why_not = "";  ///< Set with the fallback.
  Convolution convolution = {};
  std::vector<Piece> pieces = {};
  int64_t passes = 1;  ///< Through the output stage.
};

Support support_for(const Graph& graph, const Node& node, const Layouts& layouts,
                    const Parameters& chip);

/// Whether the output stage needs its table for an elementwise operator.
bool needs_a_table(const Graph& graph, const Node& node);
/// The window of a pool, or of a mean over a map's pixels.
Window pool_window_of(const Graph& graph, const Node& node);

}  // namespace npusim::npu
