#include "config/config_file.hpp"

#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/yaml.h>

#include <map>

#include "base/containers.hpp"
#include "base/errors.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace npusim {
namespace {

constexpr std::string_view kOrigins = "origins.";

/// YAML forbids tabs as indentation, but editors insert them. One counts as the file's own first
/// level.
std::string without_tabs(std::string_view text) {
  const size_t indented = text.find("\n ");
  const size_t width =
      indented == std::string_view::npos
          ? 2
          : std::min(text.find_first_not_of(' ', indented + 1), text.size()) - indented - 1;
  std::string result;
  for (const char c : text)
    result += c == '\t' ? std::string(std::min<size_t>(width, 8), ' ') : std::string(1, c);
  return result;
}

/// One file's scalars under dotted keys, in order.
class FlatFile {
 public:
  explicit FlatFile(const std::string& path) : path_(path) {
    const std::string text = without_tabs(read_text_file(path, limits::kConfigFileBytes));
    try {
      const YAML::Node root = YAML::Load(text);
      if (!root.IsMap()) fail("{}:1: a config is a list of 'key: value' lines", path);
      flatten(root, "", 0);
      refuse_second_document(text);
    } catch (const YAML::DeepRecursion&) {
      fail_nesting(path);
    } catch (const YAML::Exception& error) {
      fail("{}:{}: not valid YAML: {}", path, error.mark.line + 1, printable(error.msg));
    }
  }

  /// Removes a key that is not a parameter.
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
        fail(
            "{}: 'origins' lists {}, which this file does not set{}", mark.place, quote(mark.key),
            did_you_mean(mark.key, mapped(assignments, [](const Assignment& a) { return a.key; })));
      }
      marked->origin = mark.origin;
    }
  }

  std::vector<Assignment> assignments;

 private:
  [[noreturn]] static void fail_nesting(const std::string& place) {
    fail("{}: sections are nested past the limit of {} levels", place, limits::kNesting);
  }

  void refuse_second_document(std::string_view text) const {
    bool has_content = false;
    bool ended = false;
    int64_t number = 0;
    for (const std::string_view line : split(text, '\n')) {
      ++number;
      if (trim(line).empty() || trim(line)[0] == '#' || line[0] == '%') continue;
      const bool marker = trim(line) == "---" || trim(line) == "...";
      if (ended && !marker) fail("{}:{}: a config is one YAML document", path_, number);
      ended = ended || (marker && has_content);
      has_content = has_content || !marker;
    }
  }

  std::string place_of(const YAML::Node& node) const {
    return fmt::format("{}:{}", path_, node.Mark().line + 1);
  }

  void add_marks(const std::string& key, const YAML::Node& keys, const std::string& place) {
    for (const Origin origin : {Origin::published, Origin::assumed, Origin::fitted}) {
      if (key.substr(kOrigins.size()) != name_of(origin) || !keys.IsSequence()) continue;
      for (const YAML::Node& marked : keys)
        marks_.push_back({lower(marked.Scalar()), "", place, origin});
      return;
    }
    fail("{}: 'origins' takes lists of keys under 'published', 'assumed' and 'fitted'", place);
  }

  void flatten(const YAML::Node& section, const std::string& prefix, int64_t depth) {
    constexpr int64_t most_keys = 10'000;
    for (const auto& entry : section) {
      const std::string place = place_of(entry.first);
      const std::string key = prefix + lower(trim(entry.first.Scalar()));
      if (depth > limits::kNesting) fail_nesting(place);
      if (++keys_ > most_keys) fail("{}: more than {} keys", place, most_keys);
      if (starts_with(key, kOrigins)) {
        add_marks(key, entry.second, place);
      } else if (entry.second.IsMap()) {
        flatten(entry.second, key + ".", depth + 1);
      } else if (!entry.second.IsScalar()) {
        fail("{}: {} needs one value", place, quote(key));
      } else if (const auto [first, is_new] = places_.try_emplace(key, place); !is_new) {
        fail("{}: {} is already set at {}", place, quote(key), first->second);
      } else {
        assignments.push_back({key, entry.second.Scalar(), place});
      }
    }
  }

  std::string path_;
  std::vector<Assignment> marks_;
  std::map<std::string, std::string> places_;
  int64_t keys_ = 0;
};

std::string base_path(const std::string& path, const Assignment& base,
                      const std::vector<std::string>& heirs) {
  std::string found = beside(path, base.text);
  if (!is_file(found) && is_file(found + ".yaml")) found += ".yaml";
  if (!is_file(found)) fail("{}: the base {} does not exist", base.place, quote(found));
  if (any_of(heirs, [&](const std::string& heir) { return same_file(heir, found); })) {
    fail("{}: configs inherit in a cycle: {} -> {}", base.place, join(heirs, " -> "), found);
  }
  if (count_of(heirs) > limits::kNesting) {
    fail("{}: configs inherit past the limit of {} levels", base.place, limits::kNesting);
  }
  return found;
}

ConfigSource read_with_bases(const std::string& path, std::vector<std::string> heirs) {
  FlatFile file(path);
  heirs.push_back(path);
  const auto version = file.take("version");
  if (version && parse_real(version->text) != kConfigVersion) {
    fail("{}: this is config version {}, and this release reads version {}", version->place,
         quote(version->text), kConfigVersion);
  }
  const auto base = file.take("base");
  ConfigSource source =
      base ? read_with_bases(base_path(path, *base, heirs), heirs) : ConfigSource{};
  if (const auto machine = file.take("machine")) source.machine = *machine;
  if (const auto accuracy = file.take("accuracy")) source.accuracy = accuracy->text;
  const auto name = file.take("name");
  source.name = name ? name->text : stem_of(path);
  file.apply_origins();
  append(source.assignments, file.assignments);
  source.files.push_back(path);
  return source;
}

}  // namespace

ConfigSource read_config_file(const std::string& path) {
  ConfigSource source = read_with_bases(path, {});
  if (source.machine.text.empty()) {
    fail("{}:1: a config needs a 'machine' key, or a 'base' to inherit from", path);
  }
  return source;
}

Assignment parse_override(std::string_view text) {
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos) fail("--set: expected KEY=VALUE, not {}", quote(text));
  return {lower(trim(text.substr(0, equals))), std::string(text.substr(equals + 1)), "--set"};
}

}  // namespace npusim
