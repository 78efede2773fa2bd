// The compiler's reasons, for --explain and -vv.
#pragma once

#include "machines/gpnpu/compiler/search/plan.hpp"
#include "results/explanation.hpp"

namespace npusim::gpnpu {

/// Adds why the operator's region begins and ends where it does, and its mapping with the
/// runners-up. The plan was made with `forced`.
void explain_region(const Plan& plan, const ForcedMapping& forced, const Graph& source, NodeId node,
                    Explanation& explanation);

void log_mappings(const Plan& plan, const Graph& source);

/// "packed, 2 frames at a time, 4 MiB for weights".
std::string describe(const Plan& plan);

}  // namespace npusim::gpnpu
