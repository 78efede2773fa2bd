#pragma once

#include "machines/hls/compiler/settings.hpp"
#include "machines/hls/design.hpp"
#include "workloads/workload.hpp"

namespace npusim::hls {

/// Finds the layers, and resolves and corrects their settings as hls4ml does.
Design compile(const Workload& workload, const Settings& settings);

}  // namespace npusim::hls
