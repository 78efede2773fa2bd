#pragma once

#include "machines/machine.hpp"

namespace npusim::hls {

const Machine& machine();

}  // namespace npusim::hls
