#pragma once

#include <algorithm>
#include <string>
#include <utility>

namespace npusim {

/// The phase and the operator in the name of a request's part, as in
/// "decode513/layers.mlp.up_proj". The phase is "" for a name without a step.
inline std::pair<std::string, std::string> phase_and_operator(const std::string& name) {
  const size_t slash = name.find('/');
  if (slash == std::string::npos) return {"", name};
  return {name.substr(0, std::min(name.find_first_of("0123456789"), slash)),
          name.substr(slash + 1)};
}

}  // namespace npusim
