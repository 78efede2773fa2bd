#include "machines/hls/compiler/settings.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/text.hpp"

namespace npusim::hls {
namespace {

UserFile file_of(const Config& config) {
  const std::string path = config.text("hls.config_file");
  return path.empty() ? UserFile{} : read_user_file(config, path);
}

Config with_assignments(Config config, const UserFile& file) {
  for (const Assignment& assignment : file.assignments) {
    if (!config.setting(assignment.key).is_overridden()) config.set(assignment);
  }
  return config;
}

void read_layer_setting(std::string_view text, const std::string& place, Settings& settings) {
  const size_t equals = text.rfind('=');
  const size_t dot = text.rfind('.', equals);
  if (equals == std::string_view::npos || dot == std::string_view::npos)
    fail("expected LAYER.ReuseFactor=N, not {}", quote(text));
  Section section{std::string(text.substr(0, dot)), place};
  if (!section.set(text.substr(dot + 1, equals - dot - 1), std::string(text.substr(equals + 1))))
    fail("{} sets none of ReuseFactor, ParallelizationFactor, Strategy and Precision", quote(text));
  (contains(weighted_types(), section.name) ? settings.types : settings.names).push_back(section);
}

/// Why a section under LayerType does not do what it says, or "".
std::string flaw_of(const Section& type) {
  // These types get no warning: hls4ml lists them for any model, and most have no factor that
  // changes their timing.
  static const std::vector<std::string_view> others = split(
      "Activation AveragePooling1D AveragePooling2D BatchNormalization Concatenate Dot Einsum "
      "Flatten "
      "GlobalPooling GlobalPooling1D GlobalPooling2D Input InputLayer LogSoftmax MaxPooling1D "
      "MaxPooling2D Merge ParametrizedActivation Pooling1D Pooling2D Reshape Resize Softmax "
      "Transpose ZeroPadding1D ZeroPadding2D",
      ' ');
  const std::string name = quote(type.name);
  if (type.parallel && starts_with(type.name, "Pointwise") && contains(weighted_types(), type.name))
    return fmt::format(
        "hls4ml ignores ParallelizationFactor under {}, and so do we; put it under {}", name,
        quote(type.name.substr(type.name.find("Conv"))));
  if (contains(weighted_types(), type.name) || contains(others, type.name)) return "";
  for (const std::string& known : weighted_types()) {
    if (type.name == "Q" + known)
      return fmt::format("hls4ml ignores the type {}, and so do we; use {}", name, quote(known));
    if (equal_ignoring_case(type.name, known))
      return fmt::format("{} is applied here, but hls4ml may ignore it; write {}", name,
                         quote(known));
  }
  const std::string hint = did_you_mean(type.name, weighted_types());
  if (hint.empty() && !type.shapes_timing()) return "";
  return fmt::format("no layer has the type {}{}", name, hint);
}

}  // namespace

Config with_hls4ml_file(const Config& config) { return with_assignments(config, file_of(config)); }

Settings read_settings(const Config& config) { return settings_of(config, file_of(config)); }

Settings settings_of(const Config& config, const UserFile& file) {
  Settings settings{read_parameters(with_assignments(config, file)),
                    file.model_is_float && !config.setting("hls.bits").is_overridden(),
                    file.targets_vitis,
                    file.types,
                    file.names,
                    file.warnings};
  const auto has_reuse = [](const Section& section) { return section.reuse.has_value(); };
  if (config.setting("hls.reuse_factor").is_overridden() &&
      (any_of(file.types, has_reuse) || any_of(file.names, has_reuse)))
    settings.warnings.push_back(
        {kSettingUnused,
         "hls.reuse_factor does not reach layers that have a ReuseFactor of their own in "
         "hls.config_file"});
  const Setting& layers = config.setting("hls.layers");
  const std::string place = layers.place + ": hls.layers";
  for (const std::string_view text : split(layers.words, ' ')) {
    if (!text.empty()) at_place(place, [&] { read_layer_setting(text, place, settings); });
  }
  for (const Section& type : settings.types) {
    if (const std::string flaw = flaw_of(type); !flaw.empty())
      settings.warnings.push_back(Diagnostic{kSettingUnused, flaw}.at(type.place));
  }
  return settings;
}

}  // namespace npusim::hls
