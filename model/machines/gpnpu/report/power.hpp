#pragma once

#include "machines/gpnpu/report/activity.hpp"

namespace npusim::gpnpu {

using Parts = std::vector<std::pair<std::string, double>>;

/// What the cores did for one batch, as far as it costs energy.
struct Switching {
  Activity array;
  double core_cycles = 0;  ///< In which a core has the job, summed over the cores.
  Bytes ocm;
  Bytes edge;
  Bytes broadcast;
  Bytes link = {};
  double narrow_macs = 0;  ///< On 8-bit activations.
  double wide_macs = 0;

  Switching& operator+=(const Switching& other);
};

/// Picojoules of one batch's switching, by component.
Parts switching_energy_of(const Switching& switching, const Parameters& chip);
/// Picojoules of all the external traffic in a run.
double dram_energy_of(const Statistics& statistics, const Parameters& chip);
/// Switching, DRAM and leakage energy together, for one batch at full speed.
double millijoules_of(const Switching& switching, const Statistics& statistics,
                      const Parameters& chip);

/// The picojoules that `frames` frames take, and the rate at which frames come.
struct Consumption {
  Parts switching;
  double dram = 0;
  double frames = 1;
  double fps = 0;
  bool is_at_a_set_rate = false;  ///< `fps` is a requested rate, not the full speed of the chip.
};

/// Adds energy, power and area to a result. Leakage goes on between the frames.
void add_power_and_area(Result& result, const Consumption& consumption, const Parameters& chip);

}  // namespace npusim::gpnpu
