#pragma once

#include "machines/machine.hpp"
#include "workloads/generative/generation.hpp"

namespace npusim {

/// How many tokens of the prompt go through the model together on this chip.
int64_t prefill_chunk_for(const Generation& asked, const Config& config);

}  // namespace npusim
