#pragma once

#include "fabric/memory/dram_device.hpp"

namespace npusim {

/// A shipped device by its name, or a file as docs/dram.md defines it.
DramDevice load_dram_device(const std::string& name);
DramDevice parse_dram_device(std::string_view bytes, const std::string& path);

}  // namespace npusim
