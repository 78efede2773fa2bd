#pragma once

#include <optional>

#include "machines/dataflow/compiler/splits.hpp"
#include "machines/dataflow/compiler/wiring.hpp"

namespace npusim::dataflow {

/// Gives a run of layers its resources, so that its slowest layer is as fast as they allow.
class Allocator {
 public:
  Allocator(const Network& network, const Parameters& chip);

  /// What layers `first` to `end` - 1 need at the least, with their buffers.
  Resources least(int64_t first, int64_t end);

  /// Nothing where the layers exceed `budget` or do not pack into the clusters.
  std::optional<Context> allocate(int64_t first, int64_t end, const Resources& budget);

  /// Estimates the cycles at batch 1 of each context that starts at `first` and keeps to `budget`.
  /// The first has one layer, the next two, and so on.
  std::vector<double> costs_from(int64_t first, const Resources& budget);

 private:
  void wire(int64_t first, int64_t end);
  /// What the wired layers take when each keeps to `period`. It stops counting past `budget`.
  Resources used_at(double period, int64_t first, int64_t end, const Resources& budget) const;
  void build_ladder();

  /// Running sums over the layers, when each keeps to one period.
  struct Rung {
    double period;
    std::vector<Resources> before;
  };

  const Network& network_;
  const Parameters& chip_;
  Wiring wiring_;
  std::vector<std::vector<Option>> options_;
  std::vector<Rung> ladder_;  ///< From the shortest period up.
};

}  // namespace npusim::dataflow
