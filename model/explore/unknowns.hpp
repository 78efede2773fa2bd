// The keys of a config whose true values nobody knows.
#pragma once

#include "config/config.hpp"
#include "inference/objective.hpp"

namespace npusim {

/// An unknown quantity as a coordinate: the logarithm of its value over the config's. A key that is
/// `auto` stays so and gets a multiple, so that it still follows the node and the array's size.
class Unknown {
 public:
  explicit Unknown(const Setting& setting);

  const std::string& key() const { return setting_.parameter->key; }
  const Setting& setting() const { return setting_; }
  /// Of the coordinate, before any measurement.
  double deviation() const;
  Interval bounds() const;

  /// The value, or the multiple of `auto`, as a config would hold it.
  double value_at(double coordinate) const;
  std::string text_at(double coordinate) const;
  /// The coordinate of `value_at`.
  double snapped(double coordinate) const { return coordinate_of(value_at(coordinate)); }
  /// A deviation of the coordinate as a share of the value there. Nothing for a value of 0.
  std::optional<double> relative_error(double coordinate, double deviation) const;

 private:
  double coordinate_of(double value) const;

  Setting setting_;
  double start_;
  double offset_;  ///< Added to the values of a key that starts from 0, which has no logarithm.
};

/// Whether a key sets an energy or an area, and not a time.
bool is_a_price(std::string_view key);
/// Whether a key is assumed or fitted, has an effect, and is not the user's own choice.
bool is_unknown(const Config& config, const Setting& setting);
/// The unknowns that are quantities and not 0. Those with `open_values` are not among them.
std::vector<Unknown> unknowns_of(const Config& config);

}  // namespace npusim
