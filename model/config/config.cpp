#include "config/config.hpp"

#include <yaml-cpp/emitter.h>

#include <filesystem>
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
  return parameter->format(to_three_digits(value));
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
  const double multiple = found->parameter->multiple_in(assignment.text);
  // Restating a value does not change its origin.
  if (assignment.origin != Origin::chosen || value != found->value || found->words != old_words ||
      multiple != found->multiple || found->origin == Origin::derived)
    found->origin = assignment.origin;
  found->value = value;
  found->multiple = multiple;
  found->is_pinned = assignment.is_pinned;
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

void Config::check_keys_of(const Ensemble& ensemble) const {
  for (const Ensemble::Key& key : ensemble.keys) {
    if (known(key.name, key.place).parameter->holds_words())
      fail_at(key.place, "{} is a file or a text, which members cannot differ in", key.name);
  }
}

void Config::set_ensemble(EnsembleSource source) {
  ensemble_ = std::move(source);
  if (ensemble_.members) check_keys_of(*ensemble_.members);
}

std::shared_ptr<const Ensemble> Config::ensemble() const {
  if (!ensemble_.named) return ensemble_.members;
  const Assignment& named = *ensemble_.named;
  const std::lock_guard lock(named_files_->mutex);
  std::shared_ptr<const void>& parsed = named_files_->parsed[{kEnsembles.path, named.text}];
  if (!parsed) {
    const std::string path = or_shipped(beside(named.file, named.text), named.text, kEnsembles);
    const YamlNode root = at_place(named.place, [&] { return read_yaml_file(path, "a config"); });
    const YamlNode* section = root.find("ensemble");
    if (section == nullptr || section->kind != YamlNode::Kind::section)
      fail_at(named.place, "{} holds no members; name a config that calibrate wrote", quote(path));
    const auto members = std::make_shared<const Ensemble>(parse_ensemble(*section));
    check_keys_of(*members);
    parsed = members;
  }
  return std::static_pointer_cast<const Ensemble>(parsed);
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
  if (!origins.empty()) text += "origins:\n" + origins;
  if (ensemble_.members) return text + ensemble_.members->to_yaml();
  if (!ensemble_.named) return text;
  const std::string path = beside(ensemble_.named->file, ensemble_.named->text);
  return text + fmt::format("ensemble: {}\n",
                            yaml_scalar(is_file(path) ? std::filesystem::absolute(path).string()
                                                      : ensemble_.named->text));
}

std::string spread_line(const Interval& spread) {
  return fmt::format("spread: {{low: {}, high: {}}}\n", spread.low, spread.high);
}

}  // namespace npusim
