#include "explore/unknowns.hpp"

#include "io/text.hpp"
#include "machines/common_parameters.hpp"

namespace npusim {

Unknown::Unknown(const Setting& setting)
    : setting_(setting),
      start_(setting.is_auto() ? setting.multiple : setting.value),
      offset_(start_ > 0 ? 0 : std::min(setting.parameter->most / 20, 1.0) - start_) {}

bool is_a_price(std::string_view key) {
  return any_of(split("energy. area. technology. power.", ' '),
                [&](std::string_view section) { return starts_with(key, section); });
}

double Unknown::deviation() const {
  // Assumed: nine values in ten lie within a factor of 2. For an energy it is 2.7, which follows
  // the errors that the model of technology makes on real cores.
  return starts_with(key(), "energy.") || ends_with(key(), "_energy") ? 0.6 : 0.42;
}

Interval Unknown::bounds() const {
  if (setting_.is_auto()) return {coordinate_of(kLeastMultiple), coordinate_of(kMostMultiple)};
  const double least = std::max(setting_.parameter->least, start_ * kLeastMultiple - offset_);
  return {coordinate_of(least), coordinate_of(setting_.parameter->most)};
}

double Unknown::coordinate_of(double value) const {
  return std::log((value + offset_) / (start_ + offset_));
}

double Unknown::value_at(double coordinate) const {
  if (coordinate == 0) return start_;
  const double exact = (start_ + offset_) * std::exp(coordinate) - offset_;
  return setting_.is_auto() ? std::clamp(to_three_digits(exact), kLeastMultiple, kMostMultiple)
                            : setting_.parameter->rounded(exact);
}

std::string Unknown::text_at(double coordinate) const {
  const double value = value_at(coordinate);
  return setting_.is_auto() ? auto_times(value) : setting_.parameter->format(value);
}

std::optional<double> Unknown::relative_error(double coordinate, double deviation) const {
  const double value = value_at(coordinate);
  return value > 0 ? std::optional(deviation * (value + offset_) / value) : std::nullopt;
}

bool is_unknown(const Config& config, const Setting& setting) {
  const Parameter& parameter = *setting.parameter;
  return (setting.origin == Origin::assumed || setting.origin == Origin::fitted) &&
         !setting.is_pinned && !parameter.is_a_choice_of_design && !parameter.is_implied &&
         is_in_use(config, parameter.key);
}

std::vector<Unknown> unknowns_of(const Config& config) {
  std::vector<Unknown> unknowns;
  for (const Setting& setting : config.settings()) {
    const Parameter& parameter = *setting.parameter;
    if (parameter.kind == Parameter::Kind::quantity && parameter.open_values.empty() &&
        (setting.is_auto() || setting.value > 0) && is_unknown(config, setting))
      unknowns.emplace_back(setting);
  }
  return unknowns;
}

}  // namespace npusim
