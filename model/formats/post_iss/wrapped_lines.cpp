#include "formats/post_iss/wrapped_lines.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/limits.hpp"
#include "io/encoding.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

/// Nothing but bars and the rest of a number, such as "475K".
bool is_fragment(std::string_view line) {
  line = trim(line);
  return !has_part(line, kTableRule) && !has_part(line, "\u2500") && !has_part(line, "\u2550") &&
         all_of(line, [](char c) {
           return is_digit(c) || static_cast<unsigned char>(c) >= 0x80 ||
                  has_part(" .,%kKMGBps", {&c, 1});
         });
}

bool is_whole_row(std::string_view line) {
  const size_t second = line.find(kTableRule, line.find(kTableRule) + 1);
  return starts_with(trim(line), kTableRule) && second != std::string_view::npos &&
         !letters_and_digits(line.substr(second)).empty();
}

/// Whether `next` continues a wrapped `line`. `is_full` says that the last physical line of `line`
/// is as long as any in the text, and so may have been cut.
bool goes_on(std::string_view line, bool is_full, std::string_view next) {
  line = trim(line);
  // A row of a table ends with a rule, and the next begins with one.
  if (has_part(line, kTableRule))
    return has_part(next, kTableRule) &&
           ((!ends_with(line, kTableRule) && !is_whole_row(next)) ||
            (is_full && next.find(kTableRule) == next.rfind(kTableRule)));
  const bool lacks_its_value = ends_with(line, kBar) || ends_with(line, ":");
  return (is_full || lacks_its_value) && is_fragment(next);
}

}  // namespace

std::vector<NumberedLine> unwrapped_lines(std::string_view text, const std::string& file) {
  // Some programs wrap at a number of characters, and some at a number of bytes.
  size_t most_bytes = 0;
  size_t most_characters = 0;
  int64_t count = 0;
  for_each_line(text, [&](std::string_view line, int64_t number) {
    if (++count > limits::kRows)
      fail_at(line_of(file, number), "more lines than the limit of {}", with_commas(limits::kRows));
    if (count_of(line) > limits::kLineBytes)
      fail_at(line_of(file, number), "the line is longer than the limit of {}",
              to_text(Bytes(limits::kLineBytes)));
    most_bytes = std::max(most_bytes, line.size());
    most_characters = std::max(most_characters, display_width(line));
  });
  std::vector<NumberedLine> lines;
  bool is_full = false;
  for_each_line(text, [&](std::string_view line, int64_t number) {
    const bool may_grow = !lines.empty() && count_of(lines.back().text) < limits::kLineBytes;
    const bool is_inside_a_row = may_grow && is_full && has_part(lines.back().text, kTableRule) &&
                                 !ends_with(trim(lines.back().text), kTableRule);
    if (is_inside_a_row || (may_grow && goes_on(lines.back().text, is_full, line))) {
      lines.back().text += line;
    } else {
      lines.push_back({number, std::string(line)});
    }
    is_full = line.size() == most_bytes || display_width(line) == most_characters;
  });
  return lines;
}

}  // namespace npusim
