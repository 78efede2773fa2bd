#pragma once

#include "config/config.hpp"
#include "fabric/memory/dram_device.hpp"

namespace npusim {

/// What `key` names: a shipped device, or a file as docs/dram.md defines it.
std::shared_ptr<const DramDevice> dram_device_of(const Config& config, std::string_view key);
DramDevice parse_dram_device(std::string_view bytes, const std::string& path);

}  // namespace npusim
