#pragma once

#include <optional>

#include "core/diagnostic.hpp"
#include "machines/hls/parameters.hpp"

namespace npusim::hls {

/// The kinds of warnings about settings.
constexpr const char* kSettingUnused = "setting-unused";
constexpr const char* kSettingNotModelled = "setting-not-modelled";

struct NumberType {
  int64_t bits = 16;
  bool is_float = false;
};

/// What one section of an hls4ml config says, or what hls.layers says of one layer or type.
struct Section {
  std::string name;
  std::string place = "";
  bool from_file = false;
  std::optional<int64_t> reuse = {};
  std::optional<int64_t> parallel = {};
  std::optional<Strategy> strategy = {};
  std::optional<NumberType> precision = {};

  bool shapes_timing() const { return reuse || parallel || strategy; }
  /// Sets ReuseFactor, ParallelizationFactor, Strategy or Precision, in any spelling. Gives false
  /// for any other key, and refuses a bad value.
  bool set(std::string_view key, const std::string& value);
  /// Takes each value that `specific` has.
  void override_with(const Section& specific);
};

/// The types of layers with weights, as LayerType names them.
const std::vector<std::string>& weighted_types();

}  // namespace npusim::hls
