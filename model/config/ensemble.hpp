#pragma once

#include <string>
#include <vector>

#include "config/yaml_file.hpp"
#include "io/shipped.hpp"

namespace npusim {

constexpr int kEnsembleVersion = 1;
/// So many still fit a config file.
constexpr int64_t kMostMembers = 200;
constexpr ShippedFolder kEnsembles{"configs/ensembles", ".yaml"};

/// Configs that each agree with some measurements, and differ in what those leave open. The first
/// member is the central one.
struct Ensemble {
  struct Key {
    std::string name;
    /// One for each member, or a single one that all of them hold.
    std::vector<std::string> values;
    std::string place = "";
  };

  std::string evidence;  ///< What the members agree with, as in "9 figures of 1 network".
  std::vector<Key> keys;
  /// The keys that move the measured figures, so that a member's other values make up for them.
  std::vector<std::string> tied = {};

  int64_t members() const;
  /// The section `ensemble` of a config file.
  std::string to_yaml() const;
};

Ensemble parse_ensemble(const YamlNode& section);

}  // namespace npusim
