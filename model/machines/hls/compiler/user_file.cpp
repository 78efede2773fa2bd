#include "machines/hls/compiler/user_file.hpp"

#include <cmath>

#include "config/yaml_file.hpp"
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/text.hpp"
#include "machines/hls/compiler/user_keys.hpp"

namespace npusim::hls {
namespace {

/// The limit is high because the file that hls4ml writes holds the weights, in base64.
constexpr int64_t kMostBytes = 256 * kMiB;

/// The entry with exactly this key. Python reads one that is null as one that is missing.
const YamlNode* entry_of(const YamlNode& section, std::string_view key) {
  for (const YamlNode& entry : section.entries()) {
    if (entry.key == key && entry.kind != YamlNode::Kind::empty) return &entry;
  }
  return nullptr;
}

/// Rewrites integers such as 1_024, 0x10 and 010 in decimal, as PyYAML reads them. Other text is
/// unchanged.
std::string in_decimal(const std::string& text) {
  std::string digits = text;
  digits.erase(std::remove(digits.begin(), digits.end(), '_'), digits.end());
  char* end = nullptr;
  const int64_t value = std::strtoll(digits.c_str(), &end, 0);
  return !digits.empty() && *end == '\0' && value != INT64_MAX ? std::to_string(value) : text;
}

/// The weights' type in a Precision entry, which may have a type for each variable.
const YamlNode* weight_precision(const YamlNode& precision) {
  if (precision.kind != YamlNode::Kind::section) return &precision;
  const YamlNode* weight = entry_of(precision, "weight");
  return weight != nullptr ? weight : entry_of(precision, "default");
}

Section section_of(const YamlNode& node) {
  Section section{node.key, node.place, true};
  for (const std::string key : {"ReuseFactor", "ParallelizationFactor", "Strategy", "Precision"}) {
    const YamlNode* entry = entry_of(node, key);
    if (entry != nullptr && key == "Precision") entry = weight_precision(*entry);
    if (entry == nullptr) continue;
    const std::string value = in_decimal(entry->scalar());
    at_place(entry->place + ": " + key, [&] { section.set(key, value); });
  }
  return section;
}

std::vector<Section> sections_under(const YamlNode& inner, std::string_view key) {
  std::vector<Section> sections;
  const YamlNode* parent = entry_of(inner, key);
  if (parent == nullptr) return sections;
  for (const YamlNode& entry : parent->entries()) {
    if (entry.kind != YamlNode::Kind::empty && !is_known_key(entry.key))
      sections.push_back(section_of(entry));
  }
  return sections;
}

void read_top(const YamlNode& root, UserFile& file) {
  if (const YamlNode* period = entry_of(root, "ClockPeriod")) {
    const double nanoseconds = parse_real(period->scalar()).value_or(0);
    if (nanoseconds < 0.05 || nanoseconds > 1000)
      fail_at(period->place, "ClockPeriod: expected 0.05 to 1000 nanoseconds, not {}",
              quote(period->text));
    file.assignments.push_back(
        {"clock", fmt::format("{}Hz", std::llround(1e9 / nanoseconds)), period->place});
  }
  if (const YamlNode* io = entry_of(root, "IOType"))
    file.assignments.push_back({"hls.io_type", io->scalar(), io->place});
  const YamlNode* backend = entry_of(root, "Backend");
  file.targets_vitis = backend != nullptr && starts_with(lower(backend->text), "vitis");
}

void read_model(const Section& model, UserFile& file) {
  const auto assign = [&](const char* key, const std::string& text) {
    file.assignments.push_back({key, text, model.place});
  };
  if (model.reuse) assign("hls.reuse_factor", std::to_string(*model.reuse));
  if (model.parallel) assign("hls.parallelization_factor", std::to_string(*model.parallel));
  if (model.strategy)
    assign("hls.strategy", model.strategy == Strategy::resource ? "resource" : "latency");
  if (!model.precision) return;
  assign("hls.bits", std::to_string(std::min<int64_t>(model.precision->bits, 64)));
  file.model_is_float = model.precision->is_float;
}

}  // namespace

UserFile parse_user_file(std::string_view bytes, const std::string& path) {
  const YamlNode root =
      parse_yaml(bytes, path, "an hls4ml config", {YamlKeys::as_pyyaml, object_keys()});
  UserFile file;
  file.warnings = warnings_about_keys(root);
  read_top(root, file);
  // HLSConfig may be absent, as config_from_keras_model returns only what stands under that key.
  const YamlNode* stated = entry_of(root, "HLSConfig");
  const YamlNode& inner = stated != nullptr ? *stated : root;
  if (const YamlNode* model = entry_of(inner, "Model")) read_model(section_of(*model), file);
  file.types = sections_under(inner, "LayerType");
  file.names = sections_under(inner, "LayerName");
  return file;
}

UserFile read_user_file(const Config& config, const std::string& path) {
  return parse_user_file(config.named_file(path, kMostBytes), path);
}

}  // namespace npusim::hls
