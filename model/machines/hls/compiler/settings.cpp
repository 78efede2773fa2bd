#include "machines/hls/compiler/settings.hpp"

#include "config/yaml_file.hpp"
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/text.hpp"

namespace npusim::hls {
namespace {

/// Of "ap_fixed<16,6>" and the like. Nothing for "auto".
std::optional<int64_t> bits_in(std::string_view precision) {
  if (lower(trim(precision)) == "auto") return std::nullopt;
  const size_t open = precision.find('<');
  if (open == std::string_view::npos)
    fail("expected a type such as ap_fixed<16,6>, not {}", quote(precision));
  return positive_integer(
      trim(precision.substr(open + 1, precision.find_first_of(",>") - open - 1)));
}

/// Whether `key` is one of the four that matter here.
bool apply(Section& section, std::string_view key, const std::string& value) {
  const std::string name = letters_and_digits(key);
  const auto factor = [&] {
    constexpr int64_t most = 1'000'000'000;
    if (positive_integer(value) > most)
      fail("{} is past the limit of {}", value, with_commas(most));
    return positive_integer(value);
  };
  if (name == "reusefactor") {
    section.reuse = factor();
  } else if (name == "parallelizationfactor") {
    section.parallel = factor();
  } else if (name == "precision") {
    section.bits = bits_in(value);
  } else if (name == "strategy") {
    // The last three are a softmax's own.
    if (!contains(split("latency resource stable legacy argmax", ' '), lower(value)))
      fail("only Latency and Resource are modelled, not {}", quote(value));
    section.strategy = lower(value) == "resource" ? Strategy::resource : Strategy::latency;
  } else {
    return false;
  }
  return true;
}

Section section_of(const YamlNode& node) {
  Section section{node.key};
  for (const char* key : {"ReuseFactor", "ParallelizationFactor", "Strategy", "Precision"}) {
    const YamlNode* entry = node.find(key);
    if (entry != nullptr && entry->kind == YamlNode::Kind::section &&
        std::string_view(key) == "Precision")
      entry = entry->find("weight") != nullptr ? entry->find("weight") : entry->find("default");
    if (entry == nullptr) continue;
    const std::string& value = entry->scalar();
    at_place(entry->place + ": " + key, [&] { apply(section, key, value); });
  }
  for (const YamlNode& entry : node.entries()) {
    const std::string hint = did_you_mean(entry.key, {"ReuseFactor", "ParallelizationFactor"});
    if (!hint.empty() && lower(entry.key) != "reusefactor" &&
        lower(entry.key) != "parallelizationfactor" && !has_part(entry.key, "Recurrent"))
      fail_at(entry.place, "unknown key {}{}", quote(entry.key), hint);
  }
  return section;
}

/// What config_from_keras_model returns is the inner part alone.
const YamlNode& inner_part_of(const YamlNode& root) {
  if (!any_of(split("HLSConfig Model LayerType LayerName IOType ClockPeriod", ' '),
              [&](std::string_view key) { return root.find(key) != nullptr; }))
    fail_at(root.place, "this is no hls4ml config: it has neither HLSConfig nor Model");
  return root.find("HLSConfig") != nullptr ? root.required("HLSConfig") : root;
}

void warn_of_what_is_not_modelled(const YamlNode& node, Settings& settings) {
  for (const YamlNode& entry : node.entries()) {
    if (entry.kind == YamlNode::Kind::section) warn_of_what_is_not_modelled(entry, settings);
    const std::string key = lower(entry.key);
    const std::string value = lower(entry.text);
    if ((key == "backend" && !starts_with(value, "vivado") && !starts_with(value, "vitis")) ||
        (key == "convimplementation" && value == "encoded") ||
        (key == "compression" && value == "true") || (key == "targetcycles" && parse_real(value)))
      settings.warnings.push_back(Diagnostic{
          "setting-not-modelled",
          fmt::format("{} {} is not modelled, and does nothing here", entry.key, quote(entry.text))}
                                      .at(entry.place));
  }
}

const std::vector<std::string>& layer_types() {
  static const std::vector<std::string> types{
      "Dense",           "Conv1D",          "Conv2D",         "DepthwiseConv1D",
      "DepthwiseConv2D", "PointwiseConv1D", "PointwiseConv2D"};
  return types;
}

void read_layer_sections(const YamlNode& root, Settings& settings) {
  warn_of_what_is_not_modelled(root, settings);
  if (const YamlNode* node = inner_part_of(root).find("LayerName"))
    settings.names = mapped(node->entries(), section_of);
  const YamlNode* types = inner_part_of(root).find("LayerType");
  if (types == nullptr) return;
  settings.types = mapped(types->entries(), section_of);
  for (const YamlNode& entry : types->entries()) {
    const auto is_it = [&](const std::string& type) {
      return ends_with(lower(entry.key), lower(type));
    };
    const std::string hint = did_you_mean(entry.key, layer_types());
    if (!hint.empty() && !any_of(layer_types(), is_it))
      settings.warnings.push_back(Diagnostic{
          "setting-unused", fmt::format("no layer has the type {}{}", quote(entry.key), hint)}
                                      .at(entry.place));
  }
}

void read_layer_setting(std::string_view text, Settings& settings) {
  const size_t equals = text.rfind('=');
  const size_t dot = text.rfind('.', equals);
  if (equals == std::string_view::npos || dot == std::string_view::npos)
    fail("expected LAYER.ReuseFactor=N, not {}", quote(text));
  const std::string name(text.substr(0, dot));
  std::vector<Section>& sections = contains(layer_types(), name) ? settings.types : settings.names;
  auto section = std::find_if(sections.begin(), sections.end(),
                              [&](const Section& s) { return s.name == name; });
  if (section == sections.end()) section = sections.insert(sections.begin(), {name});
  if (!apply(*section, text.substr(dot + 1, equals - dot - 1),
             std::string(text.substr(equals + 1))))
    fail("{} sets none of ReuseFactor, ParallelizationFactor, Strategy and Precision", quote(text));
}

}  // namespace

Config with_hls4ml_file(Config config) {
  if (config.text("hls.config_file").empty()) return config;
  const YamlNode root = read_yaml_file(config.text("hls.config_file"), "an hls4ml config");
  const auto take = [&](const std::string& key, const std::string& text, const YamlNode& from) {
    if (!config.setting(key).is_overridden()) config.set({key, text, from.place});
  };
  if (const YamlNode* period = root.find("ClockPeriod")) {
    const double nanoseconds = parse_real(period->scalar()).value_or(0);
    if (nanoseconds < 0.05 || nanoseconds > 1000)
      fail_at(period->place, "ClockPeriod: expected 0.05 to 1000 nanoseconds, not {}",
              quote(period->text));
    take("clock", fmt::format("{}Hz", std::llround(1e9 / nanoseconds)), *period);
  }
  if (const YamlNode* io = root.find("IOType")) take("hls.io_type", io->scalar(), *io);
  const YamlNode* node = inner_part_of(root).find("Model");
  if (node == nullptr) return config;
  const Section model = section_of(*node);
  if (model.reuse) take("hls.reuse_factor", std::to_string(*model.reuse), *node);
  if (model.parallel) take("hls.parallelization_factor", std::to_string(*model.parallel), *node);
  if (model.bits) take("hls.bits", std::to_string(std::min<int64_t>(*model.bits, 64)), *node);
  if (model.strategy)
    take("hls.strategy", model.strategy == Strategy::resource ? "resource" : "latency", *node);
  return config;
}

Settings read_settings(const Config& config) {
  Settings settings{read_parameters(with_hls4ml_file(config)), {}, {}, {}};
  if (!config.text("hls.config_file").empty())
    read_layer_sections(read_yaml_file(config.text("hls.config_file"), "an hls4ml config"),
                        settings);
  const auto has_reuse = [](const Section& section) { return section.reuse.has_value(); };
  if (config.setting("hls.reuse_factor").is_overridden() &&
      (any_of(settings.types, has_reuse) || any_of(settings.names, has_reuse)))
    settings.warnings.push_back(
        {"setting-unused",
         "hls.reuse_factor does not reach layers that have a ReuseFactor of their own in "
         "hls.config_file"});
  const Setting& layers = config.setting("hls.layers");
  for (const std::string_view text : split(layers.words, ' ')) {
    if (!text.empty())
      at_place(layers.place + ": hls.layers", [&] { read_layer_setting(text, settings); });
  }
  return settings;
}

}  // namespace npusim::hls
