#pragma once

#include "machines/machine.hpp"
#include "workloads/generative/generation.hpp"

namespace npusim {

/// The `llm.` figures of a request that need no simulation. Float32 operators count as `fallback`.
/// Each of `batches` that run at once has a cache of its own, and all share the weights.
std::vector<Figure> counts_of(const Generation& asked, Precision fallback, int64_t batches = 1);

/// Adds the time to the first token, the tokens a second and their bounds to the result of a
/// planned workload.
void add_request(Result& result, const Workload& workload, const DecoderFacts& facts);

}  // namespace npusim
