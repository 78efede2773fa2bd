#pragma once

#include "machines/machine.hpp"

namespace npusim::npu {

/// A conventional NPU after NVDLA, with a DSP or a CPU for what it cannot run.
const Machine& machine();

}  // namespace npusim::npu
