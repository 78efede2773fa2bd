#pragma once

#include "config/config.hpp"
#include "inference/samples.hpp"

namespace npusim {

/// Texts of the form KEY=VALUE, as for --set.
using Overrides = std::vector<std::string>;

constexpr int64_t kUsualMembers = 40;

/// The chips that a config may stand for. The first is the config itself.
struct Members {
  /// A key in which they differ, with a number for each member that rises with its value.
  struct Varied {
    std::string key;
    Vector levels;
  };

  std::vector<Overrides> overrides;
  std::vector<Varied> varied = {};
  /// Null where the config has none, so that no member was held against a measurement.
  std::shared_ptr<const Ensemble> ensemble = nullptr;
  /// Keys of the ensemble that were drawn afresh, as the config gives them other values.
  std::vector<std::string> redrawn = {};
  /// Tied keys that the config decides, to whose central values the members were moved.
  std::vector<std::string> anchors = {};
};

/// A key takes its values from the config's ensemble, unless the user set it or the config's value
/// is no longer the central one. Any other unknown is drawn from its prior, alike for all configs.
Members members_of(const Config& config);

}  // namespace npusim
