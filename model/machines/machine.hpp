#pragma once

#include <string_view>
#include <vector>

#include "config/config.hpp"
#include "graph/workload.hpp"
#include "results/result.hpp"

namespace npusim {

/// What one kind of machine offers. api/machines.cpp lists them.
struct Machine {
  std::string_view kind;
  const std::vector<Parameter>& parameters;
  /// Refuses values that are in range one by one, but do not fit together.
  void (*check_config)(const Config&);
  /// Fills in what depends on the machine; the caller adds the names and the config.
  Result (*run)(const Config&, const Workload&);
};

}  // namespace npusim
