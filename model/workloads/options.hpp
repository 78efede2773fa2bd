// The one table of the options that shape a workload. The command line, scenarios, sweep files,
// measurement tables, Python and the library all walk it.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace npusim {

struct WorkloadOption {
  enum class Kind {
    count,  ///< A whole number.
    size,   ///< A whole number that may be written as 2,048.
    word,
    // The rest may be given several times.
    words,
    operators,  ///< Each value is a list of operators' names, which may hold spaces.
    kernel_files,
  };
  enum class Scope {
    all,
    graphs,
    language_models,
    caches,  ///< Language models, and the graphs that have a cache of keys and values.
  };
  enum class Sweep {
    fixed,
    varies,
    varies_as_a_share,  ///< A word that may be a number from 0 to 1, and so takes ranges.
  };
  static constexpr int64_t kUnbounded = std::numeric_limits<int64_t>::max();

  std::string key;  ///< As files and Python spell it.
  Kind kind;
  std::string form;  ///< What stands for the value in the help.
  std::string help;
  Scope scope;
  Sweep sweep = Sweep::fixed;
  int64_t least = 0;  ///< The range of a number.
  int64_t most = kUnbounded;
  /// What a `word` may be, if not anything.
  std::vector<std::string> choices = {};

  bool is_a_number() const { return kind == Kind::count || kind == Kind::size; }
  bool repeats() const { return !is_a_number() && kind != Kind::word; }
  bool is_for_models() const { return scope == Scope::language_models || scope == Scope::caches; }
  /// As the command line spells it: "--end-nodes".
  std::string flag() const;
  /// Each refuses a value that is outside the range or the choices. The caller adds the place.
  int64_t number_in(std::string_view text) const;
  std::string word_in(std::string_view text) const;
};

/// In the order of the help.
const std::vector<WorkloadOption>& workload_options();
/// Null for a key that is no option.
const WorkloadOption* find_workload_option(std::string_view key);
/// Refuses a key that is no option.
const WorkloadOption& workload_option(std::string_view key);

/// The values of options before parsing, as a user types them. Each call refuses an unknown key.
class TypedOptions {
 public:
  /// Adds to an option that repeats, and replaces the value of any other.
  void set(std::string_view key, std::string value);
  /// Calls `set` with each value of `later`.
  void add(const TypedOptions& later);
  void erase(std::string_view key);

  std::vector<std::string> values(std::string_view key) const;
  /// Of an option that does not repeat.
  std::optional<std::string> value(std::string_view key) const;
  /// As options of a command, each after a space.
  std::string to_text() const;

 private:
  std::map<std::string, std::vector<std::string>> by_key_;
};

}  // namespace npusim
