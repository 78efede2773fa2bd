#include "accuracy/calibration/space.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"

namespace npusim {
namespace {

std::vector<std::string> named_keys(const Config& config, const std::vector<std::string>& typed) {
  std::vector<std::string> keys;
  for (const std::string& key : typed) {
    const Parameter& parameter = *config.known(lower(trim(key)), "--fit").parameter;
    if (parameter.kind != Parameter::Kind::quantity && parameter.open_values.empty())
      fail("--fit: {} is not a quantity", quote(key));
    append_once(keys, parameter.key);
  }
  for (const Setting& setting : config.settings()) {
    // A default that is fitted comes from other chips' data, which `validate` holds.
    if (typed.empty() && setting.origin == Origin::fitted && !setting.is_pinned &&
        setting.parameter->origin != Origin::fitted &&
        (setting.parameter->kind == Parameter::Kind::quantity ||
         !setting.parameter->open_values.empty()))
      keys.push_back(setting.parameter->key);
  }
  return keys;
}

/// A key that a row sets, or that the rows' configs disagree on, is part of what was measured.
bool is_alike_in_all_rows(const Setting& setting, const Predictor& predictor) {
  return all_of(sequence<size_t>(0, predictor.measurements().size()), [&](size_t row) {
    const Setting& own = predictor.config_of(row).setting(setting.parameter->key);
    return !own.is_pinned && own.value == setting.value && own.multiple == setting.multiple;
  });
}

OpenChoice choice_of(const Setting& setting, bool is_named) {
  OpenChoice choice{setting.parameter, {setting.text()}, is_named};
  for (const std::string& value : setting.parameter->open_values) append_once(choice.values, value);
  return choice;
}

}  // namespace

Prior Space::prior_of(size_t coordinate) const {
  // Nine values in ten lie within a factor of 5.
  constexpr double wide = 1;
  const Unknown& unknown = unknowns[coordinate];
  return {coordinate, 0, is_named[coordinate] ? wide : unknown.deviation(), unknown.bounds()};
}

Space Space::only(const std::vector<std::string>& keys) const {
  Space few;
  for (size_t k = 0; k < unknowns.size(); ++k) {
    if (!contains(keys, unknowns[k].key())) continue;
    few.unknowns.push_back(unknowns[k]);
    few.is_named.push_back(is_named[k]);
  }
  std::copy_if(choices.begin(), choices.end(), std::back_inserter(few.choices),
               [&](const OpenChoice& choice) { return contains(keys, choice.parameter->key); });
  return few;
}

Space Space::narrowed() const {
  std::vector<std::string> named;
  for (size_t k = 0; k < unknowns.size(); ++k) {
    if (is_named[k]) named.push_back(unknowns[k].key());
  }
  for (const OpenChoice& choice : choices) {
    if (choice.is_named) named.push_back(choice.parameter->key);
  }
  return only(named);
}

Overrides Space::overrides_at(const Position& position) const {
  Overrides overrides;
  for (size_t k = 0; k < unknowns.size(); ++k) {
    if (is_named[k] || position.point[k] != 0)
      overrides.push_back(unknowns[k].key() + "=" + unknowns[k].text_at(position.point[k]));
  }
  for (size_t k = 0; k < choices.size(); ++k) {
    if (choices[k].is_named || position.picks[k] != 0)
      overrides.push_back(choices[k].parameter->key + "=" + choices[k].values[position.picks[k]]);
  }
  return overrides;
}

Space space_of(const Config& config, const Predictor& predictor,
               const std::vector<std::string>& named, bool from_defaults) {
  const std::vector<std::string> keys = named_keys(config, named);
  Config start = config;
  for (const std::string& key : from_defaults ? keys : std::vector<std::string>())
    start.set({key, config.setting(key).parameter->fallback, config.setting(key).place});
  // A key that the user names is fitted as a plain value, from what `auto` comes to.
  const Config derived = resolved(start);
  std::vector<std::string> open =
      mapped(unknowns_of(config), [](const Unknown& u) { return u.key(); });
  if (any_of(predictor.measurements(), [](const auto& m) { return m.figure == "power.total_mw"; }))
    open.emplace_back("energy.dram");
  Space space;
  for (Setting setting : start.settings()) {
    const Parameter& parameter = *setting.parameter;
    const bool is_named = contains(keys, parameter.key);
    const bool is_open =
        parameter.open_values.empty() ? contains(open, parameter.key) : is_unknown(config, setting);
    if (!is_named && !(is_open && is_alike_in_all_rows(setting, predictor))) continue;
    if (!parameter.open_values.empty()) {
      space.choices.push_back(choice_of(setting, is_named));
      continue;
    }
    if (is_named && !named.empty() && setting.is_auto()) {
      setting.value = parameter.rounded(derived.number(parameter.key));
      setting.origin = Origin::fitted;
      setting.multiple = 1;
    }
    space.unknowns.emplace_back(setting);
    space.is_named.push_back(is_named);
  }
  return space;
}

}  // namespace npusim
