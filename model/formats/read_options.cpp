#include "formats/read_options.hpp"

#include <algorithm>

#include "core/errors.hpp"
#include "graph/graph.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

/// Names may hold '=', and values never do.
std::pair<std::string, std::string> name_and_value(const std::string& text, std::string_view form) {
  const size_t equals = text.rfind('=');
  if (equals == std::string::npos) fail("expected {}, not {}", form, quote(text));
  return {text.substr(0, equals), std::string(trim(text.substr(equals + 1)))};
}

}  // namespace

ReadOptions parse_read_options(const TypedOptions& typed) {
  ReadOptions options;
  if (typed.batch)
    options.batch = at_place("--batch", [&] { return positive_integer(*typed.batch); });
  for (const std::string& text : typed.inputs) {
    at_place("--input", [&] {
      const auto [name, shape] = name_and_value(text, "NAME=1x3x320x320");
      check_tensor({DataType::f32, options.input_shapes[name] = parse_shape(shape)}, false);
    });
  }
  for (const std::string& text : typed.dimensions) {
    at_place("--dim", [&] {
      const auto [name, size] = name_and_value(text, "NAME=N");
      options.dimensions[name] = positive_integer(size);
    });
  }
  for (const std::string& list : typed.end_nodes) {
    for (const std::string_view name : split(list, has_part(list, ",") ? ',' : ';')) {
      if (!trim(name).empty()) options.end_nodes.emplace_back(trim(name));
    }
    if (options.end_nodes.empty()) fail("--end-nodes: expected the names of operators");
  }
  for (const std::string& text : typed.precisions) {
    const auto [pattern, name] = name_and_value(has_part(text, "=") ? text : "*=" + text, "");
    options.precisions.push_back(
        {pattern, at_place("--precision", [&name = name] { return parse_precision(name); })});
  }
  // A rule for all operators is the base for the others, wherever it stands.
  std::stable_partition(options.precisions.begin(), options.precisions.end(),
                        [](const PrecisionRule& rule) { return rule.pattern == "*"; });
  return options;
}

std::string TypedOptions::to_text() const {
  std::string text = batch ? " --batch " + shell_word(*batch) : "";
  for (const auto& [name, values] :
       {std::pair("--input", &inputs), std::pair("--dim", &dimensions),
        std::pair("--end-nodes", &end_nodes), std::pair("--precision", &precisions)}) {
    for (const std::string& value : *values) text += fmt::format(" {} {}", name, shell_word(value));
  }
  return text;
}

}  // namespace npusim
