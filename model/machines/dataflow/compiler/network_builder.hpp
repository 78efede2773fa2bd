#pragma once

#include "machines/dataflow/compiler/gate.hpp"
#include "machines/dataflow/network.hpp"
#include "machines/dataflow/parameters.hpp"
#include "workloads/workload.hpp"

namespace npusim::dataflow {

/// Keeps track of which stream carries which tensor while layers are added.
class NetworkBuilder {
 public:
  NetworkBuilder(const Workload& workload, const Parameters& chip);

  const Graph& graph;
  const Parameters& chip;
  Network network;

  int64_t per_frame(int64_t amount) const { return ceil_div(amount, graph_frames_); }
  Precision precision(const Node& node) const;
  Bytes weights(const Node& node) const;
  /// The number of the stream that carries a tensor. An input's is made at its first use.
  int64_t stream_of(TensorId tensor);
  bool has_stream(TensorId tensor) const { return stream_of_[tensor] != kHost; }
  /// The rows in which a layer without a window sends `output`, when it reads `inputs`.
  int64_t rows_of(TensorId output, const std::vector<TensorId>& inputs);

  /// A sequence of tokens or samples is one row, folded into several where that would be too long.
  int64_t folded_rows(Bytes bytes) const;

  /// A layer for `node`, that reads nothing yet.
  Layer draft(const Node& node, std::string kind, int64_t rows) const;
  void read(Layer& layer, TensorId tensor, const RowWindow& window) {
    read_stream(layer, stream_of(tensor), window);
  }
  void read_stream(Layer& layer, int64_t stream, const RowWindow& window);
  /// Adds a layer that sends streams of these sizes, and gives the first one's number.
  int64_t add_sending(Layer layer, const std::vector<Bytes>& sizes);
  /// Adds a layer that sends `outputs`.
  void add(Layer layer, const std::vector<TensorId>& outputs);
  void carry(TensorId tensor, int64_t stream) { stream_of_[tensor] = stream; }
  Bytes bytes_of(TensorId tensor, Precision precision) const;
  /// Sends a tensor to the host at the end of the chip's work.
  void send_to_host(TensorId tensor);

 private:
  void check_row(TensorId tensor, Bytes bytes, const std::string& name) const;
  Bytes host_bytes(TensorId tensor, Bytes on_chip) const;

  int64_t graph_frames_;
  std::vector<int64_t> stream_of_;
};

}  // namespace npusim::dataflow
