#include "formats/post_iss/post_iss_report.hpp"

#include <optional>
#include <vector>

#include "config/units.hpp"
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/quantities.hpp"
#include "formats/post_iss/wrapped_lines.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

enum class Form { plain, percent, capacity, rate };

struct Entry {
  std::string_view label;  ///< As letters_and_digits leaves it.
  std::string_view key;
  bool hardware;
  Form form;
  double scale;
};

// Measured MB and GBps are binary in these reports; the configured GBps are decimal.
constexpr Entry kEntries[] = {
    {"totalcycles", "cycles", false, Form::plain, 1},
    {"latencyms", "latency_ms", false, Form::plain, 1},
    {"fps", "fps", false, Form::plain, 1},
    {"executionssecond", "fps", false, Form::plain, 1},
    {"macutilization", "mac_utilization", false, Form::percent, 0.01},
    {"networkgmacs", "workload.macs", false, Form::plain, 1e9},
    {"compute", "breakdown.compute", false, Form::plain, 1},
    {"dataarray", "breakdown.data_array", false, Form::plain, 1},
    {"mac", "breakdown.mac", false, Form::plain, 1},
    {"dataexternal", "breakdown.data_external", false, Form::plain, 1},
    {"dataocm", "breakdown.data_ocm", false, Form::plain, 1},
    {"extrdbytesmb", "traffic.ext_read_bytes", false, Form::plain, kMiB},
    {"extwrbytesmb", "traffic.ext_write_bytes", false, Form::plain, kMiB},
    {"avgextrdbwgbps", "traffic.ext_read_bytes_per_second", false, Form::plain, kGiB},
    {"avgextwrbwgbps", "traffic.ext_write_bytes_per_second", false, Form::plain, kGiB},
    {"maxl2m", "memory.ocm_peak_bytes", false, Form::capacity, 1},
    {"maxocm", "memory.ocm_peak_bytes", false, Form::capacity, 1},
    {"maxlrm", "memory.lrm_peak_bytes", false, Form::capacity, 1},
    {"maxtempextbytes", "memory.spill_bytes", false, Form::capacity, 1},
    {"averagepower", "power.average_mw", false, Form::plain, 1},
    {"numberofcores", "cores", true, Form::plain, 1},
    {"issclockfrequency", "clock", true, Form::plain, 1e9},
    {"l2msize", "ocm.size", true, Form::capacity, 1},
    {"ocmsize", "ocm.size", true, Form::capacity, 1},
    {"lrmsize", "array.lrm", true, Form::capacity, 1},
    {"externalreadbw", "ddr.read_bandwidth", true, Form::rate, 1},
    {"externalwritebw", "ddr.write_bandwidth", true, Form::rate, 1},
    {"macsperpe", "array.macs_per_pe", true, Form::plain, 1},
};

/// The side of the array, by the product's name.
std::optional<double> array_side(std::string_view product) {
  constexpr std::pair<std::string_view, double> sides[] = {{"qcn", 8}, {"qcp", 16}, {"qcu", 32},
                                                           {"qb1", 8}, {"qb4", 16}, {"qb16", 32}};
  for (const auto& [name, side] : sides) {
    if (letters_and_digits(product) == name) return side;
  }
  return std::nullopt;
}

/// The texts between box lines, colons, bars, tabs and wide gaps, without colour codes.
std::vector<std::string> cells_of(std::string_view line) {
  std::vector<std::string> cells(1);
  for (size_t at = 0; at < line.size(); ++at) {
    const char c = line[at];
    if (c == '\x1b') {
      at = std::min(line.find('m', at), line.size());
    } else if (static_cast<unsigned char>(c) >= 0x80 || has_part("|:\t#?*=]", {&c, 1}) ||
               starts_with(line.substr(at), "  ")) {
      cells.emplace_back();
    } else {
      cells.back() += c;
    }
  }
  std::vector<std::string> kept;
  for (const std::string& cell : cells) {
    if (!letters_and_digits(cell).empty()) kept.emplace_back(trim(cell));
  }
  return kept;
}

struct Reading {
  double value;
  double rounding;
};

Reading read_value(std::string text, const Entry& entry) {
  text.erase(std::remove(text.begin(), text.end(), ' '), text.end());
  const size_t length = std::min(text.find_first_not_of("0123456789.,"), text.size());
  const std::string digits = text.substr(0, length);
  const std::string suffix = text.substr(length);
  const auto number = parse_grouped_real(digits);
  if (!number) fail("{} is not a number", quote(text));

  double scale = entry.scale;
  if (entry.form == Form::capacity || entry.form == Form::rate) {
    scale =
        parse_quantity("1" + suffix, entry.form == Form::capacity ? Unit::capacity : Unit::rate);
  } else if (!suffix.empty() && !(entry.form == Form::percent && suffix == "%")) {
    const size_t power =
        suffix.size() == 1 ? std::string_view("kmg").find(lower(suffix)) : std::string::npos;
    if (power == std::string::npos) fail("{} is not a number", quote(text));
    scale *= std::pow(1000.0, static_cast<double>(power + 1));
  }
  const size_t point = digits.find('.');
  const double decimals =
      point == std::string::npos ? 0 : static_cast<double>(digits.size() - point - 1);
  if (!(*number * scale < 1e18)) fail("{} is too large", quote(text));
  return {*number * scale, scale * std::pow(10.0, -decimals) / 2};
}

/// The known label in a cell, reduced by `letters_and_digits`. Skips a logger's time stamp and
/// level in front of it, or with `after_any_words` any words.
std::optional<std::string> known_label(std::string_view cell, bool after_any_words) {
  for (;;) {
    std::string label = letters_and_digits(cell);
    // The power's label also names the process node.
    if (starts_with(label, "averagepower") && ends_with(label, "mw")) return "averagepower";
    if (label == "producttarget" ||
        any_of(kEntries, [&](const Entry& entry) { return entry.label == label; }))
      return label;
    const std::string_view word = cell.substr(0, cell.find(' '));
    const bool is_prose =
        all_of(word, [](char c) { return std::isalpha(static_cast<unsigned char>(c)) != 0; }) &&
        !contains(split("info debug notice warn warning am pm utc", ' '), lower(word));
    if (word.size() == cell.size() || (is_prose && !word.empty() && !after_any_words))
      return std::nullopt;
    cell.remove_prefix(word.size() + 1);
  }
}

/// Whether a value is a number with K, M or G, as the report prints its cycle categories.
bool is_in_thousands(std::string_view value) {
  return has_part("KMG", value.substr(value.size() - 1)) &&
         parse_real(value.substr(0, value.size() - 1));
}

void add_reading(const Entry& entry, const Reading& reading, PostIssReport& report) {
  const std::string key(entry.key);
  const auto [earlier, is_new] =
      (entry.hardware ? report.hardware : report.figures).try_emplace(key, reading.value);
  if (is_new) report.rounding[key] = reading.rounding;
  if (std::abs(earlier->second - reading.value) > reading.rounding + report.rounding[key])
    fail("it differs from an earlier line; paste one report at a time");
}

/// The compiler counts its fused steps in a progress bar that begins as in "FILM 28/28:".
std::optional<int64_t> fused_steps_in(std::string_view line) {
  const size_t word = line.find("FILM ");
  const size_t slash = line.find('/', word);
  if (slash == std::string::npos || !parse_integer(trim(line.substr(word + 5, slash - word - 5))))
    return std::nullopt;
  return parse_integer(line.substr(slash + 1, line.find(':', slash) - slash - 1));
}

/// Adds a line's figure to `report`. Returns a warning if the figure cannot be read, or else "".
std::string read_line(std::string_view line, bool follows_a_figure, PostIssReport& report) {
  if (const std::optional<int64_t> steps = fused_steps_in(line)) {
    // The bar is drawn for each pass, and the last one counts.
    if (*steps > 0) report.figures["regions"] = real(*steps);
    return "";
  }
  const std::vector<std::string> cells = cells_of(line);
  if (follows_a_figure && cells.size() == 1 &&
      (parse_grouped_real(cells[0]) || is_in_thousands(cells[0])))
    return "this number stands alone and is left out; is it the rest of the line above?";
  const bool in_table = has_part(line, kTableRule) || has_part(line, kBar);
  const std::optional<std::string> label =
      cells.size() < 2 ? std::nullopt
                       : known_label(cells[cells.size() - 2],
                                     has_part(line, kBar) || is_in_thousands(cells.back()));
  if (!label) {
    const auto lost = std::find_if(cells.begin(), cells.end(), [](const std::string& cell) {
      return known_label(cell, false);
    });
    if (lost != cells.end() && (in_table || known_label(*lost, false) == "totalcycles"))
      return fmt::format("no value is read for {}", quote(*lost));
    return has_part(line, kBar) ? "this bar is of no category that we know" : "";
  }
  if (*label == "producttarget") {
    const auto side = array_side(cells.back());
    if (!side)
      return fmt::format("the array of {} is not known, so the config's is used unchecked",
                         quote(cells.back()));
    report.hardware["array.rows"] = report.hardware["array.cols"] = *side;
  }
  for (const Entry& entry : kEntries) {
    // Prose and log lines use these words too, but not with a number after them.
    if (entry.label != *label ||
        (!in_table && *label != "totalcycles" && !is_digit(cells.back()[0])))
      continue;
    at_place(cells[cells.size() - 2],
             [&] { add_reading(entry, read_value(cells.back(), entry), report); });
  }
  return "";
}

/// Warns if the categories miss the total by over 1%. The published report's miss it by 0.11%.
void check_categories(PostIssReport& report, const std::string& file) {
  double sum = 0;
  double rounding = 0;
  for (const auto& [key, value] : report.figures) {
    if (!starts_with(key, "breakdown.")) continue;
    sum += value;
    rounding += report.rounding.at(key);
  }
  const auto total = report.figures.find("cycles");
  if (sum > 0 && total == report.figures.end())
    return report.warnings.push_back(
        Diagnostic{"total-not-read", "there are categories but no TotalCycles; is its line broken?"}
            .at(file));
  if (sum == 0 || std::abs(sum - total->second) <= 0.01 * total->second + rounding) return;
  report.warnings.push_back(Diagnostic{
      "categories-do-not-add-up",
      fmt::format("the categories do not add up: they sum to {} cycles, and the total is {}",
                  with_commas(saturate(sum)), with_commas(saturate(total->second))),
      "", "is a line missing or broken?"}
                                .at(file));
}

}  // namespace

PostIssReport parse_post_iss_report(std::string_view text, const std::string& file) {
  PostIssReport report;
  size_t known_before = 0;
  for (const NumberedLine& line : unwrapped_lines(text, file)) {
    const bool follows_a_figure =
        std::exchange(known_before, report.rounding.size()) < report.rounding.size();
    if (starts_with(trim(line.text), "#")) continue;
    const std::string place = line_of(file, line.number);
    const std::string problem =
        at_place(place, [&] { return read_line(line.text, follows_a_figure, report); });
    if (!problem.empty()) report.warnings.push_back(Diagnostic{"line-not-read", problem}.at(place));
  }
  if (report.figures.count("regions") > 0) report.rounding["regions"] = 0;
  check_categories(report, file);
  if (has_part(text, "data_ocm") && report.figures.count("breakdown.data_ocm") == 0 &&
      report.warnings.empty())
    report.warnings.push_back(
        Diagnostic{"line-not-read", "the categories could not be read"}.at(file));
  if (report.figures.count("cycles") + report.figures.count("latency_ms") +
          report.figures.count("fps") ==
      0) {
    fail_at(file,
            "this is not a post-ISS report: it has no 'TotalCycles', 'Latency (ms)' or 'FPS' line");
  }
  return report;
}

}  // namespace npusim
