#pragma once

#include <random>
#include <string>
#include <vector>

#include "workloads/workload.hpp"

namespace npusim {

/// Choices that depend on the seed alone, whatever the standard library.
class Dice {
 public:
  explicit Dice(int seed) : engine_(seed) {}

  int64_t between(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(engine_() % (most - least + 1));
  }
  bool chance(int percent) { return between(1, 100) <= percent; }
  template <typename Value>
  Value pick(const std::vector<Value>& values) {
    return values[between(0, count_of(values) - 1)];
  }

 private:
  std::mt19937_64 engine_;
};

/// Convolutions, pools, branches, norms, attention and a classifier in random sizes. Names begin
/// with `prefix`, which changes nothing else.
Workload random_network(int seed, const std::string& prefix = "n");

/// The same network, and between its blocks what only a programmable machine runs: masks, curves on
/// scores, state, recurrence, gathers and a user's kernels.
Workload random_network_of_any_kind(int seed);

/// A trace of one to three blocks, most of which repeat, and some of which attend to a cache or
/// update a state.
std::string random_trace_of_blocks(int seed);

/// Overrides for a GPNPU with 4 to 128 rows and columns, 256 KiB to 64 MiB of OCM and 1 to 512
/// GB/s.
std::vector<std::string> random_gpnpu(int seed);

/// The same GPNPU, which may also pack tiles, and split frames over up to eight cores.
std::vector<std::string> random_gpnpu_of_any_kind(int seed);

/// Overrides for a dataflow chip that is often too small for one context.
std::vector<std::string> random_dataflow(int seed);

}  // namespace npusim
