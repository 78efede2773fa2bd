// A chip uses a workload's sparsity and compression only as far as it has the hardware.
#pragma once

#include "machines/machine.hpp"

namespace npusim {

bool has_coded_weights(const Workload& workload);

/// Stores the weights as the chip can read them, and gives a warning for each gain that it forgoes.
std::vector<Diagnostic> fit_codings_to(const Config& config, Workload& workload);

}  // namespace npusim
