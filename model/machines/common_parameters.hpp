// Parameters that several machines have.
#pragma once

#include "config/config.hpp"
#include "core/containers.hpp"
#include "fabric/memory/ddr_parameters.hpp"

namespace npusim {

/// The depth of a queue, which no vendor publishes.
Parameter queue_depth(std::string key, std::string fallback, std::string description);
/// The keys under `ddr.` that the machines with a DDR share.
std::vector<Parameter> shared_ddr_parameters();
/// The limits of a prefill chunk, on the machines that run language models.
std::vector<Parameter> prefill_parameters();
/// Reads the shared `ddr.` keys into `ddr`, whose flat rates must already be set. With a device,
/// those rates are replaced by the rate that one long stream gets from it.
void read_shared_ddr(const Config& config, DdrParameters& ddr);
/// The key whose value leaves `key` without effect, as ddr.device does with the flat rates. Empty
/// where there is none.
std::string_view overruled_by(const Config& config, std::string_view key);
inline bool is_in_use(const Config& config, std::string_view key) {
  return overruled_by(config, key).empty();
}

/// Whether the machine has a power, and the config asks for it at a set frame rate.
inline bool has_a_frame_rate(const Config& config) {
  return any_of(config.settings(), [](const Setting& setting) {
    return setting.parameter->key == "power.fps" && setting.value > 0;
  });
}

/// Refuses an io.bits other than 8, 16 or 32.
void check_io_bits(const Config& config);

}  // namespace npusim
