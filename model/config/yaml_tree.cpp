// Builds a tree from yaml-cpp's events. Its own loader has no merge keys and no limits, stops after
// the first document, and lets a quote run to the end of the file.
#include "config/yaml_tree.hpp"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <list>
#include <map>
#include <sstream>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/limits.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

using Kind = YamlNode::Kind;
using PlaceOf = std::function<std::string(int64_t)>;
constexpr size_t kNowhere = std::string_view::npos;

constexpr int64_t kMostValues = 100'000;
constexpr int64_t kMostTextBytes = 16 * kMiB;
/// YAML's own limit for a key on one line.
constexpr size_t kLongestKey = 1024;

/// Where a scalar's own text starts, behind its anchor and its tag.
size_t skip_properties(std::string_view text, size_t at) {
  while (at < text.size() && (text[at] == '&' || text[at] == '!'))
    at = text.find_first_not_of(" \n", text.find_first_of(" \n", at));
  return at;
}

size_t closing_quote(std::string_view text, size_t open) {
  const std::string_view escape = text[open] == '"' ? "\\" : "''";
  for (size_t at = open + 1; at < text.size(); ++at) {
    if (starts_with(text.substr(at), escape)) {
      ++at;
    } else if (text[at] == text[open]) {
      return at;
    }
  }
  return kNowhere;
}

/// Whether a line inside quotes looks like a YAML entry, which suggests an unclosed quote. A line
/// indented past `column` counts only if it has a dotted key, as in "ocm.size: 4MiB".
bool looks_like_entry(std::string_view line, size_t column) {
  const std::string_view entry = trim(line);
  const std::vector<std::string_view> words = split(entry, ' ');
  const bool is_dotted_key =
      words.size() == 2 && ends_with(words[0], ":") && has_part(words[0], ".");
  if (line.find_first_not_of(' ') > column) return is_dotted_key;
  return starts_with(entry, "- ") || ends_with(entry, ":") || has_part(entry, ": ");
}

class TreeBuilder : public YAML::EventHandler {
 public:
  TreeBuilder(std::string_view text, std::string_view format, YamlKeys keys, PlaceOf place_of)
      : text_(text), format_(format), keys_(keys), place_of_(std::move(place_of)) {}

  YamlNode take_root() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a stray comma the parser yields empty documents for ever.
    if (mark.pos == document_start_) fail_at(place_of_(mark.line), "not valid YAML: a stray mark");
    document_start_ = mark.pos;
    anchors_.clear();
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (!open_.empty()) add(begin(Kind::empty, mark), anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    Value value = begin(Kind::scalar, mark);
    refuse_open_quote(mark);
    value.node.text = text;
    value.size.bytes = count_of(text);
    value.is_merge_key = text == "<<" && tag != "!";
    spend({0, value.size.bytes}, value.node.place);
    add(std::move(value), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const std::string place = place_of_(mark.line);
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end())
      fail_at(place, "an alias stands for a section that holds it, so it is nested past the limit");
    check_nesting(found->second.levels, place);
    spend(found->second.size, place);
    Value value = found->second;
    value.node.place = place;
    *std::exchange(value.node.is_aliased, nullptr) = true;
    add(std::move(value), YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({begin(Kind::list, mark), anchor, mark.column});
  }
  void OnSequenceEnd() override { close(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({begin(Kind::section, mark), anchor, mark.column});
  }
  void OnMapEnd() override { close(); }

 private:
  /// A value's size with its aliases expanded, since they can make a small file a huge tree.
  struct Size {
    int64_t values = 1;
    int64_t bytes = 0;
  };

  struct Value {
    YamlNode node;
    int column = 0;
    Size size = {};
    int64_t levels = 0;  ///< Of lists and sections below it.
    bool is_merge_key = false;
  };

  /// A list or a section whose end is still to come.
  struct Collection {
    Value value;
    YAML::anchor_t anchor = YAML::NullAnchor;
    int column = 0;                                ///< Of its latest key, or of its dashes.
    std::optional<Value> key = {};                 ///< A key whose value is still to come.
    std::map<std::string, size_t> positions = {};  ///< Of its own keys among its children.
    std::list<YamlNode> merged = {};               ///< What `<<` offers. The first of a key counts.
  };

  Value begin(Kind kind, const YAML::Mark& mark) {
    Value value{{kind, "", place_of_(mark.line), "", {}}, mark.column};
    if (root_.kind != Kind::empty)
      fail_at(value.node.place, "{} is one YAML document, and a second starts here", format_);
    check_nesting(0, value.node.place);
    spend(value.size, value.node.place);
    return value;
  }

  void check_nesting(int64_t levels, const std::string& place) const {
    if (count_of(open_) + levels > limits::kNesting + 1)
      fail_at(place, "sections are nested past the limit of {} levels", limits::kNesting);
  }

  void spend(const Size& size, const std::string& place) {
    spent_.values += size.values;
    spent_.bytes += size.bytes;
    if (spent_.values > kMostValues)
      fail_at(place, "more than {} keys and values", with_commas(kMostValues));
    if (spent_.bytes > kMostTextBytes)
      fail_at(place, "keys and values add up to more than {} MiB", kMostTextBytes / kMiB);
  }

  void refuse_open_quote(const YAML::Mark& mark) const {
    const size_t open = skip_properties(text_, mark.pos);
    if (open >= text_.size() || (text_[open] != '"' && text_[open] != '\'')) return;
    const size_t close = closing_quote(text_, open);
    if (close == kNowhere) fail_at(place_of_(mark.line), "a quote opens here and never closes");
    const std::vector<std::string_view> lines = split(text_.substr(open, close - open), '\n');
    for (size_t i = 1; i < lines.size(); ++i) {
      if (looks_like_entry(lines[i], open_.empty() ? 0 : open_.back().column))
        fail_at(place_of_(mark.line), "a quote opens here and takes in {}; close it on this line",
                quote(trim(lines[i])));
    }
  }

  std::string identity_of(const std::string& key) const {
    return keys_ == YamlKeys::as_pyyaml ? key : lower(key);
  }

  void close() {
    Collection closed = std::move(open_.back());
    open_.pop_back();
    for (YamlNode& entry : closed.merged) {
      if (closed.positions.try_emplace(identity_of(entry.key)).second)
        closed.value.node.children.push_back(std::move(entry));
    }
    add(std::move(closed.value), closed.anchor);
  }

  void add(Value value, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      value.node.is_aliased = std::make_shared<bool>(false);
      anchors_[anchor] = value;
    }
    if (open_.empty()) {
      root_ = std::move(value.node);
      return;
    }
    Collection& parent = open_.back();
    parent.value.size.values += value.size.values;
    parent.value.size.bytes += value.size.bytes;
    parent.value.levels = std::max(parent.value.levels, value.levels + 1);
    if (parent.value.node.kind == Kind::list) {
      parent.value.node.children.push_back(std::move(value.node));
    } else if (!parent.key) {
      if (!value.node.children.empty() || value.node.text.size() > kLongestKey)
        fail_at(value.node.place, "a key must be one name of up to {} bytes", kLongestKey);
      parent.column = value.column;
      parent.key = std::move(value);
    } else {
      const Value key = *std::exchange(parent.key, std::nullopt);
      add_entry(parent, key, std::move(value.node));
    }
  }

  void add_entry(Collection& section, const Value& key, YamlNode entry) {
    entry.key = trim(key.node.text);
    entry.place = key.node.place;
    if (key.is_merge_key) return merge(section, std::move(entry));
    if (entry.kind == Kind::list) {
      // Messages about an item name its list.
      const Size copies{0, count_of(entry.children) * count_of(entry.key)};
      spend(copies, entry.place);
      section.value.size.bytes += copies.bytes;
      for (YamlNode& item : entry.children) item.key = entry.key;
    }
    std::vector<YamlNode>& entries = section.value.node.children;
    const auto [position, is_new] =
        section.positions.try_emplace(identity_of(entry.key), entries.size());
    if (is_new) return entries.push_back(std::move(entry));
    YamlNode& earlier = entries[position->second];
    if (keys_ == YamlKeys::as_pyyaml) {
      entry.replaced_place = earlier.place;
      earlier = std::move(entry);
    } else if (entry.kind == Kind::scalar && entry.text != earlier.text) {
      fail_at(entry.place, "{} is already set at {}", quote(entry.key), earlier.place);
    } else {
      entries.push_back(std::move(entry));
    }
  }

  /// The first in a list of sections wins, and so does the last of several `<<`, as in PyYAML.
  static void merge(Collection& section, YamlNode entry) {
    const std::string place = entry.place;
    std::vector<YamlNode> sources;
    if (entry.kind == Kind::list) {
      sources = std::move(entry.children);
    } else {
      sources.push_back(std::move(entry));
    }
    std::vector<YamlNode> offered;
    for (const YamlNode& source : sources) {
      if (source.kind != Kind::section)
        fail_at(place, "'<<' takes a section or a list of sections, as in <<: *name");
      append(offered, source.children);
    }
    section.merged.insert(section.merged.begin(), offered.begin(), offered.end());
  }

  std::string_view text_;
  std::string_view format_;
  YamlKeys keys_;
  PlaceOf place_of_;
  YamlNode root_;
  std::vector<Collection> open_;
  std::map<YAML::anchor_t, Value> anchors_;
  Size spent_;
  int document_start_ = -1;
};

}  // namespace

YamlNode build_yaml_tree(const std::string& text, std::string_view format, YamlKeys keys,
                         const PlaceOf& place_of) {
  // yaml-cpp takes this character for the end of the file.
  if (const size_t at = text.find('\x04'); at != kNowhere)
    fail_at(place_of(count_of(split(text.substr(0, at), '\n')) - 1),
            "not valid YAML: the control character U+0004");
  std::istringstream stream(text);
  TreeBuilder builder(text, format, keys, place_of);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) continue;
  } catch (const YAML::Exception& error) {
    const std::vector<std::string_view> lines = split(text, '\n');
    const auto line = static_cast<size_t>(error.mark.line);
    const std::string_view shown = line < lines.size() ? trim(lines[line]) : "";
    fail_at(place_of(error.mark.line), "not valid YAML: {}{}", printable(error.msg),
            shown.empty() ? "" : " in " + quote(shown));
  }
  return builder.take_root();
}

}  // namespace npusim
