// Figures of some of a run's operators.
#pragma once

#include "formats/measurements/measurement_table.hpp"
#include "results/result.hpp"

namespace npusim {

/// The rows of `result.operators` that a measurement is of. Refuses a name that the run lacks.
std::vector<size_t> operator_rows_of(const Measurement& measurement, const Result& result);

}  // namespace npusim
