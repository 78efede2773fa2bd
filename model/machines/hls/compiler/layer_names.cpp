#include "machines/hls/compiler/layer_names.hpp"

#include <set>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/text.hpp"

namespace npusim::hls {
namespace {

/// "/features/0" as PyTorch's converter spells it: "features_0".
std::string as_identifier(std::string name) {
  name.erase(0, name.find_first_not_of('/'));
  std::replace_if(
      name.begin(), name.end(), [](char c) { return c == '/' || c == '.'; }, '_');
  return name;
}

/// The names that a layer may have had in Keras or PyTorch. Exporters write such a name as the
/// scope of the layer's operators, as in model/dense_1/MatMul.
std::vector<std::string> names_before_export(const std::string& layer) {
  const std::string scope = layer.substr(0, layer.rfind('/'));
  const std::string innermost = scope.substr(scope.rfind('/') + 1);
  return {as_identifier(innermost), innermost, as_identifier(scope), scope, as_identifier(layer)};
}

/// hls4ml replaces an ONNX operator by a layer such as Dense_MatMul_0, and copies its settings.
std::vector<std::string> names_after_conversion(const std::string& layer) {
  std::vector<std::string> names =
      mapped(weighted_types(), [&](const std::string& type) { return type + "_" + layer; });
  names.push_back("bn_" + layer);
  return names;
}

/// Whether `name` is a layer such as fc1_relu, which hls4ml makes of the activation of one of
/// `layers`. No factor changes the time of such a layer.
bool is_activation_of(const std::string& name, const std::set<std::string>& layers) {
  static const std::vector<std::string_view> functions =
      split("linear relu sigmoid tanh softmax softplus softsign elu selu", ' ');
  const size_t mark = name.rfind('_');
  return mark != std::string::npos && contains(functions, name.substr(mark + 1)) &&
         layers.count(name.substr(0, mark)) > 0;
}

std::string some_of(const std::vector<const Section*>& sections) {
  constexpr size_t most = 8;
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(sections.size(), most); ++i)
    append_once(names, quote(sections[i]->name));
  if (sections.size() > most) names.push_back(fmt::format("{} more", sections.size() - most));
  return join(names, " or ");
}

bool contradict(const Section& a, const Section& b) {
  const auto differ = [](const auto& x, const auto& y) { return x && y && x != y; };
  return differ(a.reuse, b.reuse) || differ(a.parallel, b.parallel) ||
         differ(a.strategy, b.strategy);
}

}  // namespace

LayerNames::LayerNames(const std::vector<Section>& sections) : sections_(sections) {
  for (const Section& section : sections) {
    if (section.from_file) {
      in_file_[section.name] = &section;
    } else {
      typed_.emplace(letters_and_digits(section.name), &section);
    }
  }
}

std::vector<const Section*> LayerNames::sections_of(const std::string& layer) const {
  std::vector<std::string> names = names_before_export(layer);
  append(names, names_after_conversion(layer));
  names.push_back(layer);
  std::vector<const Section*> found;
  const auto put_last = [&](const Section* section) {
    found.erase(std::remove(found.begin(), found.end(), section), found.end());
    found.push_back(section);
  };
  for (const std::string& name : names) {
    if (const auto exact = in_file_.find(name); exact != in_file_.end()) put_last(exact->second);
  }
  for (const std::string& name : names) {
    const std::string letters = letters_and_digits(name);
    for (auto [loose, end] = typed_.equal_range(letters); loose != end; ++loose) {
      if (!letters.empty() || loose->second->name == layer) put_last(loose->second);
    }
  }
  return found;
}

std::vector<Diagnostic> LayerNames::warnings(const Graph& graph) const {
  std::vector<Diagnostic> warnings;
  std::set<std::string> used;
  std::vector<const Section*> by_scope;
  for (const Node& node : graph.nodes()) {
    const Section* earlier = nullptr;
    for (const Section* section : sections_of(node.name)) {
      const bool is_new = used.insert(section->name).second;
      if (!section->from_file || !section->shapes_timing()) continue;
      if (is_new && section->name != node.name &&
          contains(names_before_export(node.name), section->name))
        by_scope.push_back(section);
      if (earlier != nullptr && contradict(*earlier, *section))
        warnings.push_back(
            Diagnostic{kSettingUnused, fmt::format("{} means the same layer as {}, which counts",
                                                   quote(earlier->name), quote(section->name))}
                .at(earlier->place));
      earlier = section;
    }
  }
  std::vector<const Section*> unused;
  for (const Section& section : sections_) {
    if (section.shapes_timing() && used.count(section.name) == 0 &&
        !is_activation_of(section.name, used))
      unused.push_back(&section);
  }
  if (!unused.empty()) {
    const std::string hint = did_you_mean(
        unused[0]->name, mapped(graph.nodes(), [](const Node& node) { return node.name; }));
    warnings.push_back(Diagnostic{
        kSettingUnused,
        fmt::format("no layer is named {}, so those settings do nothing{}", some_of(unused), hint)}
                           .at(unused[0]->place));
  }
  if (!by_scope.empty())
    warnings.push_back(
        Diagnostic{"setting-by-scope",
                   fmt::format("no operator is named exactly {}: we apply such a section to the "
                               "operators in that scope, and hls4ml does only if it converts the "
                               "Keras or PyTorch model",
                               some_of(by_scope))}
            .at(by_scope[0]->place));
  return warnings;
}

}  // namespace npusim::hls
