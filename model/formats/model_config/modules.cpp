#include "formats/model_config/modules.hpp"

#include <regex>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/text.hpp"

namespace npusim::model_config {
namespace {

template <typename Test>
ModuleSet modules_with_a_name(Test test, int64_t cost = 1) {
  return {[test = std::move(test)](const Module& module) { return any_of(module.names, test); },
          cost};
}

/// Each level multiplies the time of a match by the length of the name.
bool nests_lookaheads(std::string_view expression) {
  std::vector<bool> looks_ahead;  // For each open group.
  for (size_t at = 0; at < expression.size(); at += expression[at] == '\\' ? 2 : 1) {
    const std::string_view rest = expression.substr(at);
    if (rest[0] == ')' && !looks_ahead.empty()) looks_ahead.pop_back();
    if (rest[0] != '(') continue;
    const bool is_one = starts_with(rest, "(?=") || starts_with(rest, "(?!");
    if (is_one && contains(looks_ahead, true)) return true;
    looks_ahead.push_back(is_one);
  }
  return false;
}

std::regex compiled_expression(const std::string& expression) {
  constexpr size_t longest = 4096;
  if (expression.size() > longest)
    fail("{} is longer than the limit of {} characters", quote(expression), with_commas(longest));
  if (nests_lookaheads(expression))
    fail("{} has a lookahead within a lookahead, which is not read", quote(expression));
  auto options = std::regex::ECMAScript | std::regex::nosubs;
#ifdef __GLIBCXX__
  // Without backtracking, which can take exponential time.
  options |= std::regex_constants::__polynomial;
#endif
  try {
    return std::regex(expression, options);
  } catch (const std::regex_error&) {
    fail("{} cannot be read as a regular expression", quote(expression));
  }
}

}  // namespace

ModuleSet all_modules() {
  return {[](const Module&) { return true; }};
}

ModuleSet modules_of_kind(Module::Kind kind) {
  return {[kind](const Module& module) { return module.kind == kind; }};
}

ModuleSet modules_outside(ModuleSet set) {
  return {[has = std::move(set.has)](const Module& module) { return !has(module); }, set.cost};
}

ModuleSet modules_in_any(std::vector<ModuleSet> sets) {
  int64_t cost = 1;
  for (const ModuleSet& set : sets) cost += set.cost;
  return {[sets = std::move(sets)](const Module& module) {
            return any_of(sets, [&](const ModuleSet& set) { return set.has(module); });
          },
          cost};
}

ModuleSet modules_named(std::string name) {
  return modules_with_a_name([name = std::move(name)](const auto& own) { return own == name; });
}

ModuleSet modules_ending_in(std::string suffix) {
  return modules_with_a_name(
      [suffix = std::move(suffix)](const auto& name) { return ends_with(name, suffix); });
}

ModuleSet modules_containing(std::string part) {
  return modules_with_a_name(
      [part = std::move(part)](const auto& name) { return has_part(name, part); });
}

ModuleSet modules_matching(const std::string& expression) {
  constexpr int64_t cost_of_a_character = 20;
  return modules_with_a_name(
      [compiled = compiled_expression(expression)](const std::string& name) {
        return std::regex_search(name, compiled, std::regex_constants::match_continuous);
      },
      cost_of_a_character * count_of(expression));
}

ModuleSet modules_under(const std::string& entry) {
  // A leading star is a glob's, as no regular expression can begin with one.
  if (entry.find_first_of("*+?|[(\\^$") != std::string::npos)
    return modules_matching(starts_with(entry, "*") ? "." + entry : entry);
  const std::string parent = ends_with(entry, ".") ? entry : entry + ".";
  return modules_with_a_name([entry, parent, inner = "." + parent](const std::string& name) {
    return ends_with(name, entry) || starts_with(name, parent) || has_part(name, inner);
  });
}

}  // namespace npusim::model_config
