#pragma once

#include <map>
#include <string>

#include "core/diagnostic.hpp"

namespace npusim::cube {

/// Which passes a user's fusion switch file turns on or off.
struct Switches {
  std::map<std::string, bool> named;
  bool all = true;
  /// Of entries that do nothing, since a later one replaces them or nothing reads them.
  std::vector<Diagnostic> warnings = {};

  bool is_on(std::string_view pass) const;
};

/// Reads lines of `PassName:off`, or JSON with `Switch`, `GraphFusion` and `UBFusion`. Messages
/// begin with `file`.
Switches parse_switches(std::string_view text, const std::string& file);

}  // namespace npusim::cube
