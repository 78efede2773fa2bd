#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/arithmetic.hpp"
#include "core/printable.hpp"

namespace npusim {

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
bool equal_ignoring_case(std::string_view left, std::string_view right);
bool starts_with(std::string_view text, std::string_view prefix);
bool ends_with(std::string_view text, std::string_view suffix);
bool has_part(std::string_view text, std::string_view part);
bool is_digit(char character);
/// The letters and digits of `text` in lower case, to compare headings however they were typed.
std::string letters_and_digits(std::string_view text);

/// Keeps empty parts. The views point into `text`.
std::vector<std::string_view> split(std::string_view text, char separator);
/// Visits each non-blank line, with its number from 1. Unlike `split`, it does not allocate.
void for_each_line(std::string_view text,
                   const std::function<void(std::string_view, int64_t)>& visit);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// The whole of `text` as a number, or nothing.
std::optional<int64_t> parse_integer(std::string_view text);
/// Gives nothing for "inf" and "nan", which only `parse_any_real` accepts.
std::optional<double> parse_real(std::string_view text);
std::optional<double> parse_any_real(std::string_view text);
/// As parse_real, and also reads "2,064,775". Commas must separate groups of three digits.
std::optional<double> parse_grouped_real(std::string_view text);
/// Refuses text that is not a whole number of at least 1.
int64_t positive_integer(std::string_view text);

/// `*` matches any run of characters and `?` any one.
bool matches_glob(std::string_view pattern, std::string_view text);

/// "; did you mean 'x'?" for the nearest candidate, or "" when none is near.
std::string did_you_mean(std::string_view word, const std::vector<std::string>& candidates);

/// "1 row", "2 rows".
std::string counted(int64_t count, std::string_view noun);

/// A user's text in single quotes for a message, shortened and without control characters.
std::string quote(std::string_view text);
/// Sixteen hexadecimal digits of FNV-1a, to tell inputs apart.
std::string fingerprint(std::string_view text);
/// As one word of a POSIX shell command.
std::string shell_word(std::string_view text);

}  // namespace npusim
