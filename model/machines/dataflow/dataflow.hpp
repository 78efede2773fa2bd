#pragma once

#include "machines/machine.hpp"

namespace npusim::dataflow {

const Machine& machine();

}  // namespace npusim::dataflow
