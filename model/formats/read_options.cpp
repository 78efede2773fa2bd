#include "formats/read_options.hpp"

#include <algorithm>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/limits.hpp"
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

double number_or_truth(std::string_view text) {
  const std::string word = lower(trim(text));
  if (word == "true" || word == "false") return word == "true" ? 1 : 0;
  const auto number = parse_real(word);
  if (!number) fail("expected a number, true or false, not {}", quote(text));
  return *number;
}

std::vector<std::string> node_names(const std::vector<std::string>& lists,
                                    std::string_view option) {
  std::vector<std::string> names;
  for (const std::string& list : lists) {
    for (const std::string_view name : split(list, has_part(list, ",") ? ',' : ';')) {
      if (!trim(name).empty()) names.emplace_back(trim(name));
    }
    if (names.empty()) fail("{}: expected the names of operators", option);
  }
  return names;
}

std::optional<int64_t> count_in(const std::optional<std::string>& text, std::string_view option,
                                int64_t least, int64_t most) {
  if (!text) return std::nullopt;
  const std::optional<double> number = parse_grouped_real(trim(*text));
  if (!number || *number != std::floor(*number) || *number < real(least) || *number > real(most))
    fail_at(option, "expected a whole number from {} to {}, not {}", least, with_commas(most),
            quote(*text));
  return saturate(*number);
}

void parse_model_options(const TypedOptions& typed, ReadOptions& options) {
  options.prompt = count_in(typed.prompt, "--prompt", 1, limits::kTokens);
  options.generate = count_in(typed.generate, "--generate", 0, limits::kTokens);
  options.prefill_chunk = count_in(typed.prefill_chunk, "--prefill-chunk", 1, limits::kTokens);
  options.group_size = count_in(typed.group_size, "--group-size", 0, limits::kGroupSize);
  options.family = typed.family;
  if (!typed.cache_precision) return;
  const std::string name = lower(trim(*typed.cache_precision));
  if (name != "int8" && name != "fp16")
    fail_at("--cache-precision", "expected int8 or fp16, not {}", quote(*typed.cache_precision));
  options.cache = name == "int8" ? DataType::i8 : DataType::f16;
}

}  // namespace

bool ReadOptions::is_weights(const std::string& input) const {
  return found_weights.count(input) > 0 ||
         any_of(weights, [&](const std::string& glob) { return matches_glob(glob, input); });
}

ReadOptions parse_read_options(const TypedOptions& typed) {
  ReadOptions options;
  if (typed.batch)
    options.batch = at_place("--batch", [&] { return positive_integer(*typed.batch); });
  for (const std::string& text : typed.inputs) {
    at_place("--input", [&] {
      const auto [name, shape] = name_and_value(text, "NAME=1x3x320x320");
      check_tensor({DataType::f32, options.input_shapes[name] = parse_shape(shape)}, true);
    });
  }
  for (const std::string& text : typed.dimensions) {
    at_place("--dim", [&] {
      const auto [name, size] = name_and_value(text, "NAME=N");
      const auto number = parse_integer(size);
      if (!number || *number < 0) fail("expected a whole number from 0 on, not {}", quote(size));
      options.dimensions[name] = *number;
    });
  }
  for (const std::string& text : typed.values) {
    at_place("--value", [&] {
      const auto [name, numbers] = name_and_value(text, "INPUT=V");
      options.values[name] = mapped(split(numbers, ','), number_or_truth);
    });
  }
  options.end_nodes = node_names(typed.end_nodes, "--end-nodes");
  options.start_nodes = node_names(typed.start_nodes, "--start-nodes");
  for (const std::string& file : typed.kernels) options.kernels.add_file(file);
  options.weights = typed.weights;
  options.frames = count_in(typed.frames, "--frames", 1, limits::kBatch);
  if (typed.max_selected)
    options.max_selected =
        at_place("--max-selected", [&] { return positive_integer(*typed.max_selected); });
  for (const std::string& text : typed.precisions) {
    const auto [pattern, name] = name_and_value(has_part(text, "=") ? text : "*=" + text, "");
    options.precisions.push_back(
        {pattern, at_place("--precision", [&name = name] { return parse_precision(name); })});
  }
  parse_model_options(typed, options);
  // A rule for all operators is the base for the others, wherever it stands.
  std::stable_partition(options.precisions.begin(), options.precisions.end(),
                        [](const PrecisionRule& rule) { return rule.pattern == "*"; });
  return options;
}

void TypedOptions::set(std::string_view key, std::string value) {
  std::vector<std::string> keys;
  for (const auto& [known, field] : kSingleOptions) {
    keys.emplace_back(known);
    if (known != key) continue;
    this->*field = std::move(value);
    return;
  }
  for (const auto& [known, field] : kListOptions) {
    keys.emplace_back(known);
    if (known != key) continue;
    (this->*field).push_back(std::move(value));
    return;
  }
  fail("unknown option {}{}", quote(key), did_you_mean(key, keys));
}

std::string TypedOptions::to_text() const {
  std::string text;
  const auto add = [&](std::string_view key, const std::string& value) {
    std::string name(key);
    std::replace(name.begin(), name.end(), '_', '-');
    text += fmt::format(" --{} {}", name, shell_word(value));
  };
  for (const auto& [key, field] : kSingleOptions) {
    if (const auto& value = this->*field) add(key, *value);
  }
  for (const auto& [key, field] : kListOptions) {
    for (const std::string& value : this->*field) add(key, value);
  }
  return text;
}

}  // namespace npusim
