#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/arithmetic.hpp"

namespace npusim {

/// Reads the words, numbers and punctuation of one trace line, up to its comment.
class LineScanner {
 public:
  explicit LineScanner(std::string_view line) : rest_(line) {}

  bool at_end();
  bool at(char symbol);
  bool take(char symbol);
  bool take_arrow();
  void expect(char symbol);
  void expect_end();

  /// A bare word or a quoted string. `what` says in a message what was expected.
  std::string word(std::string_view what);
  double number();
  int64_t integer();
  /// Numbers between `open` and `close`, separated by commas.
  std::vector<double> numbers(char open, char close);
  std::vector<int64_t> integers();
  /// All that is left, its comment included.
  std::string_view take_rest() { return std::exchange(rest_, {}); }

 private:
  [[noreturn]] void fail_expecting(std::string_view what);
  std::string_view bare_word();
  std::string quoted_word();
  template <typename Read>
  auto list(char open, char close, Read read);

  std::string_view rest_;
};

/// `name` as LineScanner::word reads it back: bare where possible, else quoted.
std::string trace_word(std::string_view name);

}  // namespace npusim
