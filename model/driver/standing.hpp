// How far a result holds: what its accuracy rests on, and whether its work could run as asked.
#pragma once

#include "machines/machine.hpp"

namespace npusim {

/// Replaces a config's accuracy and interval for a language model, since no config was held against
/// one. Warns of more bytes than the DRAM device holds, and of more tokens than a model has
/// positions. The result must have the config's accuracy already.
void add_standing(Result& result, const Config& config, const Workload& workload);
void add_standing(Result& result, const Config& config, const Scenario& scenario);

}  // namespace npusim
