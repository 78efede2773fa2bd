#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "config/config_file.hpp"
#include "config/parameter.hpp"
#include "core/quantities.hpp"
#include "core/trust.hpp"
#include "io/shipped.hpp"

namespace npusim {

/// A parameter with the value that a config gives it.
struct Setting {
  const Parameter* parameter = nullptr;
  double value = 0;
  Origin origin = Origin::assumed;
  std::string place;  ///< "default" where nothing set it.

  std::string words = "";  ///< The value, where the parameter is a path or text.
  double multiple = 1;     ///< Of what `auto` comes to.
  bool is_pinned = false;  ///< See `Assignment::is_pinned`.

  bool is_overridden() const { return place == kOverridePlace; }
  bool is_auto() const { return value == kAuto || origin == Origin::derived; }
  std::string text() const {
    if (parameter->holds_words()) return words;
    return is_auto() ? auto_times(multiple) : parameter->format(value);
  }
  /// A derived value for people, or "".
  std::string derived_text() const;
};

/// A value for each parameter of one machine.
class Config {
 public:
  /// Starts from the defaults. `parameters` must outlive the config.
  Config(std::string machine, const std::vector<Parameter>& parameters);

  /// Refuses an unknown key and a bad value, naming the place.
  void set(const Assignment& assignment);
  /// Records what a key that is `auto` comes to.
  void derive(std::string_view key, double value);

  /// For a key that a user typed at `place`. Refuses an unknown one, with a suggestion.
  const Setting& known(const std::string& key, const std::string& place) const;
  const Setting& setting(std::string_view key) const;
  const std::vector<Setting>& settings() const { return settings_; }
  double number(std::string_view key) const { return setting(key).value; }
  /// Nothing where the key is `auto`.
  std::optional<double> given(std::string_view key) const {
    return setting(key).is_auto() ? std::nullopt : std::optional(number(key));
  }
  int64_t count(std::string_view key) const { return saturate(number(key)); }
  Bytes bytes(std::string_view key) const { return Bytes(count(key)); }
  bool flag(std::string_view key) const { return number(key) != 0; }
  std::string text(std::string_view key) const { return setting(key).text(); }

  /// The bytes of a file that a setting names. A config and its copies read each file once, so
  /// their runs and reruns never see a later edit.
  std::string named_file(const std::string& path, int64_t limit) const;
  /// What `parse(bytes, path)` makes of the file in `folder` that `key` names. It too is made once.
  template <typename Parsed>
  std::shared_ptr<const Parsed> parsed_file(std::string_view key, const ShippedFolder& folder,
                                            Parsed (*parse)(std::string_view,
                                                            const std::string&)) const {
    return std::static_pointer_cast<const Parsed>(
        parsed_once(key, folder, [&](std::string_view bytes, const std::string& path) {
          return std::make_shared<const Parsed>(parse(bytes, path));
        }));
  }

  /// Null where the config has none.
  std::shared_ptr<const Ensemble> ensemble() const;
  /// Refuses an ensemble with a key that the machine lacks.
  void set_ensemble(EnsembleSource source);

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
  using Parser = std::function<std::shared_ptr<const void>(std::string_view, const std::string&)>;

  std::shared_ptr<const void> parsed_once(std::string_view key, const ShippedFolder& folder,
                                          const Parser& parse) const;

  void check_keys_of(const Ensemble& ensemble) const;

  std::vector<Setting> settings_;
  EnsembleSource ensemble_;
  std::shared_ptr<NamedFiles> named_files_;
};

/// The line that gives a config its spread.
std::string spread_line(const Interval& spread);

}  // namespace npusim
