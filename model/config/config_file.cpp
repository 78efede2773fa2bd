#include "config/config_file.hpp"

#include <map>

#include "config/yaml_file.hpp"
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/encoding.hpp"
#include "io/files.hpp"
#include "io/shipped.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

constexpr std::string_view kOrigins = "origins.";
/// Far beyond any machine's keys. It bounds the work that a file can cause.
constexpr size_t kLongestDottedKey = 256;

/// One file's scalars under dotted keys, in order.
class FlatFile {
 public:
  explicit FlatFile(const std::string& path) : path_(path) {
    const YamlNode root = read_yaml_file(path, "a config");
    root.check_version(kConfigVersion, "config");
    flatten(root, "");
  }

  /// Removes and returns a key's assignment. For keys that are not parameters, such as `base`.
  std::optional<Assignment> take(std::string_view key) {
    const auto found = std::find_if(assignments.begin(), assignments.end(),
                                    [&](const Assignment& a) { return a.key == key; });
    if (found == assignments.end()) return std::nullopt;
    Assignment taken = *found;
    assignments.erase(found);
    return taken;
  }

  void apply_origins() {
    for (const Assignment& mark : marks_) {
      const auto marked = std::find_if(assignments.begin(), assignments.end(),
                                       [&](const Assignment& a) { return a.key == mark.key; });
      if (marked == assignments.end()) {
        fail_at(
            mark.place, "'origins' lists {}, which this file does not set{}", quote(mark.key),
            did_you_mean(mark.key, mapped(assignments, [](const Assignment& a) { return a.key; })));
      }
      marked->origin = mark.origin;
    }
  }

  std::vector<Assignment> assignments;
  std::shared_ptr<const Ensemble> ensemble;

 private:
  void add_marks(const std::string& key, const YamlNode& keys) {
    for (const Origin origin : {Origin::published, Origin::assumed, Origin::fitted}) {
      if (key.substr(kOrigins.size()) != name_of(origin) || keys.kind != YamlNode::Kind::list)
        continue;
      for (const std::string& marked : keys.scalars())
        marks_.push_back({lower(marked), "", keys.place, origin});
      return;
    }
    fail_at(keys.place, "'origins' takes lists of keys under 'published', 'assumed' and 'fitted'");
  }

  void flatten(const YamlNode& section, const std::string& prefix) {
    for (const YamlNode& entry : section.entries()) {
      const std::string key = prefix + lower(entry.key);
      if (key.size() > kLongestDottedKey) fail_at(entry.place, "unknown key {}", quote(key));
      if (count_of(assignments) == limits::kConfigKeys || count_of(marks_) > limits::kConfigKeys)
        fail_at(entry.place, "a config has at most {} keys", with_commas(limits::kConfigKeys));
      if (starts_with(key, kOrigins)) {
        add_marks(key, entry);
      } else if (key == "ensemble" && entry.kind == YamlNode::Kind::section) {
        ensemble = std::make_shared<const Ensemble>(parse_ensemble(section.required(key)));
      } else if (entry.kind == YamlNode::Kind::section) {
        flatten(entry, key + ".");
      } else if (entry.kind != YamlNode::Kind::scalar) {
        fail_at(entry.place, "{} needs one value", quote(key));
      } else if (const auto [first, is_new] = places_.try_emplace(key, entry.place); !is_new) {
        fail_at(entry.place, "{} is already set at {}", quote(key), first->second);
      } else {
        assignments.push_back({key, entry.text, entry.place, Origin::chosen, path_});
      }
    }
  }

  std::string path_;
  std::vector<Assignment> marks_;
  std::map<std::string, std::string> places_;
};

std::string base_path(const std::string& path, const Assignment& base,
                      const std::vector<std::string>& heirs) {
  std::string found = beside(path, base.text);
  if (!is_file(found) && is_file(found + ".yaml")) found += ".yaml";
  found = or_shipped(found, base.text, kConfigs);
  if (!is_file(found) && is_file(shipped_path("configs/" + base.text)))
    found = shipped_path("configs/" + base.text);
  if (!is_file(found)) fail_at(base.place, "the base {} does not exist", quote(found));
  if (any_of(heirs, [&](const std::string& heir) { return same_file(heir, found); })) {
    fail_at(base.place, "configs inherit in a cycle: {} -> {}", join(heirs, " -> "), found);
  }
  if (count_of(heirs) > limits::kNesting) {
    fail_at(base.place, "configs inherit past the limit of {} levels", limits::kNesting);
  }
  return found;
}

std::optional<Interval> take_spread(FlatFile& file) {
  const auto low = file.take("spread.low");
  const auto high = file.take("spread.high");
  if (!low && !high) return std::nullopt;
  if (!low || !high)
    fail_at(low ? low->place : high->place, "'spread' takes both 'low' and 'high'");
  const auto within = [](const Assignment& end, double least, double most) {
    const double value = parse_real(end.text).value_or(0);
    if (!(value >= least && value <= most))
      fail_at(end.place, "{}: expected a number from {} to {}, not {}", end.key, least, most,
              quote(end.text));
    return value;
  };
  return Interval{within(*low, 0.01, 1), within(*high, 1, 100)};
}

ConfigSource read_with_bases(const std::string& path, std::vector<std::string> heirs) {
  FlatFile file(path);
  heirs.push_back(path);
  file.take("version");
  const auto base = file.take("base");
  ConfigSource source =
      base ? read_with_bases(base_path(path, *base, heirs), heirs) : ConfigSource{};
  if (const auto machine = file.take("machine")) source.machine = *machine;
  if (const auto accuracy = file.take("accuracy")) source.accuracy = as_utf8(accuracy->text);
  if (const auto spread = take_spread(file)) source.spread = spread;
  const auto name = file.take("name");
  source.name = as_utf8(name ? name->text : stem_of(path));
  const auto named = file.take("ensemble");
  file.apply_origins();
  if (named && equal_ignoring_case(trim(named->text), "none")) {
    source.ensemble = {};
  } else if (named || file.ensemble) {
    source.ensemble = {file.ensemble, named};
  } else if (!source.ensemble.empty()) {
    for (Assignment& own : file.assignments) own.is_pinned = own.origin == Origin::chosen;
  }
  append(source.assignments, file.assignments);
  source.files.push_back(path);
  return source;
}

}  // namespace

ConfigSource read_config_file(const std::string& path) {
  ConfigSource source = read_with_bases(path, {});
  if (source.machine.text.empty()) {
    fail_at(line_of(path, 1), "a config needs a 'machine' key, or a 'base' to inherit from");
  }
  return source;
}

Assignment parse_override(std::string_view text) {
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos)
    fail_at(kOverridePlace, "expected KEY=VALUE, not {}", quote(text));
  return {lower(trim(text.substr(0, equals))),
          std::string(text.substr(equals + 1)),
          kOverridePlace,
          Origin::chosen,
          "",
          true};
}

}  // namespace npusim
