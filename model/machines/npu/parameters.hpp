#pragma once

#include "config/config.hpp"
#include "core/arithmetic.hpp"
#include "fabric/memory/ddr_parameters.hpp"

namespace npusim::npu {

struct Silicon;

/// Sizes are in bytes, and queues in atoms.
struct Parameters : DdrParameters {
  Hertz clock;
  int64_t cores = 1;

  int64_t channels = 1;  ///< C.
  int64_t kernels = 1;   ///< K.
  int64_t pixels = 1;
  int64_t kernel_loads = 1;
  int64_t atom = 1;
  int64_t banks = 1;
  int64_t entries = 1;
  bool computes_while_filling = false;

  double fetch_width = 1;
  int64_t fetch_queue = 1;
  bool fetch_stalls = false;
  double layer_latency = 0;
  double delivery_latency = 0;
  double turnaround = 0;

  int64_t stage_width = 1;
  double pixel_gap = 0;
  int64_t input_queue = 1;
  int64_t operand_queue = 1;
  int64_t pooling_width = 1;
  int64_t pooling_queue = 1;
  int64_t largest_window = 1;
  int64_t line_buffer = 1;

  std::vector<std::string> operators;
  int64_t depthwise_macs = 0;
  bool has_tables = false;
  bool multiplies_activations = false;
  int64_t ocm = 0;
  double ocm_width = 1;
  double ocm_latency = 0;

  bool takes_images = false;
  bool fuses_pooling = false;

  Hertz fallback_clock;
  int64_t fallback_lanes = 1;
  int64_t fallback_macs = 1;
  int64_t fallback_memory = 1;
  double nonlinear_steps = 1;
  double launch_time = 0;
  double layout_rate = 1;

  std::shared_ptr<const Silicon> silicon;

  int64_t macs() const { return channels * kernels * pixels; }
  int64_t bank_bytes() const { return entries * channels; }
  int64_t in_atoms(int64_t count) const { return round_up(count, atom); }
  /// The cycles in which the array loads a step's weights. No step is shorter.
  int64_t shortest_step() const { return ceil_div(kernels, kernel_loads); }
  /// The pixels that fill such a step. Below 16 cycles, the delivery's latency would cost more than
  /// a shorter stripe saves.
  int64_t short_stripe() const {
    return std::min(std::max<int64_t>(shortest_step(), 16), kernels) * pixels;
  }
  /// Also the stripe of an image.
  int64_t delivery_pixels() const { return std::max(2 * short_stripe(), channels); }
};

const std::vector<Parameter>& declared_parameters();
/// Refuses values that do not fit together.
Parameters read_parameters(const Config& config);
Config with_derived_values(const Config& config);

}  // namespace npusim::npu
