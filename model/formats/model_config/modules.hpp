// A checkpoint's modules, and the ways in which quantizers name a set of them.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace npusim::model_config {

/// One matrix of weights.
struct Module {
  enum class Kind { projection, expert, router, embedding, head };

  Kind kind = Kind::projection;
  /// Its path, as in "model.layers.0.mlp.up_proj". Versions of transformers may differ in it.
  std::vector<std::string> names;
  int64_t inputs = 0;  ///< The weights of one output.
};

struct ModuleSet {
  std::function<bool(const Module&)> has;
  int64_t cost = 1;  ///< Of one `has`, in comparisons of names.
};

ModuleSet all_modules();
ModuleSet modules_of_kind(Module::Kind kind);
ModuleSet modules_outside(ModuleSet set);
ModuleSet modules_in_any(std::vector<ModuleSet> sets);

ModuleSet modules_named(std::string name);
ModuleSet modules_ending_in(std::string suffix);
ModuleSet modules_containing(std::string part);
/// Those whose name begins with a match of a regular expression, as with Python's `re.match`.
ModuleSet modules_matching(const std::string& expression);
/// An entry of a list of modules to skip: a name's end, any parent, or a regular expression.
ModuleSet modules_under(const std::string& entry);

}  // namespace npusim::model_config
