#pragma once

#include "machines/machine.hpp"

namespace npusim::gpnpu {

/// A Quadric-style array of PEs under one instruction stream. docs/gpnpu.md describes the model.
const Machine& machine();

}  // namespace npusim::gpnpu
