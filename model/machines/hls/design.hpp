#pragma once

#include "core/diagnostic.hpp"
#include "graph/geometry.hpp"
#include "graph/graph.hpp"
#include "machines/hls/parameters.hpp"

namespace npusim::hls {

/// One layer of hls4ml, with its settings resolved. Sizes are of one inference.
struct Layer {
  /// A movement is a merge, a concatenation, a resize or a padding: a word a cycle.
  enum class Kind { convolution, dense, recurrent, pooling, pointwise, softmax, movement };

  /// What a recurrent layer has besides the product of its `n_in` inputs.
  struct Cell {
    int64_t steps = 1;
    int64_t hidden = 0;
    int64_t directions = 1;
    int64_t reuse = 1;  ///< Of the product of its state.
  };

  Kind kind = Kind::pointwise;
  std::string name;
  std::string type;  ///< As an hls4ml config names it under LayerType.
  std::vector<NodeId> nodes;
  std::vector<int64_t> sources;    ///< The layers that it reads, not counting the network's inputs.
  bool timing_is_assumed = false;  ///< No synthesis report covers this kind of layer.

  Window window;  ///< Of a convolution, a pool or a padding.
  int64_t words_in = 1;
  int64_t words_out = 1;
  int64_t words_at_once = 1;  ///< A resize reads a whole line before it sends any of it.
  int64_t n_in = 0;
  int64_t n_out = 0;
  Cell cell;
  /// It starts on its last input word and sends nothing before its end, as when it runs backwards.
  bool works_on_whole_tensors = false;

  Strategy strategy = Strategy::latency;
  int64_t reuse = 1;
  int64_t parallel = 1;
  int64_t bits = 16;  ///< Of its weights, or of its values where it has none.
  bool is_float = false;
  /// What the model's own quantizers fix. No config changes these.
  BitWidths quantized;
  /// The width of the layer's inputs. Without quantizers, it equals that of the weights.
  int64_t input_bits = 16;

  /// The products for one output pixel. A depthwise layer's n_in counts all channels, but a filter
  /// reads only one.
  int64_t products() const { return checked_mul(n_in / window.groups, n_out); }
  int64_t state_products() const { return checked_mul(cell.hidden, n_out); }
  int64_t multipliers() const {
    return checked_mul(ceil_div(products(), reuse) + ceil_div(state_products(), cell.reuse),
                       parallel * cell.directions);
  }
};

/// The kinds of a design's warnings, which are also the rules of `check`.
constexpr const char* kSettingCorrected = "setting-corrected";
constexpr const char* kPartitionLimit = "partition-limit";
constexpr const char* kNoTemplate = "no-template";
constexpr const char* kBatchAxis = "batch-axis";

struct Design {
  int64_t inferences = 1;  ///< In one run of the graph.
  std::vector<Layer> layers;
  std::vector<NodeId> absorbed;
  std::vector<Diagnostic> warnings;
};

}  // namespace npusim::hls
