#pragma once

#include "config/config.hpp"
#include "machines/hls/compiler/section.hpp"

namespace npusim::hls {

/// What a user's own hls4ml YAML says.
struct UserFile {
  /// ClockPeriod, IOType and what stands under Model, as keys of our config.
  std::vector<Assignment> assignments;
  bool model_is_float = false;
  bool targets_vitis = false;
  std::vector<Section> types;
  std::vector<Section> names;
  std::vector<Diagnostic> warnings;
};

/// Reads the YAML as hls4ml does. Messages begin with `path`.
UserFile parse_user_file(std::string_view bytes, const std::string& path);
/// A file that `config` names.
UserFile read_user_file(const Config& config, const std::string& path);

}  // namespace npusim::hls
