#include "config/config.hpp"

#include <yaml-cpp/emitter.h>

#include <map>
#include <mutex>

#include "config/yaml_file.hpp"
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/files.hpp"
#include "io/text.hpp"

namespace npusim {

struct Config::NamedFiles {
  std::recursive_mutex mutex;  ///< Threads may share a config.
  std::map<std::string, std::string> bytes_by_path;
  /// By the shipped folder of its kind, and its name.
  std::map<std::pair<std::string_view, std::string>, std::shared_ptr<const void>> parsed;
};

std::string Setting::derived_text() const {
  if (origin != Origin::derived) return "";
  return parameter->format(parse_real(fmt::format("{:.3g}", value)).value_or(value));
}

Config::Config(std::string machine, const std::vector<Parameter>& parameters)
    : machine(std::move(machine)), named_files_(std::make_shared<NamedFiles>()) {
  for (const Parameter& parameter : parameters) {
    settings_.push_back({&parameter, parameter.parse(parameter.fallback), parameter.origin,
                         "default", parameter.holds_words() ? parameter.fallback : ""});
  }
}

const Setting& Config::known(const std::string& key, const std::string& place) const {
  for (const Setting& setting : settings_) {
    if (setting.parameter->key == key) return setting;
  }
  const auto keys = mapped(settings_, [](const Setting& s) { return s.parameter->key; });
  const auto same_end = std::find_if(keys.begin(), keys.end(), [&](const std::string& other) {
    return ends_with(other, "." + key) || starts_with(other, key + ".");
  });
  const std::string hint = same_end != keys.end() ? fmt::format("; did you mean '{}'?", *same_end)
                                                  : did_you_mean(key, keys);
  fail_at(place, "unknown key {}{}", quote(key),
          hint.empty() ? "; --show-config lists the keys" : hint);
}

void Config::set(const Assignment& assignment) {
  const auto found =
      settings_.begin() + (&known(assignment.key, assignment.place) - settings_.data());
  const double value = at_place(assignment.place, [&] {
    return at_place(assignment.key, [&] { return found->parameter->parse(assignment.text); });
  });
  const std::string old_words = found->words;
  if (found->parameter->holds_words()) found->words = trim(assignment.text);
  if (found->parameter->kind == Parameter::Kind::path && !found->words.empty()) {
    found->words = found->parameter->located(found->words, assignment.file);
    if (!contains(files, found->words) && !contains(found->parameter->choices, found->words))
      files.insert(files.begin(), found->words);
  }
  // Restating a value does not change its origin.
  if (assignment.origin != Origin::chosen || value != found->value || found->words != old_words ||
      found->origin == Origin::derived)
    found->origin = assignment.origin;
  found->value = value;
  found->place = assignment.place;
}

void Config::derive(std::string_view key, double value) {
  Setting& found = settings_[&setting(key) - settings_.data()];
  found.value = value;
  found.origin = Origin::derived;
}

const Setting& Config::setting(std::string_view key) const {
  for (const Setting& setting : settings_) {
    if (setting.parameter->key == key) return setting;
  }
  throw std::logic_error(fmt::format("the parameter '{}' is not declared", key));
}

std::string Config::named_file(const std::string& path, int64_t limit) const {
  const std::lock_guard lock(named_files_->mutex);
  std::string& bytes = named_files_->bytes_by_path[path];
  // FileBytes refuses a file that is empty or past the limit.
  if (bytes.empty() || count_of(bytes) > limit) bytes = FileBytes(path, limit).view();
  return bytes;
}

std::shared_ptr<const void> Config::parsed_once(std::string_view key, const ShippedFolder& folder,
                                                const Parser& parse) const {
  const Setting& named = setting(key);
  const std::lock_guard lock(named_files_->mutex);
  std::shared_ptr<const void>& parsed = named_files_->parsed[{folder.path, named.words}];
  if (parsed) return parsed;
  const std::string path =
      contains(named.parameter->choices, named.words)
          ? shipped_path(fmt::format("{}/{}{}", folder.path, named.words, folder.extension))
          : or_shipped(named.words, named.words, folder);
  return parsed = at_place(named.place, [&] {
           return at_place(std::string(key),
                           [&] { return parse(named_file(path, limits::kConfigFileBytes), path); });
         });
}

std::string Config::to_yaml() const {
  std::string text = fmt::format("version: {}\nmachine: {}\nname: {}\n", kConfigVersion, machine,
                                 yaml_scalar(name));
  if (!accuracy.empty()) text += fmt::format("accuracy: {}\n", yaml_scalar(accuracy));
  if (spread) text += spread_line(*spread);
  for (const Setting& setting : settings_) {
    text += fmt::format(
        "{:<44} # {}, {}\n", setting.parameter->key + ": " + yaml_scalar(setting.text()),
        name_of(setting.origin),
        setting.origin == Origin::derived ? setting.derived_text() : printable(setting.place));
  }
  std::string origins;
  for (const Origin origin : {Origin::published, Origin::assumed, Origin::fitted}) {
    std::vector<std::string> keys;
    for (const Setting& setting : settings_) {
      const Parameter& parameter = *setting.parameter;
      const bool implied =
          origin == parameter.origin && setting.value == parameter.parse(parameter.fallback);
      if (setting.origin == origin && !implied) keys.push_back(parameter.key);
    }
    if (!keys.empty()) origins += fmt::format("  {}: [{}]\n", name_of(origin), join(keys, ", "));
  }
  return origins.empty() ? text : text + "origins:\n" + origins;
}

std::string spread_line(const Interval& spread) {
  return fmt::format("spread: {{low: {}, high: {}}}\n", spread.low, spread.high);
}

}  // namespace npusim
