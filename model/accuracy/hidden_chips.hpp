// A test of calibration on chips whose true configs are known, as the simulator plays them.
#pragma once

#include "accuracy/predictor.hpp"

namespace npusim {

/// Each chip is the config with every unknown drawn within a factor of 2, and every open choice
/// drawn too. It is calibrated, with no key named, to noisy reports of the `measured` workloads.
struct HiddenChips {
  std::string config;
  int64_t count = 0;
  std::vector<std::string> measured;
  std::vector<std::string> unseen;
  double noise = 0;
  /// True of every chip, and closed to the fit.
  Overrides withheld = {};
  std::string seed = "";
};

/// The cycles and the power of each unseen workload on each chip, of the kinds "cycles" and
/// "power".
std::vector<Checked> calibrate_to(const HiddenChips& chips, const WorkerOptions& workers);

}  // namespace npusim
