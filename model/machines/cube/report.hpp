#pragma once

#include <optional>

#include "machines/cube/compiler/fusion.hpp"
#include "machines/cube/hardware/measurements.hpp"
#include "results/result.hpp"

namespace npusim::cube {

/// One job under one grouping of its ops into kernels.
struct Trial {
  std::vector<std::vector<OpId>> groups;
  Program program;
  Measurements measured;
};

struct Outcome {
  const Job* job = nullptr;
  OpGraph graph;
  std::vector<Fusion> fusions;
  Trial trial;
  std::optional<Trial> unfused;  ///< Where the fusions' gains were measured.
};

Result report(const Workload& workload, const Parameters& chip,
              const std::vector<Outcome>& outcomes);

}  // namespace npusim::cube
