#pragma once

#include "machines/machine.hpp"

namespace npusim::npu {

Result run_scenario(const Config& config, const Scenario& scenario, Harness& harness);

}  // namespace npusim::npu
