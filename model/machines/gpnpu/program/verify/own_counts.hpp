// The least work that an operator needs, from the graph alone, for one run of it.
#pragma once

#include "machines/gpnpu/parameters.hpp"
#include "patterns/patterns.hpp"

namespace npusim::gpnpu {

/// Scalar operations, or the places for them in the instructions that the array issues.
struct Slots {
  double mac = 0;
  double alu = 0;
  double nonlinear = 0;
  double divide = 0;

  void add(const Slots& other, double times) {
    mac += times * other.mac;
    alu += times * other.alu;
    nonlinear += times * other.nonlinear;
    divide += times * other.divide;
  }
};

Slots own_count(const Graph& graph, const Node& node, const KernelCosts& costs);
/// Of a pattern that runs as one function, however it is spelled. An attention's count includes the
/// scores that its mask hides, and a decode's is only that of looking at each score.
Slots own_count(const Graph& graph, const Pattern& pattern, const KernelCosts& costs);

}  // namespace npusim::gpnpu
