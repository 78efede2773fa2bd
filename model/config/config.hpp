#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "config/config_file.hpp"
#include "config/parameter.hpp"
#include "core/quantities.hpp"
#include "core/trust.hpp"

namespace npusim {

/// A parameter with the value that a config gives it.
struct Setting {
  const Parameter* parameter = nullptr;
  double value = 0;
  Origin origin = Origin::assumed;
  std::string place;  ///< "default" where nothing set it.

  std::string words = "";  ///< The value, where the parameter is a path or text.

  bool is_overridden() const { return place == kOverridePlace; }
  std::string text() const { return parameter->holds_words() ? words : parameter->format(value); }
};

/// A value for each parameter of one machine.
class Config {
 public:
  /// Starts from the defaults. `parameters` must outlive the config.
  Config(std::string machine, const std::vector<Parameter>& parameters);

  /// Refuses an unknown key and a bad value, naming the place.
  void set(const Assignment& assignment);

  /// For a key that a user typed at `place`. Refuses an unknown one, with a suggestion.
  const Setting& known(const std::string& key, const std::string& place) const;
  const Setting& setting(std::string_view key) const;
  const std::vector<Setting>& settings() const { return settings_; }
  double number(std::string_view key) const { return setting(key).value; }
  int64_t count(std::string_view key) const { return saturate(number(key)); }
  Bytes bytes(std::string_view key) const { return Bytes(count(key)); }
  bool flag(std::string_view key) const { return number(key) != 0; }
  std::string text(std::string_view key) const { return setting(key).text(); }

  /// The bytes of a file that a setting names. A config and its copies read each file once, so
  /// their runs and reruns never see a later edit.
  std::string named_file(const std::string& path, int64_t limit) const;

  /// A config file that stands alone and gives the same values, with each one's origin.
  std::string to_yaml() const;

  std::string machine;
  std::string name;
  std::string accuracy;  ///< What the config was validated on, for the report's header.
  /// The range of measured / simulated FPS, on networks that the config was not fitted to.
  std::optional<Interval> spread;
  std::vector<std::string> files;  ///< The config file, its bases, and the files that they name.

 private:
  struct NamedFiles;

  std::vector<Setting> settings_;
  std::shared_ptr<NamedFiles> named_files_;
};

/// The line that gives a config its spread.
std::string spread_line(const Interval& spread);

}  // namespace npusim
