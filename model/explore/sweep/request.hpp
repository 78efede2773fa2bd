#pragma once

#include "workloads/options.hpp"

namespace npusim {

constexpr int kSweepVersion = 1;

/// A sweep as a user states it, on the command line or in a file. Each text has its place.
struct SweepRequest {
  struct Text {
    std::string text;
    std::string place;
    std::string file = "";  ///< The file that holds the text. Relative paths start from there.
  };

  std::vector<std::string> configs;
  std::vector<std::string> workloads;
  std::vector<Text> overrides;  ///< KEY=VALUE
  TypedOptions reading;
  std::vector<Text> axes;  ///< KEY=A,B,C
  std::vector<Text> constraints;
  std::optional<Text> goal;  ///< "minimize area_mm2"
  std::vector<std::string> files;
  bool rewrite = false;
  bool sets_frame_rate = false;
  std::optional<Text> budget;  ///< The most designs to simulate.
  std::optional<Text> seed;

  /// Gives power at this rate, and requires it.
  void set_frame_rate(const Text& fps);
};

/// Whether a YAML file is a sweep and not a config.
bool is_sweep_file(const std::string& path);
SweepRequest read_sweep_file(const std::string& path);

}  // namespace npusim
