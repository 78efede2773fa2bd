#include "machines/hls/compiler/settings.hpp"

#include "base/containers.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"
#include "config/yaml_file.hpp"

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
      fail("{}: unknown key {}{}", entry.place, quote(entry.key), hint);
  }
  return section;
}

void read_hls4ml_file(const Config& config, Settings& settings) {
  const YamlNode root = read_yaml_file(config.text("hls.config_file"), "an hls4ml config");
  const auto is_open = [&](std::string_view key) { return config.setting(key).place != "--set"; };
  Parameters& model = settings.model;
  if (const YamlNode* period = root.find("ClockPeriod"); period != nullptr && is_open("clock")) {
    const double nanoseconds = parse_real(period->scalar()).value_or(0);
    if (nanoseconds < 0.05 || nanoseconds > 1000)
      fail("{}: ClockPeriod: expected 0.05 to 1000 nanoseconds, not {}", period->place,
           quote(period->text));
    model.clock = Hertz(std::llround(1e9 / nanoseconds));
  }
  if (const YamlNode* io = root.find("IOType"); io != nullptr && is_open("hls.io_type")) {
    const std::string& name = io->scalar();
    model.io_type = static_cast<IoType>(at_place(io->place + ": IOType", [&] {
      return config.setting("hls.io_type").parameter->parse(name);
    }));
  }
  // What config_from_keras_model returns is the inner part alone.
  const YamlNode& inner = root.find("HLSConfig") != nullptr ? root.required("HLSConfig") : root;
  if (!any_of(split("HLSConfig Model LayerType LayerName IOType ClockPeriod", ' '),
              [&](std::string_view key) { return root.find(key) != nullptr; }))
    fail("{}: this is no hls4ml config: it has neither HLSConfig nor Model", root.place);
  if (const YamlNode* node = inner.find("Model")) {
    const Section section = section_of(*node);
    if (is_open("hls.reuse_factor"))
      model.reuse_factor = section.reuse.value_or(model.reuse_factor);
    if (is_open("hls.parallelization_factor"))
      model.parallelization_factor = section.parallel.value_or(model.parallelization_factor);
    if (is_open("hls.strategy")) model.strategy = section.strategy.value_or(model.strategy);
    if (is_open("hls.bits")) model.bits = section.bits.value_or(model.bits);
  }
  if (const YamlNode* node = inner.find("LayerType"))
    settings.types = mapped(node->entries(), section_of);
  if (const YamlNode* node = inner.find("LayerName"))
    settings.names = mapped(node->entries(), section_of);
}

void read_layer_setting(std::string_view text, Settings& settings) {
  const size_t equals = text.rfind('=');
  const size_t dot = text.rfind('.', equals);
  if (equals == std::string_view::npos || dot == std::string_view::npos)
    fail("expected LAYER.ReuseFactor=N, not {}", quote(text));
  const std::string name(text.substr(0, dot));
  const bool is_type =
      contains(split("Dense Conv1D Conv2D DepthwiseConv1D DepthwiseConv2D", ' '), name);
  std::vector<Section>& sections = is_type ? settings.types : settings.names;
  auto section = std::find_if(sections.begin(), sections.end(),
                              [&](const Section& s) { return s.name == name; });
  if (section == sections.end()) section = sections.insert(sections.begin(), {name});
  if (!apply(*section, text.substr(dot + 1, equals - dot - 1),
             std::string(text.substr(equals + 1))))
    fail("{} sets none of ReuseFactor, ParallelizationFactor, Strategy and Precision", quote(text));
}

}  // namespace

Settings read_settings(const Config& config) {
  Settings settings{read_parameters(config), {}, {}};
  if (!config.text("hls.config_file").empty()) read_hls4ml_file(config, settings);
  const Setting& layers = config.setting("hls.layers");
  for (const std::string_view text : split(layers.words, ' ')) {
    if (!text.empty())
      at_place(layers.place + ": hls.layers", [&] { read_layer_setting(text, settings); });
  }
  return settings;
}

}  // namespace npusim::hls
