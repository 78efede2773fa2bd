// Where estimates are too close to call, trial runs decide, as an autotuner's would.
#pragma once

#include <functional>

#include "machines/gpnpu/compiler/search/plan.hpp"
#include "results/statistics.hpp"

namespace npusim::gpnpu {

/// How the compiler reaches a simulation, which it does not link.
struct Trials {
  /// Is told the events of the likeliest program before any trial, and may refuse by throwing.
  std::function<void(double events)> admit;
  std::function<Statistics(const Parameters&, const Program&)> run;
};

struct Finalist {
  Plan plan;
  Program program;
  std::optional<Statistics> trial = std::nullopt;  ///< If it had one on the real chip.
};

/// The programs of the `plans` that are worth a trial. Without `trials`, only the first.
std::vector<Finalist> finalists_of(std::vector<Plan> plans, const Workload& job,
                                   const std::optional<Trials>& trials);

Finalist fastest_of(std::vector<Finalist> finalists, const std::optional<Trials>& trials);

}  // namespace npusim::gpnpu
