#pragma once

#include "config/config.hpp"

namespace npusim {

/// Reads keys that may be `auto`, and remembers what those that are came to.
class AutoKeys {
 public:
  explicit AutoKeys(const Config& config) : config_(config) {}

  const Config& config() const { return config_; }
  bool is_given(std::string_view key) const { return config_.given(key).has_value(); }

  /// The config's value times `scale_if_given`, or else its multiple of `derived`. `key` must
  /// outlive this object.
  double value(std::string_view key, double derived, double scale_if_given = 1) {
    const Setting& setting = config_.setting(key);
    if (!setting.is_auto()) return setting.value * scale_if_given;
    if (setting.multiple != 1)
      derived = std::max(derived * setting.multiple, setting.parameter->least);
    derived_.emplace_back(key, derived);
    return derived;
  }
  /// The same for a key that counts in `unit`s.
  double value_in(double unit, std::string_view key, double derived, double scale_if_given = 1) {
    return unit * value(key, derived / unit, scale_if_given);
  }

  /// The config with the derived values.
  Config resolved() const {
    Config config = config_;
    for (const auto& [key, value] : derived_) config.derive(key, value);
    return config;
  }

  /// The config prices every main component itself, so the finer terms lie within its prices.
  bool has_complete_prices = false;

 private:
  const Config& config_;
  std::vector<std::pair<std::string_view, double>> derived_;
};

}  // namespace npusim
