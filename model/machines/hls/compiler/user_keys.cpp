#include "machines/hls/compiler/user_keys.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/text.hpp"
#include "machines/hls/compiler/section.hpp"

namespace npusim::hls {
namespace {

using Words = std::vector<std::string>;

Words words(std::string_view text) {
  return mapped(split(text, ' '), [](std::string_view word) { return std::string(word); });
}

/// One level of the file.
struct Level {
  std::string_view where;
  Words read;    ///< The keys that shape a result here.
  Words others;  ///< The keys that only hls4ml uses.

  bool has(const std::string& key) const { return contains(read, key) || contains(others, key); }
};

const Level& top_level() {
  static const Level level{
      "at the top of the file", words("HLSConfig IOType ClockPeriod Backend"),
      words("AcceleratorConfig BitExact Board ClockUncertainty Device Driver InputData InputShape "
            "InputShapes Interface KerasH5 KerasJson KerasModel Namespace OnnxModel OutputDir "
            "OutputPredictions OutputShapes Part ProjectName PytorchModel Stamp TensorFlowModel "
            "Version WriteTar WriteWeightsTxt WriterConfig XilinxPart")};
  return level;
}

const Level& inner_level() {
  static const Level level{"right under HLSConfig", words("Model LayerType LayerName"),
                           words("Flows InputShape Optimizers PytorchModel SkipOptimizers")};
  return level;
}

const Level& layer_level() {
  static const Level level{
      "under Model, or under an entry of LayerType or LayerName",
      words("ReuseFactor ParallelizationFactor Strategy Precision"),
      words(
          "BitExact BramFactor ChannelsLastConversion Compression ConvImplementation ExpTableSize "
          "Implementation InvTableSize PipelineInterval PipelineStyle RecurrentReuseFactor Skip "
          "Static TableSize TargetCycles Trace TraceOutput TransposeOutputs")};
  return level;
}

/// The level that reads this key, or null.
const Level* home_of(const std::string& key) {
  for (const Level* level : {&top_level(), &inner_level(), &layer_level()}) {
    if (contains(level->read, key)) return level;
  }
  return nullptr;
}

/// "; did you mean ...?", whatever the letter case and the underscores.
std::string hint_for(const std::string& key, const Words& candidates) {
  for (const std::string& candidate : candidates) {
    if (letters_and_digits(candidate) == letters_and_digits(key))
      return fmt::format("; did you mean {}?", quote(candidate));
  }
  return did_you_mean(key, candidates);
}

/// What we do in place of a setting that changes hls4ml's design in a way that we do not know.
std::string_view stand_in_for(const YamlNode& entry) {
  const std::string value = letters_and_digits(entry.text);
  if (entry.key == "Strategy" && value == "resourceunrolled") return "is timed as Resource";
  if (entry.key == "Strategy" && value == "distributedarithmetic") return "is timed as Latency";
  const bool matters =
      (entry.key == "Backend" && !value.empty() && !starts_with(value, "vivado") &&
       !starts_with(value, "vitis")) ||
      (entry.key == "ConvImplementation" && value == "encoded") ||
      (entry.key == "Compression" && contains(words("true yes on"), value)) ||
      (entry.key == "Static" && contains(words("false no off"), value)) ||
      (entry.key == "PipelineStyle" && (value == "pipeline" || value == "dataflow")) ||
      ((entry.key == "TargetCycles" || entry.key == "PipelineInterval") && parse_real(entry.text));
  return matters ? "does nothing here" : "";
}

bool is_a_template(const YamlNode& entry) { return entry.is_aliased && *entry.is_aliased; }

class KeyChecker {
 public:
  std::vector<Diagnostic> run(const YamlNode& root) && {
    const auto has = [&](const Words& keys) {
      return any_of(root.entries(), [&](const YamlNode& entry) {
        return contains(keys, entry.key) && entry.kind != YamlNode::Kind::empty;
      });
    };
    const bool is_inner_part = !has({"HLSConfig"}) && has(inner_level().read);
    for (const YamlNode& entry : root.entries()) {
      if (is_inner_part && !top_level().has(entry.key)) {
        check_inner(entry);
      } else if (belongs(entry, top_level()) && entry.key == "HLSConfig") {
        for (const YamlNode& inner : entry.entries()) check_inner(inner);
      } else if (is_inner_part && (entry.key == "IOType" || entry.key == "ClockPeriod")) {
        warn(entry, fmt::format("{} is applied here, but hls4ml reads it only beside HLSConfig",
                                quote(entry.key)));
      }
    }
    if (left_out_ > 0)
      warn_at(root.place, kSettingUnused, counted(left_out_, "more key") + " like those");
    return std::move(warnings_);
  }

 private:
  void warn_at(const std::string& place, const char* kind, std::string message) {
    append_once(warnings_, Diagnostic{kind, std::move(message)}.at(place));
  }

  void warn(const YamlNode& entry, std::string message, const char* kind = kSettingUnused) {
    constexpr size_t most = 100;
    if (warnings_.size() < most) return warn_at(entry.place, kind, std::move(message));
    ++left_out_;
  }

  void check_repeat(const YamlNode& entry) {
    if (entry.replaced_place.empty()) return;
    warn(entry, fmt::format("{} is also at {}, and only the last one counts, as in hls4ml",
                            quote(entry.key), entry.replaced_place));
  }

  /// For an entry that is unknown at its level: whether we read its key at another level. Warns if
  /// so.
  bool is_misplaced(const YamlNode& entry) {
    const Level* home = home_of(entry.key);
    if (home == nullptr) return false;
    warn(entry, fmt::format("{} is misplaced, so hls4ml ignores it and so do we; it belongs {}",
                            quote(entry.key), home->where));
    return true;
  }

  /// Settings that were indented too far end up in a section that nothing else looks into.
  void check_below(const YamlNode& node) {
    for (const YamlNode& entry : node.children) {
      if (node.kind == YamlNode::Kind::list || !is_misplaced(entry)) check_below(entry);
    }
  }

  bool belongs(const YamlNode& entry, const Level& level) {
    check_repeat(entry);
    if (const std::string_view stand_in = stand_in_for(entry);
        level.has(entry.key) && !stand_in.empty())
      warn(entry,
           fmt::format("{} {} is not modelled, and {}", entry.key, quote(entry.text), stand_in),
           kSettingNotModelled);
    if (contains(level.others, entry.key)) check_below(entry);
    if (level.has(entry.key) || is_misplaced(entry)) return level.has(entry.key);
    std::string hint = hint_for(entry.key, level.read);
    // A key of the user's own may only hold an anchor, and one such as table_t names a C++ type.
    if (hint.empty() && (is_a_template(entry) || ends_with(entry.key, "_t"))) return false;
    if (hint.empty()) hint = hint_for(entry.key, level.others);
    warn(entry, fmt::format("unknown key {} does nothing{}", quote(entry.key), hint));
    return false;
  }

  void check_inner(const YamlNode& entry) {
    if (!belongs(entry, inner_level())) return;
    if (entry.key == "Model") return check_layer(entry);
    if (entry.key != "LayerType" && entry.key != "LayerName") return;
    for (const YamlNode& section : entry.entries()) {
      check_repeat(section);
      if (!is_misplaced(section)) check_layer(section);
    }
  }

  void check_layer(const YamlNode& section) {
    for (const YamlNode& entry : section.entries()) {
      if (belongs(entry, layer_level()) && entry.key == "Precision") check_precision(entry);
    }
  }

  /// Each type of layer has variables of its own, so an unknown key gets a warning only if it looks
  /// like a misspelling of a common one.
  void check_precision(const YamlNode& precision) {
    static const Words ours = words(
        "weight default result bias accum scale table ReuseFactor ParallelizationFactor Strategy");
    if (precision.kind != YamlNode::Kind::section) return;
    for (const YamlNode& entry : precision.entries()) {
      check_repeat(entry);
      if (is_misplaced(entry) || contains(ours, entry.key) || ends_with(entry.key, "_t")) continue;
      if (const std::string hint = hint_for(entry.key, ours); !hint.empty())
        warn(entry, fmt::format("unknown key {} does nothing{}", quote(entry.key), hint));
    }
  }

  std::vector<Diagnostic> warnings_;
  int64_t left_out_ = 0;
};

}  // namespace

const std::vector<std::string>& object_keys() {
  static const Words keys = words("KerasModel OnnxModel PytorchModel InputData OutputPredictions");
  return keys;
}

bool is_known_key(const std::string& key) { return home_of(key) != nullptr; }

std::vector<Diagnostic> warnings_about_keys(const YamlNode& root) {
  const Words signs = words("HLSConfig Model LayerType LayerName IOType ClockPeriod");
  if (all_of(root.entries(),
             [&](const YamlNode& entry) { return hint_for(entry.key, signs).empty(); }))
    fail_at(root.place, "this is no hls4ml config: it has neither HLSConfig nor Model");
  return KeyChecker().run(root);
}

}  // namespace npusim::hls
