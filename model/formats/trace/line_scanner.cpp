#include "formats/trace/line_scanner.hpp"

#include <charconv>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "io/encoding.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

constexpr std::string_view kArrow = "->";

bool is_bare(char c) {
  switch (c) {
    case '#':
    case '=':
    case ',':
    case '@':
    case '"':
    case '\\':
    case '(':
    case ')':
    case '[':
    case ']':
    case '{':
    case '}':
      return false;
    default:
      return static_cast<unsigned char>(c) > ' ';
  }
}

}  // namespace

bool LineScanner::at_end() {
  while (!rest_.empty() && (rest_[0] == ' ' || rest_[0] == '\t')) rest_.remove_prefix(1);
  return rest_.empty() || rest_[0] == '#';
}

bool LineScanner::at(char symbol) { return !at_end() && rest_[0] == symbol; }

bool LineScanner::take(char symbol) {
  if (!at(symbol)) return false;
  rest_.remove_prefix(1);
  return true;
}

bool LineScanner::take_arrow() {
  if (at_end() || !starts_with(rest_, kArrow)) return false;
  rest_.remove_prefix(kArrow.size());
  return true;
}

void LineScanner::fail_expecting(std::string_view what) {
  fail("expected {}, but found {}", what,
       at_end() ? "the end of the line" : quote(rest_.substr(0, rest_.find(' '))));
}

void LineScanner::expect(char symbol) {
  if (!take(symbol)) fail_expecting(fmt::format("'{}'", symbol));
}

void LineScanner::expect_end() {
  if (!at_end()) fail_expecting("the end of the line");
}

std::string_view LineScanner::bare_word() {
  if (at_end()) return {};
  size_t length = 0;
  while (length < rest_.size() && is_bare(rest_[length]) &&
         !(rest_[length] == '-' && starts_with(rest_.substr(length), kArrow))) {
    ++length;
  }
  const std::string_view word = rest_.substr(0, length);
  rest_.remove_prefix(length);
  return word;
}

std::string LineScanner::quoted_word() {
  std::string word;
  for (; !rest_.empty() && rest_[0] != '"'; rest_.remove_prefix(1)) {
    unsigned code = 0;
    if (starts_with(rest_, "\\x") && rest_.size() > 3 &&
        std::from_chars(&rest_[2], &rest_[2] + 2, code, 16).ptr == &rest_[2] + 2) {
      word += static_cast<char>(code);
      rest_.remove_prefix(3);
      continue;
    }
    if (rest_[0] == '\\' && rest_.size() > 1) rest_.remove_prefix(1);
    word += rest_[0];
  }
  if (rest_.empty()) fail("a quote is never closed");
  if (word.empty()) fail("a name cannot be empty");
  rest_.remove_prefix(1);
  return word;
}

std::string LineScanner::word(std::string_view what) {
  if (take('"')) return quoted_word();
  const std::string_view word = bare_word();
  if (word.empty()) fail_expecting(what);
  return std::string(word);
}

double LineScanner::number() {
  const std::string_view text = bare_word();
  if (text.empty()) fail_expecting("a number");
  const auto value = parse_any_real(text);
  if (!value) fail("{} is not a number", quote(text));
  return *value;
}

int64_t LineScanner::integer() {
  const std::string_view text = bare_word();
  if (text.empty()) fail_expecting("a whole number");
  const auto value = parse_integer(text);
  if (!value && all_of(text, is_digit)) fail("{} overflows 64 bits", quote(text));
  if (!value) fail("{} is not a whole number", quote(text));
  return *value;
}

template <typename Read>
auto LineScanner::list(char open, char close, Read read) {
  std::vector<decltype(read())> values;
  expect(open);
  while (!take(close)) {
    values.push_back(read());
    if (!take(',') && !at(close)) fail_expecting(fmt::format("',' or '{}'", close));
  }
  return values;
}

std::vector<double> LineScanner::numbers(char open, char close) {
  return list(open, close, [this] { return number(); });
}

std::vector<int64_t> LineScanner::integers() {
  return list('[', ']', [this] { return integer(); });
}

std::string trace_word(std::string_view name) {
  const auto is_plain = [](char c) { return c > ' ' && c <= '~' && is_bare(c); };
  if (all_of(name, is_plain) && !has_part(name, kArrow)) return std::string(name);
  // Reading a file would change a no-break space, and editors would change invalid UTF-8, so such a
  // name is spelled in bytes.
  const bool fragile = printable(with_plain_spacing(name)) != name;
  if (!fragile && all_of(name, is_bare) && !has_part(name, kArrow)) return std::string(name);
  std::string escaped;
  for (const char c : name) {
    const auto code = static_cast<unsigned char>(c);
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += fragile && code >= 0x80 ? fmt::format("\\x{:02x}", code) : std::string(1, c);
  }
  return '"' + printable(escaped) + '"';
}

}  // namespace npusim
