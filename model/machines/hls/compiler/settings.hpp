#pragma once

#include "machines/hls/compiler/user_file.hpp"

namespace npusim::hls {

/// A config together with its hls.config_file and hls.layers.
struct Settings {
  Parameters model;
  bool model_is_float = false;
  bool targets_vitis = false;
  /// The sections by layer type and by layer name. In both, those from hls.layers follow the
  /// file's.
  std::vector<Section> types;
  std::vector<Section> names;
  std::vector<Diagnostic> warnings;
};

/// Takes in the model-wide values of hls.config_file, except where --set gives them.
Config with_hls4ml_file(const Config& config);

Settings read_settings(const Config& config);
/// Like `read_settings`, with a file that is already read.
Settings settings_of(const Config& config, const UserFile& file);

}  // namespace npusim::hls
