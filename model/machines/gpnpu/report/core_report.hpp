// What a report says of the cores' waits, and of the link between them.
#pragma once

#include "machines/gpnpu/hardware/categories.hpp"
#include "results/result.hpp"

namespace npusim::gpnpu {

/// Divides the breakdown's categories that have several owners.
void add_parts_of_waits(Result& result, const Parameters& chip);

/// Cycles by owner, summed over the cores that work on one batch. A core without a share is idle.
Owned cycles_of_a_batch(const Statistics& statistics, const Parameters& chip);

// Where frames are split.
/// Each core's time, and what all of them lose by waiting.
void add_cores(Result& result, const Parameters& chip);
/// The link's traffic, and a note on what its figures rest on.
void add_link(Result& result, const Config& config);
Bytes link_bytes_in(const Statistics& statistics);

/// A statistic of the core that finished a job last.
double of_last_core(const Statistics& job, const Parameters& chip, std::string_view name);

}  // namespace npusim::gpnpu
