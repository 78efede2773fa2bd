#pragma once

#include "config/config.hpp"
#include "fabric/memory/ddr_parameters.hpp"
#include "graph/types.hpp"

namespace npusim::cube {

/// The cube multiplies blocks of this many rows and columns, and 32 bytes deep, each cycle.
constexpr int64_t kBlock = 16;
constexpr int64_t kBlockBytes = 32;

/// Each field is described where parameters.cpp declares its config key.
struct Parameters {
  Hertz clock;
  int64_t cores = 0;
  Bytes l1;
  Bytes l0a;
  Bytes l0b;
  Bytes l0c;
  Bytes ub;
  int64_t vector_lanes = 0;
  double l0a_width = 0;
  double l0b_width = 0;
  double l0c_width = 0;
  double ub_width = 0;

  double issue_cycles = 0;
  double nonlinear_passes = 0;
  double reorder_passes = 0;
  double unaligned_row = 0;
  double unaligned_passes = 0;
  double launch_time = 0;
  double start_time = 0;

  int64_t cpu_cores = 0;
  double cpu_launch_time = 0;
  double cpu_element_time = 0;
  int64_t top_k_on_cores = 0;

  Bytes l2;
  double l2_reserve = 0;
  double l2_read_width = 0;
  double l2_write_width = 0;
  double l2_shared_width = 0;
  double l2_latency = 0;
  double ddr_bandwidth = 0;
  double ddr_efficiency = 0;
  double ddr_latency = 0;
  DdrParameters ddr;  ///< Derived from the three ddr_ fields and the DDR keys that machines share.
  int64_t io_bits = 0;

  bool small_channel = false;
  bool double_buffer = false;
  bool slice_batch = false;
  bool resident_weights = false;
  double kept_share = 0;
  // As a job finds the L2.
  Bytes kept;  ///< For state, and for the weights of a loop's other blocks.
  bool keeps_recurrent_state = false;
  bool fusion = false;
  bool any_shape = false;

  int64_t slots() const { return double_buffer ? 2 : 1; }
  double ddr_rate() const { return ddr.shared_left(); }
};

const std::vector<Parameter>& declared_parameters();
Parameters read_parameters(const Config& config);

}  // namespace npusim::cube
