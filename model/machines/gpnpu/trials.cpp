#include "machines/gpnpu/trials.hpp"

#include "machines/gpnpu/hardware/simulation.hpp"

namespace npusim::gpnpu {

Trials trials_on(Harness& harness) {
  return {[&harness](double events) {
            harness.budget().spend(events,
                                   "use a smaller batch or workload, or a larger array or OCM");
          },
          [&harness](const Parameters& chip, const Program& program) {
            return harness.simulate_trial(simulation_of(chip, program));
          }};
}

}  // namespace npusim::gpnpu
