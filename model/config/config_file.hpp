#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/ensemble.hpp"
#include "config/parameter.hpp"
#include "core/trust.hpp"

namespace npusim {

constexpr int kConfigVersion = 1;
/// The place of a value that overrides the files, as --set and a sweep give them.
constexpr const char* kOverridePlace = "--set";

/// One key and its text, not yet checked against a machine's parameters.
struct Assignment {
  std::string key;
  std::string text;
  std::string place;  ///< "configs/qc_u.yaml:12" or "--set".
  Origin origin = Origin::chosen;
  std::string file = "";  ///< The file that sets it. A path in `text` is relative to that.
  /// An ensemble must keep this value: it is an override, or from an heir of the ensemble's config.
  bool is_pinned = false;
};

/// The key `ensemble`: the members themselves, or the config that holds them. That one is read only
/// by the runs that need it.
struct EnsembleSource {
  std::shared_ptr<const Ensemble> members;
  std::optional<Assignment> named;

  bool empty() const { return !members && !named; }
};

/// A config file merged with those that it inherits from.
struct ConfigSource {
  std::string name;
  std::string accuracy;
  std::optional<Interval> spread;
  EnsembleSource ensemble;
  Assignment machine;
  std::vector<Assignment> assignments;  ///< A base's come first, and a later one wins.
  std::vector<std::string> files;
};

ConfigSource read_config_file(const std::string& path);

/// Reads the KEY=VALUE of a --set.
Assignment parse_override(std::string_view text);

}  // namespace npusim
