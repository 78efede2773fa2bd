#pragma once

#include <memory>
#include <string>
#include <vector>

namespace npusim {

/// A value in a YAML file, with its place for messages.
struct YamlNode {
  enum class Kind { empty, scalar, list, section };

  Kind kind = Kind::empty;
  std::string key;    ///< In its section.
  std::string place;  ///< "file:line".
  std::string text;
  std::vector<YamlNode> children;
  std::shared_ptr<bool> is_aliased = nullptr;  ///< With an anchor: whether an alias uses it.
  /// Where an earlier entry with the same key stood, if this one replaced it.
  std::string replaced_place = "";

  /// A section's entry, in any letter case, or null. Refuses one that is there twice.
  const YamlNode* find(std::string_view name) const;
  const YamlNode& required(std::string_view name) const;
  /// Each of these accessors refuses a value of another kind. A scalar counts as a list of one, and
  /// an empty value as an empty section.
  const std::string& scalar() const;
  std::vector<std::string> scalars() const;
  const std::vector<YamlNode>& entries() const;
  /// Refuses a key that is not in `names`, with a suggestion.
  void allow_only(const std::vector<std::string>& names) const;
  /// Refuses a `version` entry that differs from `version`. `format` names the kind of file.
  void check_version(int version, std::string_view format) const;
};

/// Reads one document that is a section. `format` is what it should be, as in "a config".
YamlNode read_yaml_file(const std::string& path, std::string_view format);

enum class YamlKeys {
  ours,       ///< In any letter case. Two values for one key are refused.
  as_pyyaml,  ///< Exact, and the last duplicate wins.
};

struct YamlDialect {
  YamlKeys keys = YamlKeys::ours;
  /// Keys under which Python dumps whole objects. Those are passed over unparsed, and read as
  /// empty.
  std::vector<std::string> object_keys = {};
};

/// `read_yaml_file` for bytes in memory. Messages begin with `path`.
YamlNode parse_yaml(std::string_view bytes, const std::string& path, std::string_view format,
                    const YamlDialect& dialect = {});

/// `text` as a YAML scalar, quoted where it must be.
std::string yaml_scalar(const std::string& text);

}  // namespace npusim
