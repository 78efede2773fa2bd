#pragma once

#include <array>

#include "fabric/harness.hpp"
#include "machines/dataflow/program.hpp"

namespace npusim::dataflow {

enum class Category { switching, weight_loading, link_wait, filling, frame_setup, streaming };
constexpr std::array<CategoryName, 6> kCategories{
    {{"switching", "The sequencer's own part of a context switch"},
     {"weight_loading", "Waiting for the next context's configuration and weights"},
     {"link_wait", "The slowest layer is idle, and a transfer holds up a layer"},
     {"filling", "The slowest layer is idle for another reason"},
     {"frame_setup", "The slowest layer pauses before a frame"},
     {"streaming", "The slowest layer works"}}};

/// One batch through every context.
Simulation simulation_of(const Parameters& chip, const Network& network, const Program& program);

/// What a network takes to come onto the chip after another, beyond the cycles of its own batch.
Simulation simulation_of_a_swap(const Parameters& chip, const Program& program);

/// Frames back to back through a program of one context. Its "chip.frame_interval" is the time
/// between them once the pipeline is full.
Statistics simulate_steady_rate(Harness& harness, const Parameters& chip, const Network& network,
                                const Program& program);

}  // namespace npusim::dataflow
