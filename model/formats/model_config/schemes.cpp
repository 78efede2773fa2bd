#include "formats/model_config/schemes.hpp"

#include "core/limits.hpp"
#include "graph/storage.hpp"

namespace npusim::model_config {
namespace {

using Kind = Module::Kind;

[[noreturn]] void refuse_scheme(const Keys& keys, const std::string& key) {
  fail_at(keys.place_of(key), "{} is not modelled; --precision times the model in another format",
          quote(keys.json()[key].is_string() ? keys.word(key) : keys.json()[key].dump()));
}

/// Weights of `bits` under fp16 activations.
WeightFormat weight_only(int64_t bits, int64_t group_size) {
  if (bits == 16) return {};
  return {bits <= 4 ? Precision::w4a16 : Precision::w8a16, bits, group_size};
}

int64_t bits_in(const Keys& keys, const std::string& key, int64_t fallback) {
  const int64_t bits = keys.size(key, fallback);
  keys.require(bits <= 8 || bits == 16, key, "1 to 8 bits, or 16");
  return bits;
}

/// A size of -1 is a whole channel.
int64_t group_size_in(const Keys& keys, const std::string& key, int64_t fallback) {
  return keys.has(key) ? std::max<int64_t>(keys.count(key, -1, limits::kGroupSize), 0) : fallback;
}

/// AutoAWQ's first releases spell the keys `w_bit` and `q_group_size`.
WeightFormat format_in(const Keys& keys, const WeightFormat& fallback) {
  return weight_only(
      bits_in(keys, keys.either("w_bit", "bits"), fallback.bits),
      group_size_in(keys, keys.either("q_group_size", "group_size"), fallback.group_size));
}

/// The modules that any entry of a list stands for.
template <typename Meaning>
ModuleSet modules_listed(const Keys& keys, const std::string& key, Meaning meaning) {
  const std::vector<std::string> entries = keys.words(key);
  return at_place(keys.place_of(key), [&] { return modules_in_any(mapped(entries, meaning)); });
}

/// GPTQModel's `dynamic`: "-:EXPRESSION" excludes, and any other key overrides the format.
std::vector<Scheme::Rule> dynamic_rules(const Keys& keys, const WeightFormat& usual) {
  const Keys dynamic = keys.section("dynamic");
  std::vector<Scheme::Rule> rules;
  std::vector<Scheme::Rule> overrides;
  for (const auto& entry : dynamic.json().items()) {
    const std::string& key = entry.key();
    const bool excludes = starts_with(key, "-:");
    const ModuleSet modules = at_place(keys.place_of("dynamic"), [&] {
      return modules_matching(key.substr(excludes || starts_with(key, "+:") ? 2 : 0));
    });
    if (excludes) {
      rules.push_back({modules});
    } else {
      overrides.push_back({modules, format_in(dynamic.section(key), usual)});
    }
  }
  append(rules, overrides);
  return rules;
}

Scheme gptq_scheme(const Keys& keys) {
  const std::string listed = "modules_in_block_to_quantize";
  std::vector covered{keys.has(listed) ? modules_listed(keys, listed, modules_ending_in)
                                       : modules_in_any({modules_of_kind(Kind::projection),
                                                         modules_of_kind(Kind::expert)})};
  if (keys.flag("lm_head")) covered.push_back(modules_named("lm_head"));
  const WeightFormat usual = format_in(keys, weight_only(4, kUsualGroupSize));
  Scheme scheme{{{modules_outside(modules_in_any(covered))},
                 {modules_listed(keys, "modules_to_not_convert", modules_under)}}};
  append(scheme.rules, dynamic_rules(keys, usual));
  scheme.rules.push_back({all_modules(), usual});
  return scheme;
}

/// AutoAWQ skips a module if an entry is any part of its name.
Scheme awq_scheme(const Keys& keys) {
  const WeightFormat usual = format_in(keys, weight_only(4, kUsualGroupSize));
  Scheme scheme{{{modules_of_kind(Kind::embedding)},
                 {modules_listed(keys, "modules_to_not_convert", modules_containing)},
                 {modules_listed(keys, "modules_to_not_convert", modules_under)}}};
  if (!keys.flag("lm_head")) scheme.rules.push_back({modules_of_kind(Kind::head)});
  append(scheme.rules, dynamic_rules(keys, usual));
  scheme.rules.push_back({all_modules(), usual});
  return scheme;
}

/// Transformers' own way: all products but those listed, or without a list all but the last.
Scheme products_but(const Keys& keys, const std::string& skipped, const WeightFormat& format) {
  Scheme scheme{{{modules_of_kind(Kind::embedding)},
                 {keys.has(skipped) ? modules_listed(keys, skipped, modules_under)
                                    : modules_of_kind(Kind::head)},
                 {all_modules(), format}}};
  scheme.keeps_ties = true;
  return scheme;
}

Scheme bitsandbytes_scheme(const Keys& keys) {
  constexpr int64_t block_of_4_bits = 64;
  const bool has_4_bits = keys.flag(keys.either("load_in_4bit", "_load_in_4bit"));
  keys.require(has_4_bits || keys.flag(keys.either("load_in_8bit", "_load_in_8bit")),
               "load_in_4bit", "true, as 'load_in_8bit' is not");
  return products_but(keys, "llm_int8_skip_modules",
                      has_4_bits ? weight_only(4, block_of_4_bits) : weight_only(8, 0));
}

/// The weights of one output that lie in a block of [outputs, inputs], or 0 without blocks.
int64_t block_width_in(const Keys& keys, const std::string& key) {
  const std::vector<int64_t> block = keys.counts(key);
  if (block.empty()) return 0;
  keys.require(block.size() == 2 && block[1] <= limits::kGroupSize, key, "a block's two sizes");
  return block[1];
}

Scheme fp8_scheme(const Keys& keys) {
  Scheme scheme = products_but(keys, keys.either("modules_to_not_convert", "ignored_layers"),
                               weight_only(8, block_width_in(keys, "weight_block_size")));
  if (!keys.words("modules_to_convert").empty()) refuse_scheme(keys, "modules_to_convert");
  scheme.has_fp8 = true;
  return scheme;
}

/// It covers only experts, and has an 8-bit scale for 32 weights.
Scheme mxfp4_scheme(const Keys& keys) {
  Scheme scheme{{{modules_listed(keys, "modules_to_not_convert", modules_under)},
                 {modules_of_kind(Kind::expert), {Precision::w4a16, 4, 32, 8}}}};
  scheme.has_fp4 = true;
  return scheme;
}

WeightFormat mlx_format(const Keys& keys, const WeightFormat& fallback) {
  if (keys.word("mode", "affine") != "affine") refuse_scheme(keys, "mode");
  return format_in(keys, fallback);
}

/// MLX quantizes the embeddings too. A module's own entry is a format, true or false.
Scheme mlx_scheme(const Keys& keys) {
  constexpr int64_t usual_group = 64;
  const WeightFormat usual = mlx_format(keys, weight_only(4, usual_group));
  Scheme scheme;
  scheme.keeps_ties = scheme.stacks_experts = true;
  for (const auto& [key, value] : keys.json().items()) {
    if (value.is_object())
      scheme.rules.push_back({modules_named(key), mlx_format(keys.section(key), usual)});
    if (value == false) scheme.rules.push_back({modules_named(key)});
  }
  const int64_t group = std::max<int64_t>(usual.group_size, 1);
  scheme.rules.push_back(
      {{[group](const Module& module) { return module.inputs % group == 0; }}, usual});
  return scheme;
}

bool is_fp8(const Keys& numbers) {
  if (numbers.word("type", "int") == "int") return false;
  if (numbers.word("type") != "float" || numbers.size("num_bits", 8) != 8)
    fail_at(numbers.place_of("type"),
            "{} of {} bits is not modelled; --precision times the model in another format",
            quote(numbers.word("type")), numbers.size("num_bits", 8));
  return true;
}

WeightFormat compressed_format(const Keys& group) {
  if (!group.has("weights")) return {};
  const Keys weights = group.section("weights");
  WeightFormat format =
      weight_only(bits_in(weights, "num_bits", 8),
                  group_size_in(weights, "group_size", block_width_in(weights, "block_structure")));
  const Keys inputs = group.section("input_activations");
  const int64_t input_bits = group.has("input_activations") ? inputs.size("num_bits", 8) : 16;
  if (input_bits == 16 || is_fp8(inputs)) return format;
  if (input_bits != 8) refuse_scheme(inputs, "num_bits");
  if (format.bits <= 8) format.precision = format.bits <= 4 ? Precision::w4a8 : Precision::int8;
  return format;
}

/// How a target of compressed-tensors names modules. The more exact kind wins.
enum class Target { name, expression, type };

Target kind_of_target(const std::string& target) {
  if (starts_with(target, "re:")) return Target::expression;
  return target == "Linear" || target == "Embedding" ? Target::type : Target::name;
}

ModuleSet modules_of_target(const std::string& target) {
  if (kind_of_target(target) == Target::name) return modules_named(target);
  if (kind_of_target(target) == Target::expression) return modules_matching(target.substr(3));
  const ModuleSet tables = modules_of_kind(Kind::embedding);
  return target == "Embedding" ? tables : modules_outside(tables);
}

Scheme compressed_tensors_scheme(const Keys& keys) {
  const Keys sparsity = keys.section("sparsity_config");
  if (sparsity.word("format", "dense") != "dense") refuse_scheme(sparsity, "format");
  Scheme scheme{{{modules_listed(keys, "ignore", modules_of_target)}}};
  const Keys groups = keys.section("config_groups");
  std::map<std::pair<Target, std::string>, WeightFormat> targets;
  for (const auto& entry : groups.json().items()) {
    const Keys group = groups.section(entry.key());
    scheme.has_fp8 = is_fp8(group.section("weights")) || scheme.has_fp8;
    const WeightFormat format = compressed_format(group);
    group.require(group.has("targets"), "targets", "a list of modules");
    for (const std::string& target : group.words("targets"))
      targets[{kind_of_target(target), target}] = format;
  }
  at_place(keys.place_of("config_groups"), [&] {
    for (const auto& [target, format] : targets)
      scheme.rules.push_back({modules_of_target(target.second), format});
  });
  if (keys.has("kv_cache_scheme")) {
    const Keys cache = keys.section("kv_cache_scheme");
    if (cache.size("num_bits", 8) != 8) refuse_scheme(cache, "num_bits");
    scheme.cache = DataType::i8;
  }
  keys.require(keys.has("config_groups") || scheme.cache, "config_groups", "an object");
  return scheme;
}

/// MLX names no method, and nor did transformers at first for bitsandbytes.
std::string method_of(const Keys& keys) {
  if (keys.has("quant_method")) return lower(keys.word("quant_method"));
  if (keys.has("load_in_4bit") || keys.has("load_in_8bit")) return "bitsandbytes";
  if (keys.has("bits")) return "mlx";
  fail_at(keys.place_of("quant_method"),
          "it is missing; --precision times the model in a format of your choice");
}

}  // namespace

Scheme read_scheme(const Keys& keys) {
  constexpr std::pair<std::string_view, Scheme (*)(const Keys&)> readers[] = {
      {"gptq", gptq_scheme},
      {"awq", awq_scheme},
      {"bitsandbytes", bitsandbytes_scheme},
      {"compressed-tensors", compressed_tensors_scheme},
      {"fp8", fp8_scheme},
      {"fbgemm_fp8", fp8_scheme},
      {"mxfp4", mxfp4_scheme},
      {"mlx", mlx_scheme}};
  const std::string method = method_of(keys);
  for (const auto& [name, read] : readers) {
    if (name == method) return read(keys);
  }
  refuse_scheme(keys, "quant_method");
}

}  // namespace npusim::model_config
