#include "io/text.hpp"

#include <fmt/format.h>

#include <charconv>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/quantities.hpp"

namespace npusim {
namespace {

char lower_letter(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

bool is_alphanumeric(char c) {
  return is_digit(c) || (lower_letter(c) >= 'a' && lower_letter(c) <= 'z');
}

template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);
  Number value{};
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, value);
  if (error != std::errc() || end != last) return std::nullopt;
  return value;
}

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row = sequence<size_t>(0, to.size() + 1);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (lower_letter(letter) == lower_letter(to[i - 1]) ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string_view trim(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t\r\n") - first + 1);
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = lower_letter(c);
  return result;
}

bool equal_ignoring_case(std::string_view left, std::string_view right) {
  return std::equal(left.begin(), left.end(), right.begin(), right.end(),
                    [](char a, char b) { return lower_letter(a) == lower_letter(b); });
}

bool starts_with(std::string_view text, std::string_view prefix) {
  return text.substr(0, prefix.size()) == prefix;
}

bool ends_with(std::string_view text, std::string_view suffix) {
  return text.size() >= suffix.size() && text.substr(text.size() - suffix.size()) == suffix;
}

bool has_part(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool is_digit(char character) { return character >= '0' && character <= '9'; }

std::string letters_and_digits(std::string_view text) {
  std::string result;
  for (const char c : text) {
    if (is_alphanumeric(c)) result += lower_letter(c);
  }
  return result;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (;;) {
    const size_t end = text.find(separator);
    parts.push_back(text.substr(0, end));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
}

void for_each_line(std::string_view text,
                   const std::function<void(std::string_view, int64_t)>& visit) {
  for (int64_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (!trim(line).empty()) visit(line, number);
  }
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return fmt::format("{}", fmt::join(parts, separator));
}

std::optional<int64_t> parse_integer(std::string_view text) { return parse_number<int64_t>(text); }

std::optional<double> parse_any_real(std::string_view text) { return parse_number<double>(text); }

std::optional<double> parse_real(std::string_view text) {
  const std::optional<double> value = parse_any_real(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::optional<double> parse_grouped_real(std::string_view text) {
  const size_t point = std::min(text.find('.'), text.size());
  const auto groups = split(text.substr(0, point), ',');
  std::string plain(groups[0]);
  if (groups.size() > 1 && (plain.empty() || plain.size() > 3 || plain[0] == '0')) {
    return std::nullopt;
  }
  for (size_t i = 1; i < groups.size(); ++i) {
    if (groups[i].size() != 3) return std::nullopt;
    plain += groups[i];
  }
  plain += text.substr(point);
  return parse_real(plain);
}

int64_t positive_integer(std::string_view text) {
  const auto value = parse_integer(text);
  if (!value || *value < 1) fail("expected a positive whole number, not {}", quote(text));
  return *value;
}

std::string fingerprint(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return fmt::format("{:016x}", hash);
}

bool matches_glob(std::string_view pattern, std::string_view text) {
  size_t in_pattern = 0;
  size_t in_text = 0;
  std::optional<size_t> star;
  size_t star_covers_to = 0;
  while (in_text < text.size()) {
    const char wanted = in_pattern < pattern.size() ? pattern[in_pattern] : '\0';
    if (wanted == '*') {
      star = in_pattern++;
      star_covers_to = in_text;
    } else if (wanted != '\0' && (wanted == '?' || wanted == text[in_text])) {
      ++in_pattern;
      ++in_text;
    } else if (star) {
      in_pattern = *star + 1;
      in_text = ++star_covers_to;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', in_pattern) == std::string_view::npos;
}

std::string did_you_mean(std::string_view word, const std::vector<std::string>& candidates) {
  constexpr size_t longest_word = 200;
  if (word.size() > longest_word) return "";
  size_t best_distance = std::min<size_t>(word.size() / 3 + 1, 4) + 1;
  const std::string* best = nullptr;
  for (const std::string& candidate : candidates) {
    if (candidate.size() > word.size() + best_distance) continue;
    const size_t distance = edit_distance(word, candidate);
    if (distance < best_distance && distance < word.size()) {
      best_distance = distance;
      best = &candidate;
    }
  }
  return best == nullptr ? "" : fmt::format("; did you mean {}?", quote(*best));
}

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
}

std::string quote(std::string_view text) {
  constexpr size_t longest = 120;
  return fmt::format("'{}{}'", printable(text.substr(0, longest)),
                     text.size() > longest ? "..." : "");
}

std::string shell_word(std::string_view text) {
  const auto plain = [](char c) { return is_alphanumeric(c) || has_part("_-./,:=+@", {&c, 1}); };
  if (!text.empty() && all_of(text, plain)) return std::string(text);
  std::string result = "'";
  for (const char c : printable(text)) result += c == '\'' ? "'\\''" : std::string(1, c);
  return result + "'";
}

}  // namespace npusim
