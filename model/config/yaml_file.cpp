#include "config/yaml_file.hpp"

#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/yaml.h>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/files.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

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

[[noreturn]] void fail_nesting(const std::string& place) {
  fail_at(place, "sections are nested past the limit of {} levels", limits::kNesting);
}

void refuse_second_document(std::string_view text, const std::string& path,
                            std::string_view format) {
  bool has_content = false;
  bool ended = false;
  int64_t number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    if (trim(line).empty() || trim(line)[0] == '#' || line[0] == '%') continue;
    const bool marker = trim(line) == "---" || trim(line) == "...";
    if (ended && !marker) fail_at(line_of(path, number), "{} is one YAML document", format);
    ended = ended || (marker && has_content);
    has_content = has_content || !marker;
  }
}

/// Counts what it copies, since aliases can make a small file stand for a huge one.
class YamlCopier {
 public:
  explicit YamlCopier(const std::string& path) : path_(path) {}

  YamlNode copy(const YAML::Node& value, const std::string& key, const YAML::Node& marked,
                int64_t depth) {
    constexpr int64_t most_keys = 50'000;
    YamlNode node{YamlNode::Kind::empty, key, line_of(path_, marked.Mark().line + 1), "", {}};
    if (depth > limits::kNesting + 1) fail_nesting(node.place);
    if (++count_ > most_keys) fail_at(node.place, "more than {} keys", most_keys);
    if (value.IsScalar()) {
      node.kind = YamlNode::Kind::scalar;
      node.text = value.Scalar();
    } else if (value.IsSequence()) {
      node.kind = YamlNode::Kind::list;
      for (const YAML::Node& item : value)
        node.children.push_back(copy(item, key, item, depth + 1));
    } else if (value.IsMap()) {
      node.kind = YamlNode::Kind::section;
      for (const auto& entry : value)
        node.children.push_back(
            copy(entry.second, std::string(trim(entry.first.Scalar())), entry.first, depth + 1));
    }
    return node;
  }

 private:
  const std::string& path_;
  int64_t count_ = 0;
};

}  // namespace

const std::vector<YamlNode>& YamlNode::entries() const {
  if (kind != Kind::section && kind != Kind::empty)
    fail_at(place, "{} takes 'key: value' lines", quote(key));
  return children;
}

const YamlNode* YamlNode::find(std::string_view name) const {
  const YamlNode* found = nullptr;
  for (const YamlNode& entry : entries()) {
    if (!equal_ignoring_case(entry.key, name)) continue;
    if (found != nullptr)
      fail_at(entry.place, "{} is already set at {}", quote(entry.key), found->place);
    found = &entry;
  }
  return found;
}

const YamlNode& YamlNode::required(std::string_view name) const {
  const YamlNode* found = find(name);
  if (found == nullptr) fail_at(place, "'{}' is missing", name);
  return *found;
}

const std::string& YamlNode::scalar() const {
  if (kind != Kind::scalar) fail_at(place, "{} needs one value", quote(key));
  return text;
}

std::vector<std::string> YamlNode::scalars() const {
  if (kind != Kind::list) return {scalar()};
  return mapped(children, [](const YamlNode& item) { return item.scalar(); });
}

void YamlNode::allow_only(const std::vector<std::string>& names) const {
  for (const YamlNode& entry : entries()) {
    if (contains(names, lower(entry.key))) continue;
    const std::string hint = did_you_mean(entry.key, names);
    fail_at(entry.place, "unknown key {}{}", quote(entry.key),
            hint.empty() ? "; use " + join(names, ", ") : hint);
  }
}

void YamlNode::check_version(int version, std::string_view format) const {
  const YamlNode* stated = find("version");
  if (stated == nullptr || parse_real(stated->scalar()) == version) return;
  fail_at(stated->place, "this is {} version {}, and this release reads version {}", format,
          quote(stated->text), version);
}

YamlNode read_yaml_file(const std::string& path, std::string_view format) {
  const std::string text = without_tabs(read_text_file(path, limits::kConfigFileBytes));
  try {
    const YAML::Node root = YAML::Load(text);
    if (!root.IsMap()) fail_at(line_of(path, 1), "{} is a list of 'key: value' lines", format);
    refuse_second_document(text, path, format);
    return YamlCopier(path).copy(root, "", root, 0);
  } catch (const YAML::DeepRecursion&) {
    fail_nesting(path);
  } catch (const YAML::Exception& error) {
    fail_at(line_of(path, error.mark.line + 1), "not valid YAML: {}", printable(error.msg));
  }
}

std::string yaml_scalar(const std::string& text) {
  YAML::Emitter emitter;
  emitter << text;
  return emitter.c_str();
}

}  // namespace npusim
