// Parameters that several machines have.
#pragma once

#include "config/config.hpp"

namespace npusim {

/// The depth of a queue, which no vendor publishes.
Parameter queue_depth(std::string key, std::string fallback, std::string description);
Parameter ddr_queue_depth();

/// Refuses an io.bits other than 8, 16 or 32.
void check_io_bits(const Config& config);

}  // namespace npusim
