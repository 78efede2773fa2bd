#pragma once

#include "graph/language_model.hpp"
#include "machines/machine.hpp"

namespace npusim {

/// The `llm.` figures of a request that need no simulation. Float32 operators count as `fallback`.
std::vector<Figure> counts_of(const Generation& asked, Precision fallback);

/// Adds the time to the first token, the tokens a second and their bounds to the result of a
/// planned workload.
void add_request(Result& result, const Workload& workload, const DecoderFacts& facts);

}  // namespace npusim
