#pragma once

#include "machines/hls/compiler/user_file.hpp"

namespace npusim::hls {

/// A config together with its hls.config_file and hls.layers.
struct Settings {
  Parameters model;
  bool model_is_float = false;
  bool targets_vitis = false;
  /// In both, those of hls.layers follow the file's.
  std::vector<Section> types;
  std::vector<Section> names;
  std::vector<Diagnostic> warnings;
};

/// Takes in the model-wide values of hls.config_file, except where --set gives them.
Config with_hls4ml_file(Config config);

Settings read_settings(const Config& config);
/// The same with a file that is already read.
Settings settings_of(const Config& config, const UserFile& file);

}  // namespace npusim::hls
