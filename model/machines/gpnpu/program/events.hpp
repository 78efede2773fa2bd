#pragma once

#include "machines/gpnpu/program/program.hpp"

namespace npusim::gpnpu {

/// About how many transfers and instruction blocks one job of a program takes to simulate.
double count_events(const Program& program, const Parameters& chip);

}  // namespace npusim::gpnpu
