#include "formats/kernels/kernel_file.hpp"

#include "config/units.hpp"
#include "config/yaml_file.hpp"
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/expression.hpp"
#include "io/files.hpp"
#include "io/shipped.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

using Output = KernelDescription::Output;

/// In lower case, with a dot for whatever stands between a domain and a type.
std::string kernel_key(std::string_view name) {
  std::string key;
  for (const char c : lower(name)) {
    const bool separates = c == ':' || c == '.' || c == '/';
    if (!separates || !ends_with(key, ".")) key += separates ? '.' : c;
  }
  return key;
}

std::string expression_in(const YamlNode& value) {
  std::string text(trim(value.scalar()));
  const auto number = parse_real(text);
  if (number && *number < 0) fail_at(value.place, "{} cannot be negative", quote(text));
  if (!number) at_place(value.place, [&] { return names_in_expression(text); });
  return text;
}

std::vector<std::string> expressions_in(const YamlNode& value) {
  if (value.kind != YamlNode::Kind::list) return {expression_in(value)};
  return mapped(value.children, expression_in);
}

/// A height and a width.
std::vector<std::string> window_in(const YamlNode& value) {
  if (value.kind != YamlNode::Kind::list) {
    const std::string text = lower(value.scalar());
    const std::vector<std::string_view> sides = split(text, 'x');
    const auto is_side = [](std::string_view side) { return parse_integer(trim(side)) >= 0; };
    if (sides.size() == 2 && all_of(sides, is_side))
      return {std::string(trim(sides[0])), std::string(trim(sides[1]))};
  }
  std::vector<std::string> window = expressions_in(value);
  if (window.size() == 1) window.push_back(window[0]);
  if (window.size() != 2) fail_at(value.place, "a window is one side, 3x5, or [height, width]");
  return window;
}

/// "same", or an input such as "in1".
int64_t input_named(const YamlNode& value) {
  const std::string name = lower(value.scalar());
  const auto number = starts_with(name, "in") ? parse_integer(name.substr(2)) : std::nullopt;
  if (name == "same") return 0;
  if (!number || *number < 0) {
    fail_at(value.place,
            "an output is 'same', an input such as 'in1', or {{shape: [...], type: ...}}, not {}",
            quote(value.text));
  }
  return *number;
}

Output output_in(const YamlNode& value) {
  Output output;
  if (value.kind != YamlNode::Kind::section)
    return {input_named(value), std::nullopt, std::nullopt};
  value.allow_only({"like", "shape", "type"});
  if (const YamlNode* like = value.find("like")) output.like_input = input_named(*like);
  if (const YamlNode* shape = value.find("shape")) {
    if (shape->kind != YamlNode::Kind::list)
      fail_at(shape->place, "a shape is a list, such as [in0.0, 3, in0.2, in0.3]");
    output.shape = expressions_in(*shape);
  }
  if (const YamlNode* type = value.find("type")) {
    output.type = find_data_type(type->scalar());
    if (!output.type)
      fail_at(type->place, "unknown data type {}; use one such as f32, f16 or u8",
              quote(type->text));
  }
  return output;
}

std::vector<Output> outputs_in(const YamlNode& value) {
  if (value.kind == YamlNode::Kind::scalar && equal_ignoring_case(value.text, "recorded"))
    return {};
  if (value.kind != YamlNode::Kind::list) return {output_in(value)};
  if (value.children.empty()) fail_at(value.place, "a kernel needs an output");
  return mapped(value.children, output_in);
}

KernelDescription::Work work_in(const YamlNode& value) {
  value.allow_only(mapped(kKernelWork, [](const auto& entry) { return std::string(entry.first); }));
  KernelDescription::Work work;
  for (const auto& [key, field] : kKernelWork) {
    if (const YamlNode* count = value.find(key)) work[std::string(key)] = expression_in(*count);
  }
  return work;
}

KernelDescription::Measurement measurement_in(const YamlNode& value) {
  value.allow_only({"cycles", "array", "outputs"});
  const YamlNode& array = value.required("array");
  const std::string sides = join(array.scalars(), "x");
  const Shape shape = at_place(array.place, [&] { return parse_shape(sides); });
  constexpr int64_t longest_side = 65'536;
  if (shape.size() != 2 ||
      any_of(shape, [](int64_t side) { return side < 1 || side > longest_side; }))
    fail_at(array.place, "an array is its rows and columns of PEs, such as 32x32, not {}",
            quote(sides));
  const YamlNode* outputs = value.find("outputs");
  return {expression_in(value.required("cycles")), shape[0], shape[1],
          outputs == nullptr ? "" : expression_in(*outputs)};
}

void check_work(const KernelDescription& kernel, const YamlNode& entry) {
  const auto states = [&](const std::string& key) {
    return kernel.per_output.count(key) + kernel.per_input.count(key) > 0;
  };
  if (entry.find("per_output") == nullptr && entry.find("per_input") == nullptr && !kernel.measured)
    fail_at(entry.place, "{} has no cost; give it 'per_output', 'per_input' or 'measured'",
            quote(entry.key));
  if (kernel.measured &&
      any_of(std::vector<std::string>{"alu", "nonlinear", "divides", "neighbours"}, states))
    fail_at(entry.place,
            "measured cycles already hold the instructions, so only 'macs' and 'addresses' may "
            "stand beside them");
  if (states("neighbours") && kernel.window.empty())
    fail_at(entry.place, "'neighbours' needs the 'window' that they lie in, such as window: 3");
}

KernelPointer kernel_in(const std::string& name, const YamlNode& entry) {
  entry.allow_only(
      {"outputs", "per_output", "per_input", "window", "scratch", "measured", "counted"});
  KernelDescription kernel;
  const size_t last = name.find_last_of(".:/");
  kernel.type = last == std::string::npos ? name : name.substr(last + 1);
  if (last != std::string::npos)
    kernel.domain = name.substr(0, name.find_last_not_of(".:/", last) + 1);
  if (kernel.type.empty()) fail_at(entry.place, "{} names no operator", quote(name));
  if (kernel.domain == "ai.onnx") kernel.domain.clear();
  if (const YamlNode* value = entry.find("outputs")) kernel.outputs = outputs_in(*value);
  if (const YamlNode* value = entry.find("per_output")) kernel.per_output = work_in(*value);
  if (const YamlNode* value = entry.find("per_input")) kernel.per_input = work_in(*value);
  if (const YamlNode* value = entry.find("measured")) kernel.measured = measurement_in(*value);
  if (const YamlNode* value = entry.find("counted")) kernel.counted = trim(value->scalar());
  if (const YamlNode* value = entry.find("window")) kernel.window = window_in(*value);
  if (const YamlNode* value = entry.find("scratch")) {
    const std::string& size = value->scalar();
    const double bytes =
        at_place(value->place, [&] { return parse_quantity(size, Unit::capacity); });
    if (bytes < 0 || bytes > real(kGiB))
      fail_at(value->place, "'scratch' must be from 0 B to 1 GiB");
    kernel.scratch = Bytes(saturate(bytes));
  }
  check_work(kernel, entry);
  return std::make_shared<const CustomKernel>(std::move(kernel));
}

/// Whether a message shows an expression that YAML has cut at a comma, or taken for a list.
bool is_cut_by_yaml(const std::string& message) {
  return has_part(message, "expected ')'") ||
         (has_part(message, "unknown key") && has_part(message, ")'")) ||
         (has_part(message, "not valid YAML") && has_part(message, "[-"));
}

/// A scalar that is safe between braces.
std::string flow_scalar(const std::string& text) {
  if (!text.empty() &&
      text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._") == std::string::npos &&
      text != "null")
    return text;
  std::string escaped;
  for (const char c : text) {
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += c == '\n' || c == '\t' ? ' ' : c;
  }
  return '"' + printable(escaped) + '"';
}

std::string flow_list(const std::vector<std::string>& items) {
  return '[' + join(items, ", ") + ']';
}
std::string flow_section(const std::vector<std::string>& entries) {
  return '{' + join(entries, ", ") + '}';
}

std::string output_text(const Output& output) {
  const std::string like = output.like_input == 0 ? "same" : fmt::format("in{}", output.like_input);
  std::vector<std::string> entries;
  if (output.shape) entries.push_back("shape: " + flow_list(mapped(*output.shape, flow_scalar)));
  if (output.type) entries.push_back(fmt::format("type: {}", name_of(*output.type)));
  if (!entries.empty() && output.like_input != 0) entries.push_back("like: " + like);
  return entries.empty() ? like : flow_section(entries);
}

std::string work_text(const KernelDescription::Work& work) {
  return flow_section(mapped(
      work, [](const auto& entry) { return entry.first + ": " + flow_scalar(entry.second); }));
}

}  // namespace

void KernelLibrary::add_file(const std::string& name) {
  const std::string path = find_file(name, kKernels);
  add_text(FileBytes(path, limits::kConfigFileBytes).view(), path);
  files_.push_back(path);
}

void KernelLibrary::add_text(std::string_view bytes, const std::string& path) {
  try {
    add_entries(parse_yaml(bytes, path, "a kernel file"));
  } catch (const InputError& error) {
    Diagnostic diagnostic = error.diagnostic();
    if (is_cut_by_yaml(diagnostic.message))
      diagnostic.advice = "between braces or brackets, an expression with ',' or '[' needs quotes";
    throw InputError(diagnostic);
  }
}

void KernelLibrary::add_entries(const YamlNode& root) {
  root.check_version(kKernelFileVersion, "kernel file");
  root.allow_only({"version", "kernels"});
  const YamlNode& kernels = root.required("kernels");
  if (kernels.entries().empty())
    fail_at(kernels.place, "there is no kernel; is the file truncated?");
  std::map<std::string, std::string> places;
  for (const YamlNode& entry : kernels.entries()) {
    const KernelPointer kernel = kernel_in(entry.key, entry);
    const auto [first, is_new] =
        places.try_emplace(kernel_key(kernel->description().name()), entry.place);
    if (!is_new)
      fail_at(entry.place, "{} is already described at {}", quote(entry.key), first->second);
    add(kernel);
  }
}

void KernelLibrary::add(const KernelPointer& kernel) {
  by_name_[kernel_key(kernel->description().name())] = kernel;
}

KernelPointer KernelLibrary::find(std::string_view domain, std::string_view type) const {
  if (by_name_.empty()) return nullptr;
  for (const std::string& name : {fmt::format("{}.{}", domain, type), std::string(type)}) {
    const auto found = by_name_.find(kernel_key(name));
    if (found != by_name_.end()) return found->second;
  }
  return nullptr;
}

KernelPointer KernelLibrary::find(std::string_view name) const {
  const size_t last = name.find_last_of(".:/");
  return last == std::string_view::npos ? find("", name)
                                        : find(name.substr(0, last), name.substr(last + 1));
}

KernelPointer parse_kernel(const std::string& name, std::string_view line) {
  try {
    YamlNode entry = parse_yaml(line, "", "a kernel");
    entry.key = name;
    return kernel_in(name, entry);
  } catch (const InputError& error) {
    fail("kernel {}: {}", quote(name), error.diagnostic().message);
  }
}

std::string to_line(const KernelDescription& kernel) {
  std::vector<std::string> entries;
  const std::vector<std::string> outputs = mapped(kernel.outputs, output_text);
  if (!outputs.empty())
    entries.push_back("outputs: " + (outputs.size() == 1 ? outputs[0] : flow_list(outputs)));
  if (!kernel.per_input.empty()) entries.push_back("per_input: " + work_text(kernel.per_input));
  if (!kernel.per_output.empty() || (kernel.per_input.empty() && !kernel.measured))
    entries.push_back("per_output: " + work_text(kernel.per_output));
  if (!kernel.window.empty())
    entries.push_back("window: " + flow_list(mapped(kernel.window, flow_scalar)));
  if (!kernel.scratch.zero())
    entries.push_back(fmt::format("scratch: {} B", kernel.scratch.count()));
  if (const auto& measured = kernel.measured) {
    entries.push_back(fmt::format(
        "measured: {{cycles: {}, array: {}x{}{}}}", flow_scalar(measured->cycles), measured->rows,
        measured->cols,
        measured->outputs.empty() ? "" : ", outputs: " + flow_scalar(measured->outputs)));
  }
  if (!kernel.counted.empty()) entries.push_back("counted: " + flow_scalar(kernel.counted));
  return flow_section(entries);
}

}  // namespace npusim
