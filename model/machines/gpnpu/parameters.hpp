#pragma once

#include <vector>

#include "config/config.hpp"
#include "core/cache_key.hpp"
#include "fabric/memory/ddr_parameters.hpp"
#include "graph/weight_format.hpp"

namespace npusim {
struct Idling;
}

namespace npusim::gpnpu {

struct Silicon;

/// ALU instructions in the kernels.
struct KernelCosts {
  double softmax_score = 0;
  double select_round = 0;
  double select_compact = 0;
  double decode_rank = 0;
  double decode_side = 0;
  double decode_bin = 0;
  double decode_output = 0;
  double decode_winner = 0;
  double copy = 0;
  double rescale = 0;
  double address = 0;
  double filter_tap = 0;
  double reduce_step = 0;
  double sort_step = 0;
  double softmax_element = 0;
  double norm_statistic = 0;
  double norm_element = 0;
  double response_norm = 0;
  double rotary = 0;
};

enum class MulticoreMode { frames, split };

/// The top of the OCM, which holds data from one job to the next.
struct KeptMemory {
  Bytes size;
  bool holds_caches = false;
  bool holds_recurrent_state = false;
  /// A tensor that passes between blocks goes through DDR if it is larger than this.
  Bytes largest_handed_on;
};

/// parameters.cpp declares and describes the config key behind each field.
struct Parameters : DdrParameters, KernelCosts {
  Hertz clock;
  int64_t cores = 0;
  MulticoreMode mode = MulticoreMode::frames;
  double link_bandwidth = 0;
  double link_latency = 0;

  int64_t rows = 0;
  int64_t cols = 0;
  int64_t macs_per_pe = 0;
  Bytes lrm;
  Bytes reserved_lrm;
  int64_t border = 0;
  int64_t command_queue = 0;

  double drain_cycles = 0;
  double requantize_cycles = 0;
  double nonlinear_cycles = 0;
  double divide_cycles = 0;
  double gather_cycles = 0;
  double hop_cycles = 0;
  double int16_cycles = 0;
  double fp16_cycles = 0;
  double launch_cycles = 0;
  double loop_cycles = 0;

  double port_width = 0;
  int64_t port_word = 0;
  double port_latency = 0;
  double index_cycles = 0;
  double broadcast_width = 0;

  Bytes ocm;
  int64_t ocm_banks = 0;
  double bank_width = 0;
  int64_t ocm_queue = 0;
  Bytes ddr_burst;
  int64_t ddr_outstanding = 0;

  int64_t io_bits = 0;
  bool io_overlap = false;
  Sparsity sparsity;
  bool decompresses = false;
  Precision precision = Precision::int8;
  bool fusion = true;
  bool packing = false;
  int64_t region_kernels = 0;
  bool resident_weights = false;
  double ring_share = 0;
  Bytes largest_rings;
  double state_share = 0;
  double recurrent_state_share = 0;
  double handed_on_share = 0;
  double resident_share = 0;
  KeptMemory kept;  ///< No key sets it: `with_kept_memory` does, for one job.
  std::shared_ptr<const Silicon> silicon;

  /// What a core does between jobs.
  const Idling& idling() const;
  Bytes working_ocm() const { return ocm - kept.size; }
  bool splits_frames() const { return mode == MulticoreMode::split; }
  /// The batches that the cores work on at one time.
  int64_t batches_at_once() const { return splits_frames() ? 1 : cores; }
  int64_t cores_of_a_batch() const { return splits_frames() ? cores : 1; }
  int64_t pes() const { return rows * cols; }
  double edge_bytes_per_cycle() const { return port_width * real(cols); }
  double ocm_bytes_per_cycle() const { return bank_width * real(ocm_banks); }
  double broadcast_bytes_per_cycle() const { return broadcast_width * real(cols); }
  double link_bytes_per_cycle() const { return link_bandwidth / clock.real(); }
};

/// Of all that the work within a core depends on, but for the size of its OCM.
CacheKey key_of_core(const Parameters& chip);

const std::vector<Parameter>& declared_parameters();
Sparsity sparsity_of_lanes(const Config& config);
Parameters read_parameters(const Config& config);
/// The config with the values of the keys that are `auto`.
Config with_derived_values(const Config& config);

}  // namespace npusim::gpnpu
