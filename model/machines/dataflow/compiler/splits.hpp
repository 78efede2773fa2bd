#pragma once

#include "machines/dataflow/program.hpp"

namespace npusim::dataflow {

struct Option {
  Split split;
  double cycles = 0;  ///< Estimated, for a frame.
};

/// Half a cluster's units, so that pieces still pack when the memory is nearly full.
inline int64_t most_piece_memory(const Parameters& chip) { return ceil_div(chip.memory_units, 2); }

/// The ways to run a layer that fit the chip, from the cheapest to the fastest. Never empty, even
/// where the cheapest does not fit.
std::vector<Option> options_for(const Layer& layer, const Parameters& chip);

/// The cheapest option that keeps to `period`, or else the fastest.
const Option& option_for(const std::vector<Option>& options, double period);

}  // namespace npusim::dataflow
