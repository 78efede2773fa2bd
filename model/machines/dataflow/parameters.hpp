#pragma once

#include "config/config.hpp"
#include "fabric/memory/pcie_parameters.hpp"
#include "graph/types.hpp"

namespace npusim::dataflow {

/// A subcluster is a block of MACs: this many output features by this many columns.
constexpr int64_t kTile = 8;

enum class PinScope { all, attention };

/// Each field is described where parameters.cpp declares its config key.
struct Parameters : PcieParameters {
  Hertz clock;
  int64_t clusters = 0;
  int64_t controllers = 0;
  int64_t subclusters = 0;
  int64_t memory_units = 0;
  Bytes memory_unit;
  double port_width = 0;
  double port_efficiency = 0;
  Bytes row_limit;

  double dense_rate = 0;
  double tile_start = 0;
  double strided_rate = 0;
  double depthwise_rate = 0;
  double depthwise_start = 0;
  double wide_pointwise_rate = 0;
  double wide_window_rate = 0;
  double softmax_rate = 0;
  double frame_setup = 0;

  double switch_time = 0;
  double controller_time = 0;
  Bytes configuration;
  double compression = 0;
  bool prefetch = false;
  Bytes prefetch_burst;
  Bytes channel_window;
  int64_t channel_queue = 0;
  int64_t io_bits = 0;

  int64_t contexts = 0;
  int64_t planned_generation = 0;
  int64_t planned_lanes = 0;
  int64_t planned_batch = 0;
  int64_t piece_subclusters = 0;
  int64_t norm_nodes = 0;
  int64_t softmax_passes = 0;
  int64_t join_inputs = 0;
  int64_t skip_frames = 0;
  double compute_cap = 0;
  double cut_compute = 0;
  double control_cap = 0;
  double memory_cap = 0;
  double single_cap = 0;
  bool merge = false;
  bool spill = false;
  double cliff = 0;
  bool pin_matmul = false;
  PinScope pin_scope = PinScope::all;

  int64_t peak_macs() const { return clusters * subclusters * kTile * kTile; }
};

const std::vector<Parameter>& declared_parameters();
Parameters read_parameters(const Config& config);

}  // namespace npusim::dataflow
