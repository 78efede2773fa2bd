#pragma once

#include <map>
#include <string>

#include "core/diagnostic.hpp"

namespace npusim::cube {

/// Which passes a user's fusion switch file turns on or off.
struct Switches {
  std::map<std::string, bool> named;
  bool all = true;
  /// About entries that a later one replaces, or that nothing reads.
  std::vector<Diagnostic> warnings = {};

  bool is_on(std::string_view pass) const;
};

/// Reads lines of `PassName:off`, or JSON with `Switch`, `GraphFusion` and `UBFusion`. Messages
/// begin with `file`.
Switches parse_switches(std::string_view text, const std::string& file);

}  // namespace npusim::cube
