// A graph as the chip's layers, and the streams of rows between them. All sizes are one frame's.
#pragma once

#include "core/quantities.hpp"
#include "graph/graph.hpp"
#include "planning/row_window.hpp"

namespace npusim::dataflow {

constexpr int64_t kHost = -1;

/// One output row of a layer or of a piece.
struct RowWork {
  enum class Kind { dense, depthwise, softmax, move };

  Kind kind = Kind::move;
  int64_t width = 1;
  int64_t groups = 1;
  int64_t features = 1;  ///< In each group.
  int64_t depth = 1;     ///< Input features for each output feature.
  int64_t taps = 1;
  bool strided = false;
  bool wide = false;      ///< In 16 bits.
  double port_bytes = 0;  ///< Through the layer's busiest port, which all its pieces share.
};

struct Stream {
  int64_t layer = kHost;  ///< The layer that sends the stream.
  int64_t rows = 1;
  Bytes bytes;
  Bytes host_bytes;  ///< Its size on the link as an input or an output of the network, or else 0.
  bool only_whole = false;  ///< No row is usable before the last, as after a global pool.
  int64_t last_reader = kHost;

  Bytes row_bytes() const { return Bytes(ceil_div(bytes.count(), rows)); }
  Bytes link_bytes() const { return std::max(bytes, host_bytes); }
  /// Whether it goes to host memory from a context that ends before layer `end`.
  bool leaves(int64_t end) const { return !host_bytes.zero() || last_reader >= end; }
};

struct Read {
  int64_t stream = 0;
  RowWindow window;
};

struct Layer {
  std::string name;
  std::string kind;  ///< For people, as in "conv" or "concat".
  std::vector<NodeId> nodes;
  std::vector<Read> reads;
  std::vector<int64_t> writes;
  int64_t rows = 1;
  RowWork work;
  Bytes weights;
  /// Controllers that work on each row in turn, as the steps of a norm do.
  int64_t steps = 1;
  bool may_split = true;
  /// The layer that this one reads, if the two may share a controller.
  std::optional<int64_t> partner = std::nullopt;
  Precision precision = Precision::int8;
};

struct Network {
  std::vector<Layer> layers;  ///< In an order in which they can run.
  std::vector<Stream> streams;
  std::vector<NodeId> absorbed;
  std::vector<NodeId> on_host;
  std::vector<NodeId> untested;  ///< On the chip, though no source shows that they compile.
  int64_t frames = 1;            ///< In one batch.
};

}  // namespace npusim::dataflow
