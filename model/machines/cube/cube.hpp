#pragma once

#include "machines/machine.hpp"

namespace npusim::cube {

const Machine& machine();

}  // namespace npusim::cube
