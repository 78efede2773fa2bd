// Parameters that several machines have.
#pragma once

#include "config/config.hpp"
#include "fabric/memory/ddr_parameters.hpp"

namespace npusim {

/// The depth of a queue, which no vendor publishes.
Parameter queue_depth(std::string key, std::string fallback, std::string description);
/// The keys under `ddr.` that the machines with a DDR share.
std::vector<Parameter> shared_ddr_parameters();
/// Reads those into `ddr`, which holds the flat rates already. A device replaces these with what a
/// long stream gets of it.
void read_shared_ddr(const Config& config, DdrParameters& ddr);
/// False for a key that serves only the flat DDR while the config has a device, or the reverse.
bool is_in_use(const Config& config, std::string_view key);

/// Refuses an io.bits other than 8, 16 or 32.
void check_io_bits(const Config& config);

}  // namespace npusim
