#include "io/csv.hpp"

#include <algorithm>

#include "core/errors.hpp"
#include "io/encoding.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

/// Tabs often pad cells that another character separates, so they win only by a wide margin.
char find_separator(std::string_view text) {
  char best = '\t';
  double best_count = 0;
  for (const char candidate : {',', ';', '|', '\t'}) {
    double count = 0;
    bool quoted = false;
    char previous = '\n';
    for (const char c : text) {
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

  std::vector<CsvRow> rows() {
    std::vector<CsvRow> rows;
    while (!rest_.empty()) {
      CsvRow row{line_, {}, separator_};
      if (rest_[0] == '#') rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
      do {
        row.cells.push_back(cell());
      } while (take(separator_));
      take('\n');
      ++line_;
      while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
      if (!row.cells.empty()) rows.push_back(std::move(row));
    }
    return rows;
  }

 private:
  bool take(char c) {
    if (rest_.empty() || rest_[0] != c) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string cell() {
    while (take(' ')) continue;
    std::string text = take('"') ? quoted_part() : "";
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
    line_ += std::count(text.begin(), text.end(), '\n');
    return text;
  }

  std::string_view rest_;
  std::string_view file_;
  char separator_;
  int64_t line_ = 1;
};

}  // namespace

std::optional<double> CsvRow::number(size_t column) const {
  std::string text(cell(column));
  if (separator == ';' && !has_part(text, ".") && std::count(text.begin(), text.end(), ',') == 1)
    text[text.find(',')] = '.';
  return parse_grouped_real(text);
}

std::vector<CsvRow> parse_csv(std::string_view text, std::string_view file, char separator) {
  return CsvParser(text, file, separator == 0 ? find_separator(text) : separator).rows();
}

std::string csv_text(std::string_view text) {
  std::string cell = as_utf8(text);
  if (cell.find_first_of("=+-@\t\r") == 0) cell.insert(0, "'");
  // A reader would take a row that opens with # for a comment.
  if (cell.find_first_of(",\"\n\r") == std::string::npos && !starts_with(cell, "#")) return cell;
  std::string quoted = "\"";
  for (const char c : cell) quoted += c == '"' ? "\"\"" : std::string(1, c);
  return quoted + '"';
}

}  // namespace npusim
