#include "workloads/options.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/limits.hpp"
#include "io/text.hpp"

namespace npusim {

const std::vector<WorkloadOption>& workload_options() {
  using Kind = WorkloadOption::Kind;
  using Scope = WorkloadOption::Scope;
  using Sweep = WorkloadOption::Sweep;
  const auto among = [](std::vector<std::string> choices, WorkloadOption option) {
    option.choices = std::move(choices);
    return option;
  };
  static const std::vector<WorkloadOption> all{
      {"batch", Kind::count, "N", "Frames, or sequences of a language model, in one invocation",
       Scope::all, Sweep::varies, 1, limits::kBatch},
      {"input", Kind::words, "NAME=1x3x320x320", "Change an input's shape", Scope::graphs,
       Sweep::varies},
      {"dim", Kind::words, "NAME=N", "Bind a symbolic dimension", Scope::graphs, Sweep::varies},
      {"value", Kind::words, "INPUT=V",
       "Give an input's value, where a branch or a length depends on it", Scope::graphs},
      {"weights", Kind::words, "GLOB",
       "These inputs are weights, which do not arrive with each frame", Scope::graphs},
      {"frames", Kind::count, "N",
       "The inputs, as they stand, are N frames; 1 where the first axis is no batch", Scope::graphs,
       Sweep::fixed, 1, limits::kBatch},
      {"start_nodes", Kind::operators, "A,B", "Leave out what comes before these operators",
       Scope::graphs},
      {"end_nodes", Kind::operators, "A,B",
       "Keep only what these operators need; auto cuts a detector at its heads", Scope::graphs},
      {"precision", Kind::words, "[GLOB=]P",
       "int8, int16, fp16, w4a8, w4a16 or w8a16, for all operators or those that match", Scope::all,
       Sweep::varies},
      {"kernels", Kind::kernel_files, "FILE",
       "Describe operators that are unknown, or replace their cost", Scope::graphs},
      {"max_selected", Kind::count, "N",
       "Bound the boxes that an NMS keeps, and the elements that a NonZero finds", Scope::graphs,
       Sweep::fixed, 1},
      {"group_size", Kind::size, "N", "Integer weights that share a scale; 0 for a whole channel's",
       Scope::all, Sweep::varies, 0, limits::kGroupSize},
      {"sparsity", Kind::words, "[GLOB=]N:M",
       "At most N of every M weights are not zero, in all operators or those that match",
       Scope::all, Sweep::varies},
      {"compression", Kind::words, "[GLOB=]R",
       "The share of the weights' bytes that a lossless coder leaves", Scope::all,
       Sweep::varies_as_a_share},
      among({"int8", "fp16"},
            {"cache_precision", Kind::word, "P", "int8 or fp16, for a cache of keys and values",
             Scope::caches, Sweep::varies}),
      {"prompt", Kind::size, "N", "Tokens that a language model reads first, 512 by default",
       Scope::language_models, Sweep::varies, 1, limits::kTokens},
      {"generate", Kind::size, "N", "Its decoding steps, 128 by default", Scope::language_models,
       Sweep::varies, 0, limits::kTokens},
      {"prefill_chunk", Kind::size, "N",
       "Tokens of the prompt in one step, in place of the compiler's choice",
       Scope::language_models, Sweep::varies, 1, limits::kTokens},
      {"family", Kind::word, "NAME", "The model_type that an unknown one follows",
       Scope::language_models},
      {"image", Kind::word, "WxH", "An image of this many pixels stands before the prompt",
       Scope::language_models, Sweep::varies},
      {"images", Kind::count, "N", "How many images, or a policy's cameras; 1 with --image",
       Scope::language_models, Sweep::varies, 0, limits::kImages}};
  return all;
}

const WorkloadOption* find_workload_option(std::string_view key) {
  for (const WorkloadOption& option : workload_options()) {
    if (option.key == key) return &option;
  }
  return nullptr;
}

const WorkloadOption& workload_option(std::string_view key) {
  if (const WorkloadOption* option = find_workload_option(key)) return *option;
  const auto key_of = [](const WorkloadOption& option) { return option.key; };
  fail("unknown option {}{}", quote(key), did_you_mean(key, mapped(workload_options(), key_of)));
}

std::string WorkloadOption::flag() const {
  std::string name = "--" + key;
  std::replace(name.begin(), name.end(), '_', '-');
  return name;
}

int64_t WorkloadOption::number_in(std::string_view text) const {
  std::optional<int64_t> number = parse_integer(trim(text));
  if (const auto grouped = parse_grouped_real(trim(text));
      kind == Kind::size && grouped && *grouped == std::floor(*grouped))
    number = saturate(*grouped);
  if (!number || *number < least || *number > most)
    fail("expected a whole number from {} {}, not {}", least,
         most == kUnbounded ? "on" : "to " + with_commas(most), quote(text));
  return *number;
}

std::string WorkloadOption::word_in(std::string_view text) const {
  if (choices.empty()) return std::string(text);
  std::string word = lower(trim(text));
  if (!contains(choices, word)) fail("expected {}, not {}", join(choices, " or "), quote(text));
  return word;
}

void TypedOptions::set(std::string_view key, std::string value) {
  const WorkloadOption& option = workload_option(key);
  std::vector<std::string>& given = by_key_[option.key];
  if (!option.repeats()) given.clear();
  given.push_back(std::move(value));
}

void TypedOptions::add(const TypedOptions& later) {
  for (const auto& [key, given] : later.by_key_) {
    for (const std::string& one : given) set(key, one);
  }
}

void TypedOptions::erase(std::string_view key) { by_key_.erase(workload_option(key).key); }

std::vector<std::string> TypedOptions::values(std::string_view key) const {
  const auto found = by_key_.find(workload_option(key).key);
  return found == by_key_.end() ? std::vector<std::string>{} : found->second;
}

std::optional<std::string> TypedOptions::value(std::string_view key) const {
  const std::vector<std::string> given = values(key);
  return given.empty() ? std::nullopt : std::optional(given.back());
}

std::string TypedOptions::to_text() const {
  std::string text;
  for (const WorkloadOption& option : workload_options()) {
    for (const std::string& one : values(option.key))
      text += fmt::format(" {} {}", option.flag(), shell_word(one));
  }
  return text;
}

}  // namespace npusim
