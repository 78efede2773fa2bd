#include "io/csv.hpp"

#include <algorithm>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/limits.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

/// The most frequent separator. A tab after a separator or a space is padding, and does not count.
char find_separator(std::string_view text) {
  char best = '\t';
  double best_count = 0;
  for (const char candidate : {',', ';', '|', '\t'}) {
    double count = 0;
    bool quoted = false;
    char previous = '\n';
    for (const char c : text.substr(0, kMiB)) {
      if (c == '"' || c == '\n') quoted = c == '"' && !quoted;
      if (c == candidate && !quoted && !(c == '\t' && has_part(",;|\t ", {&previous, 1}))) ++count;
      previous = c;
    }
    if (count > best_count) {
      best = candidate;
      best_count = count;
    }
  }
  return best;
}

class CsvParser {
 public:
  CsvParser(std::string_view text, std::string_view file, char separator)
      : rest_(text), file_(file), separator_(separator) {}

  void read(const std::function<void(const CsvRow&)>& visit) {
    for (int64_t rows = 0; !rest_.empty(); ++line_) {
      if (take('\n')) continue;
      const CsvRow row = next_row();
      if (row.cells.empty()) continue;
      at_place(line_of(file_, row.line), [&] {
        if (++rows > limits::kRows)
          fail("more rows than the limit of {}", with_commas(limits::kRows));
        visit(row);
      });
    }
  }

 private:
  CsvRow next_row() {
    CsvRow row{line_, {}, separator_, rest_[0] == '#'};
    int64_t column = 0;
    do {
      if (++column > limits::kCells)
        fail_at(line_of(file_, line_), "more cells than the limit of {}",
                with_commas(limits::kCells));
      if (++cells_ > limits::kAllCells)
        fail_at(line_of(file_, line_), "more cells in all than the limit of {}",
                with_commas(limits::kAllCells));
      std::string text = cell(!row.is_comment);
      if (text.empty()) continue;
      row.cells.resize(column - 1);
      row.cells.push_back(std::move(text));
    } while (take(separator_));
    take('\n');
    return row;
  }

  bool take(char c) {
    if (rest_.empty() || rest_[0] != c) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string cell(bool may_be_quoted) {
    while (take(' ')) continue;
    std::string text = may_be_quoted && take('"') ? quoted_part() : "";
    const char ends[] = {separator_, '\n', '\0'};
    const size_t end = std::min(rest_.find_first_of(ends), rest_.size());
    text += rest_.substr(0, end);
    rest_.remove_prefix(end);
    return std::string(trim(text));
  }

  std::string quoted_part() {
    std::string text;
    for (;;) {
      const size_t end = rest_.find('"');
      if (end == std::string_view::npos) fail_at(line_of(file_, line_), "a quote is never closed");
      text += rest_.substr(0, end);
      rest_.remove_prefix(end + 1);
      if (!take('"')) break;
      text += '"';
    }
    // A stray quote would swallow the rows up to the next one.
    const std::vector<std::string_view> lines =
        split(std::string_view(text).substr(0, limits::kLineBytes), '\n');
    const auto is_a_row = [&](const std::string_view& line) {
      const std::vector<std::string_view> parts = split(line, separator_);
      return parts.size() > (&line == lines.data() ? 3 : 1) &&
             any_of(parts, [](std::string_view part) { return parse_real(trim(part)); });
    };
    if (lines.size() > 1 && any_of(lines, is_a_row))
      fail_at(line_of(file_, line_),
              "a quote opens here and takes in what looks like a row; is it a stray one?");
    line_ += std::count(text.begin(), text.end(), '\n');
    return text;
  }

  std::string_view rest_;
  std::string_view file_;
  char separator_;
  int64_t line_ = 1;
  int64_t cells_ = 0;
};

}  // namespace

std::optional<double> CsvRow::number(size_t column) const {
  std::string text(cell(column));
  if (separator == ';' && !has_part(text, ".") && std::count(text.begin(), text.end(), ',') == 1)
    text[text.find(',')] = '.';
  return parse_grouped_real(text);
}

bool CsvRow::holds_a_number() const {
  return cells.size() > 1 && any_of(cells, [&](const std::string& cell) {
           const size_t first = cell.find_first_not_of("# ");
           return first != std::string::npos &&
                  CsvRow{line, {cell.substr(first, cell.find('%') - first)}, separator}.number(0);
         });
}

bool CsvRow::may_end_a_number(size_t column) const {
  const auto has_digits = [&](size_t place, size_t least) {
    const std::string_view digits =
        cell(place).substr(0, place == column ? cell(place).find('.') : 4);
    return digits.size() >= least && digits.size() <= 3 && all_of(digits, is_digit);
  };
  return separator == ',' && column > 0 && has_digits(column, 3) && has_digits(column - 1, 1) &&
         cell(column - 1)[0] != '0';
}

void for_each_csv_row(std::string_view text, std::string_view file,
                      const std::function<void(const CsvRow&)>& visit, char separator) {
  CsvParser(text, file, separator == 0 ? find_separator(text) : separator).read(visit);
}

std::vector<CsvRow> parse_csv(std::string_view text, std::string_view file, char separator) {
  std::vector<CsvRow> rows;
  for_each_csv_row(
      text, file,
      [&](const CsvRow& row) {
        if (!row.is_comment) rows.push_back(row);
      },
      separator);
  return rows;
}

bool names_a_total(std::string_view name) {
  constexpr std::string_view totals[] = {"total",      "totals",   "sum",
                                         "grandtotal", "subtotal", "sumtotal"};
  return contains(totals, letters_and_digits(name)) || starts_with(lower(name), "total ") ||
         starts_with(lower(name), "grand total ");
}

std::string csv_text(std::string_view text) {
  std::string cell = printable(text);
  if (cell.find_first_of("=+-@") == 0) cell.insert(0, "'");
  // A reader would take a row that opens with # for a comment.
  if (cell.find_first_of(",\"") == std::string::npos && !starts_with(cell, "#")) return cell;
  std::string quoted = "\"";
  for (const char c : cell) quoted += c == '"' ? "\"\"" : std::string(1, c);
  return quoted + '"';
}

}  // namespace npusim
