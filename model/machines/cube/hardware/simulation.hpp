#pragma once

#include <array>

#include "fabric/harness.hpp"
#include "machines/cube/program.hpp"

namespace npusim::cube {

/// A cycle belongs to the first of these pipes that is busy, and to `launch` between kernels.
enum class Pipe { cube, vector, mte1, mte2, mte3, launch };
constexpr size_t kPipes = 5;
constexpr std::array<CategoryName, kPipes + 1> kCategories{
    {{"cube", "The cube multiplies"},
     {"vector", "The vector unit works, and the cube does not"},
     {"mte1", "Blocks move from L1 to L0, and nothing computes"},
     {"mte2", "Only loads from the L2, and perhaps stores, are under way"},
     {"mte3", "Only stores to the L2 are under way"},
     {"launch", "The cores wait: the network or a kernel is being started, or the AI CPU works"}}};

/// The statistics' first step is the network's start-up, and the kernels follow it.
constexpr size_t kStartUpStep = 0;
constexpr const char* kStartUpName = "(start-up)";
constexpr size_t step_of_kernel(size_t kernel) { return kernel + 1; }

/// Each step's statistics are those of the core that finished it last.
Simulation simulation_of(const Parameters& chip, const Program& program);

/// Roughly how many instructions and transfers a simulation of the program takes.
double count_events(const Program& program);

}  // namespace npusim::cube
