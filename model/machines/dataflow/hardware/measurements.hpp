#pragma once

#include <array>

#include "machines/dataflow/program.hpp"

namespace npusim::dataflow {

/// While a context runs, time goes to `streaming` when its slowest layer works, to `frame_setup`
/// when that one pauses before a frame, to `link_wait` when it is idle and a transfer holds up a
/// layer, and otherwise to `filling`.
enum class Category { switching, weight_loading, link_wait, filling, frame_setup, streaming };
constexpr std::array<std::string_view, 6> kCategoryNames{
    "switching", "weight_loading", "link_wait", "filling", "frame_setup", "streaming"};
using Breakdown = std::array<Cycles, kCategoryNames.size()>;

/// Of one frame, unless it says otherwise.
struct ContextMeasurements {
  Cycles cycles;  ///< For the batch, with the switch and the load that follow it.
  std::vector<double> layer_busy;
  Bytes streamed_in;
  Bytes streamed_out;
};

struct Measurements {
  Breakdown breakdown{};
  std::vector<ContextMeasurements> contexts;
  Bytes link_read;
  Bytes link_written;
  Cycles link_read_busy;
  Cycles link_write_busy;
};

/// Runs one batch.
Measurements simulate(const Parameters& chip, const Network& network, const Program& program);

/// Cycles between frames in one resident context, once it is full.
double simulate_steady_period(const Parameters& chip, const Network& network,
                              const Program& program);

}  // namespace npusim::dataflow
