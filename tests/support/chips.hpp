#pragma once

#include <string>
#include <vector>

#include "config/config.hpp"

namespace npusim {

/// A machine's defaults with overrides, for tests that do without the API and its SystemC.
inline Config config_with(const std::vector<Parameter>& parameters,
                          const std::vector<std::string>& overrides) {
  Config config("test", parameters);
  for (const std::string& text : overrides) config.set(parse_override(text));
  return config;
}

}  // namespace npusim
