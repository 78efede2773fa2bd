#include "formats/mapping/mapping_file.hpp"

#include "core/errors.hpp"
#include "formats/mapping/json_tree.hpp"
#include "io/files.hpp"
#include "io/text.hpp"
#include "workloads/operator_names.hpp"

namespace npusim {
namespace {

constexpr std::string_view kMappingFormat = "a mapping file";
constexpr int64_t kMappingFileBytes = 512 * kMiB;

/// What a dump shows of a region that follows from the rest.
const std::vector<std::string>& derived_keys() {
  static const std::vector<std::string> keys{"tiles", "buffers", "stages", "partners"};
  return keys;
}

/// A dump is far too large for the YAML parser. YAML in braces seldom quotes its first key.
bool looks_like_json(std::string_view text) {
  text = trim(text);
  return starts_with(text, "{") && starts_with(trim(text.substr(1)), "\"");
}

int64_t mapping_value(const YamlNode& entry, const DeclaredMappingKey& declared) {
  const std::string_view text = trim(entry.scalar());
  if (!declared.words.empty()) {
    const std::vector<std::string_view> words = split(declared.words, ' ');
    const auto found = std::find(words.begin(), words.end(), lower(text));
    if (found == words.end())
      fail_at(entry.place, "{} is one of {}, not {}", declared.name, fmt::join(words, ", "),
              quote(text));
    return found - words.begin();
  }
  const std::optional<double> number = parse_real(text);
  if (!number || *number != std::floor(*number) || *number < real(declared.least) ||
      *number > real(declared.most))
    fail_at(entry.place, "{} is a whole number from {} to {}, not {}", declared.name,
            declared.least, with_commas(declared.most), quote(text));
  return saturate(*number);
}

std::optional<int64_t> value_in(const YamlNode& section, const DeclaredMappingKey& declared) {
  const YamlNode* entry = section.find(declared.name);
  return entry == nullptr ? std::nullopt : std::optional(mapping_value(*entry, declared));
}

std::optional<bool> flag_in(const YamlNode& section, std::string_view key) {
  const std::optional<int64_t> value = value_in(section, {key, "false true"});
  return value ? std::optional(*value == 1) : std::nullopt;
}

MappingValues mapping_values(const YamlNode& section) {
  static const std::vector<std::string> names =
      mapped(kMappingKeys, [](const DeclaredMappingKey& key) { return std::string(key.name); });
  section.allow_only(names);
  MappingValues given;
  for (size_t key = 0; key < names.size(); ++key)
    given.values[key] = value_in(section, kMappingKeys[key]);
  return given;
}

/// The items of a list that may be missing or empty. A single item needs no brackets.
std::vector<const YamlNode*> items_in(const YamlNode& section, std::string_view key) {
  const YamlNode* list = section.find(key);
  if (list == nullptr || list->kind == YamlNode::Kind::empty) return {};
  if (list->kind != YamlNode::Kind::list) return {list};
  return mapped(list->children, [](const YamlNode& item) { return &item; });
}

class MappingReader {
 public:
  explicit MappingReader(const Graph& graph) : names_(graph) {}

  ForcedMapping read(const YamlNode& root, const std::string& path) const {
    root.check_version(kMappingVersion, "mapping file");
    root.allow_only({"version", "cut_after", "regions", "plans"});
    return {path, operators_in(root, "cut_after"),
            mapped(items_in(root, "regions"), [&](const YamlNode* item) { return region(*item); }),
            mapped(items_in(root, "plans"), [&](const YamlNode* item) { return plan(*item); })};
  }

 private:
  NamedOperator named(const YamlNode& item) const {
    const std::string& name = item.scalar();
    return {at_place(item.place, [&] { return names_.node_named(name); }), item.place};
  }

  std::vector<NamedOperator> operators_in(const YamlNode& section, std::string_view key) const {
    return mapped(items_in(section, key), [&](const YamlNode* item) { return named(*item); });
  }

  ForcedRegion region(const YamlNode& section) const {
    std::vector<std::string> keys{"operators", "mapping", "kernels", "placed_as"};
    append(keys, derived_keys());
    section.allow_only(keys);
    for (const std::string& key : derived_keys()) {
      const YamlNode* derived = section.find(key);
      if (derived != nullptr && derived->kind == YamlNode::Kind::scalar)
        fail_at(derived->place, "a region's {} only shows a result; choices go under 'mapping'",
                quote(key));
    }
    ForcedRegion region{section.place, operators_in(section, "operators")};
    if (const YamlNode* kernels = section.find("kernels")) {
      kernels->allow_only({"from", "skip", "count"});
      region.kernels = {named(kernels->required("from")),
                        value_in(*kernels, {"skip", "", 0}).value_or(0),
                        value_in(*kernels, {"count"}).value_or(1)};
    }
    if (region.operators.empty() && !region.kernels)
      fail_at(section.place, "a region needs 'operators', with at least one name");
    if (const YamlNode* mapping = section.find("mapping"))
      region.mapping = mapping_values(*mapping);
    if (const YamlNode* mapping = section.find("placed_as"))
      region.placed_as = mapping_values(*mapping);
    return region;
  }

  ForcedPlan plan(const YamlNode& section) const {
    section.allow_only({"of", "frames", "cores", "weight_room", "packs", "ddr_hides", "sliced",
                        "refetches", "separate"});
    ForcedPlan plan{section.place};
    if (const YamlNode* job = section.find("of")) plan.job = named(*job);
    plan.frames = value_in(section, {"frames"});
    plan.cores = value_in(section, {"cores"});
    if (const auto room = value_in(section, {"weight_room"})) plan.weight_room = Bytes(*room);
    plan.packs = flag_in(section, "packs");
    plan.ddr_hides = flag_in(section, "ddr_hides");
    plan.sliced = flag_in(section, "sliced");
    plan.refetches = flag_in(section, "refetches");
    if (section.find("separate") != nullptr) plan.separate = operators_in(section, "separate");
    return plan;
  }

  OperatorNames names_;
};

}  // namespace

ForcedMapping parse_mapping_file(const std::string& text, const std::string& path,
                                 const Graph& graph) {
  return MappingReader(graph).read(looks_like_json(text)
                                       ? parse_json_tree(text, path, derived_keys())
                                       : parse_yaml(text, path, kMappingFormat),
                                   path);
}

ForcedMapping read_mapping_file(const std::string& path, const Graph& graph) {
  return parse_mapping_file(read_text_file(path, kMappingFileBytes), path, graph);
}

}  // namespace npusim
