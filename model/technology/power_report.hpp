#pragma once

#include "results/result.hpp"
#include "technology/pacing.hpp"

namespace npusim {

/// Adds energy, power and area to a result. `millijoules` is the duty over time, and its peak is a
/// mean over the technology's window.
void add_power_and_area(Result& result, const Die& die, const Duty& duty, Profile millijoules,
                        bool is_at_a_set_rate);

/// The same for a run of one workload. At a set frame rate it takes the better of running at full
/// speed and running slower, which `simulate` is for. Where the chip misses that rate, the power is
/// at full speed, and the result has a shortfall.
void add_power_and_area(Result& result, const Die& die, const Batches& at_full_speed,
                        const SimulateBatches& simulate);

/// What all cores share in a simulation: the DRAM's energy, and what the chip draws meanwhile.
double shared_millijoules_of(const Die& die, const Statistics& statistics, const DdrParameters& ddr,
                             Hertz clock);

/// Says which of the config's own areas and energies stand in place of the node's.
void add_note_on_given_prices(Result& result, const Config& config);

}  // namespace npusim
