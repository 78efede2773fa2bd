#pragma once

#include "config/config.hpp"
#include "fabric/memory/ddr_parameters.hpp"
#include "fabric/memory/dram_counts.hpp"
#include "results/result.hpp"

namespace npusim {

/// "2 channels of lpddr4x_4266, 17.06 GB/s at the pins".
std::string describe_dram(const DdrParameters& ddr);

/// What a DRAM reached, and where the rest of its pins' time went.
struct DramReport {
  std::vector<Figure> figures;  ///< Each key begins with the `prefix` that was asked for.
  Table time;
  double efficiency = 0;
};
/// For a run that asked for `bytes` and lasted `clocks` of the device's command clock.
DramReport report_dram(const DdrParameters& ddr, const DramCounts& counts, double bytes,
                       double clocks, const std::string& prefix);

/// Adds the DRAM report to a result whose external traffic is set, and warns of keys that do
/// nothing.
void add_dram(Result& result, const Config& config, const DdrParameters& ddr);

}  // namespace npusim
