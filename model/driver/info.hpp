#pragma once

#include <string>

#include "workloads/workload.hpp"

// The output of `info`, which describes a workload without any machine.
namespace npusim {

std::string info_text(const Workload& workload, bool with_layers);
std::string info_json(const Workload& workload);
/// One row an operator.
std::string info_csv(const Workload& workload);

}  // namespace npusim
