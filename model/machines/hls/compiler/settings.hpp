#pragma once

#include <optional>

#include "core/diagnostic.hpp"
#include "machines/hls/parameters.hpp"

namespace npusim::hls {

/// What one section of an hls4ml config says.
struct Section {
  std::string name;
  std::optional<int64_t> reuse = {};
  std::optional<int64_t> parallel = {};
  std::optional<Strategy> strategy = {};
  std::optional<int64_t> bits = {};
};

/// A config together with its hls.config_file and hls.layers.
struct Settings {
  Parameters model;
  std::vector<Section> types;
  std::vector<Section> names;
  std::vector<Diagnostic> warnings;
};

/// Takes in the model-wide values of hls.config_file, except where --set gives them.
Config with_hls4ml_file(Config config);

Settings read_settings(const Config& config);

}  // namespace npusim::hls
