#include "formats/read_options.hpp"

#include <algorithm>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "graph/graph.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

/// Visits the key of each workload option, with the member that holds its value.
template <typename Options, typename Visit>
void for_each_member(Options& options, Visit visit) {
  visit("batch", options.batch);
  visit("input", options.input_shapes);
  visit("dim", options.dimensions);
  visit("value", options.values);
  visit("weights", options.weights);
  visit("frames", options.frames);
  visit("start_nodes", options.start_nodes);
  visit("end_nodes", options.end_nodes);
  visit("precision", options.precisions);
  visit("kernels", options.kernels);
  visit("max_selected", options.max_selected);
  visit("group_size", options.group_size);
  visit("sparsity", options.sparsities);
  visit("compression", options.compressions);
  visit("cache_precision", options.cache);
  visit("prompt", options.prompt);
  visit("generate", options.generate);
  visit("prefill_chunk", options.prefill_chunk);
  visit("family", options.family);
  visit("image", options.image);
  visit("images", options.images);
}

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

// Each of these parses one value of an option into a member of its type.

void parse_into(std::optional<int64_t>& number, const WorkloadOption& option,
                const std::string& text) {
  number = option.number_in(text);
}

void parse_into(std::optional<std::string>& word, const WorkloadOption& option,
                const std::string& text) {
  word = option.word_in(text);
}

void parse_into(std::optional<DataType>& type, const WorkloadOption& option,
                const std::string& text) {
  type = option.word_in(text) == "int8" ? DataType::i8 : DataType::f16;
}

void parse_into(std::vector<std::string>& names, const WorkloadOption& option,
                const std::string& text) {
  if (option.kind != WorkloadOption::Kind::operators) {
    names.push_back(text);
    return;
  }
  for (const std::string_view name : split(text, has_part(text, ",") ? ',' : ';')) {
    if (!trim(name).empty()) names.emplace_back(trim(name));
  }
  if (names.empty()) fail("expected the names of operators");
}

void parse_into(std::map<std::string, Shape>& shapes, const WorkloadOption& option,
                const std::string& text) {
  const auto [name, shape] = name_and_value(text, option.form);
  check_tensor({DataType::f32, shapes[name] = parse_shape(shape)}, true);
}

void parse_into(std::map<std::string, int64_t>& sizes, const WorkloadOption& option,
                const std::string& text) {
  const auto [name, size] = name_and_value(text, option.form);
  sizes[name] = option.number_in(size);
}

void parse_into(std::map<std::string, std::vector<double>>& values, const WorkloadOption& option,
                const std::string& text) {
  const auto [name, numbers] = name_and_value(text, option.form);
  values[name] = mapped(split(numbers, ','), number_or_truth);
}

void parse_into(std::vector<PrecisionRule>& rules, const WorkloadOption& option,
                const std::string& text) {
  const auto [pattern, name] =
      name_and_value(has_part(text, "=") ? text : "*=" + text, option.form);
  rules.push_back({pattern, parse_precision(name)});
  // A rule for all operators is the base for the others, wherever it stands.
  std::stable_partition(rules.begin(), rules.end(),
                        [](const PrecisionRule& rule) { return rule.pattern == "*"; });
}

void parse_into(std::vector<CodingRule>& rules, const WorkloadOption& option,
                const std::string& text) {
  const auto [pattern, value] =
      name_and_value(has_part(text, "=") ? text : "*=" + text, option.form);
  rules.push_back({pattern, 1.0});
  if (option.key == "sparsity") {
    rules.back().value = parse_sparsity(value);
  } else {
    rules.back().value = parse_compression(value);
  }
  std::stable_partition(rules.begin(), rules.end(),
                        [](const CodingRule& rule) { return rule.pattern == "*"; });
}

void parse_into(std::optional<ImageSize>& size, const WorkloadOption& /*option*/,
                const std::string& text) {
  size = parse_image_size(text);
}

template <typename Value>
bool holds_a_value(const std::optional<Value>& member) {
  return member.has_value();
}

template <typename Container>
bool holds_a_value(const Container& member) {
  return !member.empty();
}

bool holds_a_value(const KernelLibrary& member) { return !member.by_name().empty(); }

}  // namespace

bool ReadOptions::is_weights(const std::string& input) const {
  return found_weights.count(input) > 0 ||
         any_of(weights, [&](const std::string& glob) { return matches_glob(glob, input); });
}

ReadOptions parse_read_options(const TypedOptions& typed) {
  ReadOptions options;
  for_each_member(options, [&](std::string_view key, auto& member) {
    const WorkloadOption& option = workload_option(key);
    for (const std::string& text : typed.values(key)) {
      // An error in a file is placed in that file, and not at the option.
      if constexpr (std::is_same_v<decltype(member), KernelLibrary&>) {
        member.add_file(text);
      } else {
        at_place(option.flag(), [&] { parse_into(member, option, text); });
      }
    }
  });
  return options;
}

void refuse_unmatched(const PrecisionRule& rule) {
  fail("--precision: no operator's name matches {}; 'gpnpu-sim info --layers' lists them",
       quote(rule.pattern));
}

void refuse_unmatched(const CodingRule& rule) {
  const auto* sparsity = std::get_if<Sparsity>(&rule.value);
  fail("{}: {} matches no operator that multiplies by {}; 'gpnpu-sim info --layers' lists them",
       sparsity != nullptr ? "--sparsity" : "--compression", quote(rule.pattern),
       sparsity != nullptr ? fmt::format("{} or more weights for each output", sparsity->group)
                           : "weights");
}

const WorkloadOption* first_option_for(WorkloadOption::Scope scope, const ReadOptions& options) {
  const WorkloadOption* first = nullptr;
  for_each_member(options, [&](std::string_view key, const auto& member) {
    if (first == nullptr && holds_a_value(member) && workload_option(key).scope == scope)
      first = &workload_option(key);
  });
  return first;
}

}  // namespace npusim
