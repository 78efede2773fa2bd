// Finds the files that a sweep file, a scenario, a suite or a measurement table names.
#pragma once

#include "io/shipped.hpp"

namespace npusim {

/// The file that `name` means in the file at `path`: beside `path`, or else shipped in one of
/// `folders`. For a name that is neither, it gives the path that was expected beside `path`.
std::string file_meant_in(const std::string& path, const std::string& name,
                          const std::vector<ShippedFolder>& folders);

}  // namespace npusim
