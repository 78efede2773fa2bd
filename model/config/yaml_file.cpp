#include "config/yaml_file.hpp"

#include <yaml-cpp/emitter.h>

#include "config/yaml_tree.hpp"
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/encoding.hpp"
#include "io/files.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

/// yaml-cpp is slow, and may need 250 bytes of memory for one of text.
constexpr int64_t kMostParsedBytes = kMiB;

/// YAML forbids tabs as indentation, but editors insert them. Each becomes as many spaces as the
/// file's first indented line has.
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

/// The lines to parse, each with its number in the file.
struct KeptLines {
  std::string text;
  std::vector<int64_t> numbers;
};

/// Whether a line, without its indentation, begins a dumped Python object: one of `object_keys` and
/// then a tag, an anchor or an alias.
bool starts_object(std::string_view entry, const std::vector<std::string>& object_keys) {
  const size_t colon = entry.find(": ");
  return colon != std::string_view::npos && contains(object_keys, entry.substr(0, colon)) &&
         entry.find_first_of("!&*", colon) == colon + 2;
}

KeptLines without_objects(std::string_view text, const std::string& path,
                          const std::vector<std::string>& object_keys) {
  KeptLines kept;
  std::optional<size_t> object_column;
  for (int64_t number = 1; !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    const size_t column = std::min(line.find_first_not_of(" \t\r"), line.size());
    const std::string_view entry = line.substr(column);
    if (object_column && (entry.empty() || column > *object_column ||
                          (column == *object_column && starts_with(entry, "- "))))
      continue;
    object_column = starts_object(entry, object_keys) ? std::optional(column) : std::nullopt;
    if (object_column) line = line.substr(0, line.find(": ") + 1);
    if (count_of(kept.text) + count_of(line) >= kMostParsedBytes)
      fail_at(line_of(path, number), "the settings are past the limit of {} MiB",
              kMostParsedBytes / kMiB);
    kept.text.append(line) += '\n';
    kept.numbers.push_back(number);
  }
  return kept;
}

/// A large file is nearly all dumped objects, which are not worth decoding.
KeptLines decoded_lines(std::string_view bytes, const std::string& path,
                        const std::vector<std::string>& object_keys) {
  const auto decoded = [&](std::string_view part) {
    return at_place(path, [&] { return decode_text(part); });
  };
  if (count_of(bytes) <= kMostParsedBytes)
    return without_objects(decoded(bytes), path, object_keys);
  KeptLines kept = without_objects(bytes, path, object_keys);
  kept.text = decoded(kept.text);
  return kept;
}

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

YamlNode parse_yaml(std::string_view bytes, const std::string& path, std::string_view format,
                    const YamlDialect& dialect) {
  const KeptLines kept = decoded_lines(bytes, path, dialect.object_keys);
  const auto place_of = [&](int64_t line) {
    const int64_t last = count_of(kept.numbers) - 1;
    return line_of(path, last < 0 ? 1 : kept.numbers[std::clamp<int64_t>(line, 0, last)]);
  };
  YamlNode root;
  try {
    root = build_yaml_tree(without_tabs(kept.text), format, dialect.keys, place_of);
  } catch (const InputError& error) {
    Diagnostic diagnostic = error.diagnostic();
    if (has_part(kept.text, "\n\t") && has_part(kept.text, "\n "))
      diagnostic.advice = "some lines are indented with tabs and some with spaces, so use one kind";
    throw InputError(diagnostic);
  }
  if (root.kind != YamlNode::Kind::section)
    fail_at(line_of(path, 1), "{} is a list of 'key: value' lines", format);
  return root;
}

YamlNode read_yaml_file(const std::string& path, std::string_view format) {
  return parse_yaml(FileBytes(path, limits::kConfigFileBytes).view(), path, format);
}

std::string yaml_scalar(const std::string& text) {
  YAML::Emitter emitter;
  // The emitter would turn stray bytes into control characters.
  const std::string valid = as_utf8(text);
  if (printable(valid) != valid) emitter << YAML::EscapeNonAscii << YAML::DoubleQuoted;
  emitter << valid;
  return emitter.c_str();
}

}  // namespace npusim
