#include "inputs.hpp"

#include "base/containers.hpp"
#include "base/errors.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace npusim::cli {
namespace {

bool is_yaml(const std::string& path) {
  return extension_of(path) == ".yaml" || extension_of(path) == ".yml";
}

/// Names may hold '=', and values never do.
std::pair<std::string, std::string> name_and_value(const std::string& text, std::string_view form) {
  const size_t equals = text.rfind('=');
  if (equals == std::string::npos) fail("expected {}, not {}", form, quote(text));
  return {text.substr(0, equals), std::string(trim(text.substr(equals + 1)))};
}

int64_t positive_integer(const std::string& text) {
  const auto value = parse_integer(text);
  if (!value || *value < 1) fail("expected a positive whole number, not {}", quote(text));
  return *value;
}

ReadOptions read_options(const Arguments& arguments) {
  ReadOptions options;
  if (arguments.batch)
    options.batch = at_place("--batch", [&] { return positive_integer(*arguments.batch); });
  for (const std::string& text : arguments.inputs) {
    at_place("--input", [&] {
      const auto [name, shape] = name_and_value(text, "NAME=1x3x320x320");
      check_tensor({DataType::f32, options.input_shapes[name] = parse_shape(shape)}, false);
    });
  }
  for (const std::string& text : arguments.dimensions) {
    at_place("--dim", [&] {
      const auto [name, size] = name_and_value(text, "NAME=N");
      options.dimensions[name] = positive_integer(size);
    });
  }
  for (const std::string& list : arguments.end_nodes) {
    for (const std::string_view name : split(list, has_part(list, ",") ? ',' : ';')) {
      if (!trim(name).empty()) options.end_nodes.emplace_back(trim(name));
    }
    if (options.end_nodes.empty()) fail("--end-nodes: expected the names of operators");
  }
  for (const std::string& text : arguments.precisions) {
    const auto [pattern, name] = name_and_value(has_part(text, "=") ? text : "*=" + text, "");
    options.precisions.push_back(
        {pattern, at_place("--precision", [&name = name] { return parse_precision(name); })});
  }
  // A rule for all operators is the base for the others, wherever it stands.
  std::stable_partition(options.precisions.begin(), options.precisions.end(),
                        [](const PrecisionRule& rule) { return rule.pattern == "*"; });
  return options;
}

}  // namespace

Config config_of(const Arguments& arguments) {
  if (workload_format_of(arguments.config)) {
    if (is_yaml(arguments.workload)) {
      fail("the arguments are swapped: the config comes first, as in: gpnpu-sim {} {}",
           shell_word(arguments.workload), shell_word(arguments.config));
    }
    fail("{}: this is a workload, but a config comes first, as in: gpnpu-sim configs/qc_u.yaml {}",
         arguments.config, shell_word(arguments.config));
  }
  return load_config(arguments.config, arguments.overrides);
}

Workload workload_of(const Arguments& arguments) {
  if (arguments.workload.empty()) fail("a workload must follow the config; see 'gpnpu-sim --help'");
  if (is_yaml(arguments.workload)) {
    fail("{}: this is a config, but a workload belongs here: a .trace, an .onnx or a .csv",
         arguments.workload);
  }
  if (workload_format_of(arguments.report) && !workload_format_of(arguments.workload)) {
    fail("the arguments are swapped: the workload {} comes before the report",
         shell_word(arguments.report));
  }
  Workload workload = load_workload(arguments.workload, read_options(arguments));
  for (const std::string& notice : workload.notices) {
    fmt::print(stderr, "note: {}: {}\n", arguments.workload, notice);
  }
  return workload;
}

std::string workload_options(const Arguments& arguments) {
  std::string text = arguments.batch ? " --batch " + shell_word(*arguments.batch) : "";
  for (const auto& [name, values] :
       {std::pair("--input", &arguments.inputs), std::pair("--dim", &arguments.dimensions),
        std::pair("--end-nodes", &arguments.end_nodes),
        std::pair("--precision", &arguments.precisions)}) {
    for (const std::string& value : *values) text += fmt::format(" {} {}", name, shell_word(value));
  }
  return text;
}

}  // namespace npusim::cli
