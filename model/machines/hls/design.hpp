#pragma once

#include "core/diagnostic.hpp"
#include "graph/geometry.hpp"
#include "graph/graph.hpp"
#include "machines/hls/parameters.hpp"

namespace npusim::hls {

constexpr int64_t kFromOutside = -1;

/// One layer of hls4ml, with its settings resolved. Sizes are of one inference.
struct Layer {
  enum class Kind { convolution, dense, pooling, pointwise, softmax };

  Kind kind = Kind::pointwise;
  std::string name;
  std::string type;  ///< As under LayerType.
  std::vector<NodeId> nodes;
  int64_t source = kFromOutside;

  Window window;  ///< Of a convolution or a pool.
  int64_t words_in = 1;
  int64_t words_out = 1;
  int64_t n_in = 0;
  int64_t n_out = 0;

  Strategy strategy = Strategy::latency;
  int64_t reuse = 1;
  int64_t parallel = 1;
  int64_t bits = 16;

  int64_t multipliers() const {
    return checked_mul(ceil_div(checked_mul(n_in, n_out), reuse), parallel);
  }
};

/// The kinds of a design's warnings, which are also the rules of `check`.
constexpr const char* kSettingCorrected = "setting-corrected";
constexpr const char* kPartitionLimit = "partition-limit";

struct Design {
  std::vector<Layer> layers;
  std::vector<NodeId> absorbed;
  std::vector<Diagnostic> warnings;
};

}  // namespace npusim::hls
