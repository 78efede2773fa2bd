#include "config/units.hpp"

#include <algorithm>
#include <vector>

#include "core/errors.hpp"
#include "core/quantities.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

struct Suffix {
  std::string_view name;
  double scale;
};

struct Spelling {
  std::string_view example;
  std::vector<Suffix> printed;  ///< Largest first.
  std::vector<Suffix> accepted;
};

constexpr double kKibi = kKiB;
constexpr double kMebi = kMiB;
constexpr double kGibi = kGiB;

const Spelling& spelling_of(Unit unit) {
  // In the order of the enumeration.
  static const std::vector<Spelling> spellings{
      {"a whole number", {{"", 1}}, {}},
      {"a number", {{"", 1}}, {}},
      {"a number of cycles", {{"cycles", 1}}, {{"", 1}, {"cycle", 1}}},
      {"bytes a cycle, such as 4", {{"B/cycle", 1}}, {{"", 1}, {"B", 1}, {"bytes/cycle", 1}}},
      {"a size such as 16MB or 4KiB",
       {{"GiB", kGibi}, {"MiB", kMebi}, {"KiB", kKibi}, {"B", 1}},
       {{"GB", kGibi},
        {"MB", kMebi},
        {"kB", kKibi},
        {"G", kGibi},
        {"M", kMebi},
        {"k", kKibi},
        {"bytes", 1},
        {"", 1}}},
      {"a rate such as 128GB/s",
       {{"GB/s", 1e9}, {"MB/s", 1e6}, {"B/s", 1}},
       {{"TB/s", 1e12},
        {"kB/s", 1e3},
        {"TiB/s", kGibi * kKibi},
        {"GiB/s", kGibi},
        {"MiB/s", kMebi}}},
      {"a frequency such as 1.7GHz", {{"GHz", 1e9}, {"MHz", 1e6}, {"kHz", 1e3}, {"Hz", 1}}, {}},
      {"a time such as 100ns",
       {{"s", 1}, {"ms", 1e-3}, {"us", 1e-6}, {"ns", 1e-9}},
       // Microseconds with a micro sign, with a mu, and as Windows-1252 saves them.
       {{"\u00b5s", 1e-6}, {"\u03bcs", 1e-6}, {"\xb5s", 1e-6}, {"ps", 1e-12}}},
      {"a voltage such as 0.75V", {{"V", 1}}, {{"", 1}, {"mV", 1e-3}}},
      {"a temperature such as 85C",
       {{"C", 1}},
       {{"", 1},
        {"\u00b0C", 1},
        {"\xb0"
         "C",
         1}}}};
  return spellings.at(static_cast<size_t>(unit));
}

/// Where the number ends and its unit begins.
size_t number_length(std::string_view text) {
  size_t end = text.find_first_not_of("0123456789.,_+-");
  if (end != std::string_view::npos && end + 1 < text.size() &&
      has_part("eE", text.substr(end, 1))) {
    const size_t exponent_end = text.find_first_not_of("0123456789+-", end + 1);
    if (exponent_end != end + 1) end = exponent_end;
  }
  return std::min(end, text.size());
}

std::optional<double> scale_of(std::string suffix, Unit unit) {
  if (unit == Unit::rate && ends_with(lower(suffix), "ps"))
    suffix.replace(suffix.size() - 2, 2, "/s");
  if (unit == Unit::rate && suffix.size() > 3 && suffix[0] < 'a' && ends_with(suffix, "b/s")) {
    fail("a small 'b' means bits; write the rate in bytes, such as 128GB/s");
  }
  for (const auto* list : {&spelling_of(unit).printed, &spelling_of(unit).accepted}) {
    for (const Suffix& known : *list) {
      if (equal_ignoring_case(known.name, suffix)) return known.scale;
    }
  }
  return std::nullopt;
}

}  // namespace

double parse_unrounded(std::string_view text, Unit unit) {
  text = trim(text);
  const std::string_view example = spelling_of(unit).example;
  std::string digits(text.substr(0, number_length(text)));
  const std::string suffix(trim(text.substr(digits.size())));
  digits.erase(std::remove(digits.begin(), digits.end(), '_'), digits.end());
  if (has_part(digits, ",") && !suffix.empty()) {
    fail("the comma in {} is ambiguous; write a decimal point and no separators", quote(text));
  }
  const auto number = parse_grouped_real(digits);
  if (!number) fail("expected {}, not {}", example, quote(text));

  auto scale = scale_of(suffix, unit);
  // Nobody means 128 B/s or 1.7 Hz, but a large plain number is clear.
  const bool plain_is_clear = *number == 0 || (unit != Unit::time && *number >= 1e6);
  if (suffix.empty() && plain_is_clear) scale = 1;
  if (!scale && suffix.empty()) fail("{} needs a unit; expected {}", quote(text), example);
  if (!scale) fail("unknown unit {} in {}; expected {}", quote(suffix), quote(text), example);

  const double value = *number * *scale;
  if (!std::isfinite(value)) fail("{} is too large", quote(text));
  if (unit == Unit::count && value != std::floor(value))
    fail("expected {}, not {}", example, quote(text));
  return value;
}

double parse_quantity(std::string_view text, Unit unit) {
  const double value = parse_unrounded(text, unit);
  return unit == Unit::capacity || unit == Unit::frequency ? std::round(value) : value;
}

std::string format_quantity(double value, Unit unit) {
  const std::vector<Suffix>& suffixes = spelling_of(unit).printed;
  const auto fits = [&](const Suffix& suffix) {
    const bool exact = unit != Unit::capacity || std::fmod(4 * value, suffix.scale) == 0;
    return std::abs(value) >= suffix.scale * (1 - 1e-12) && exact;
  };
  const Suffix& suffix = *std::find_if(suffixes.begin(), suffixes.end() - 1, fits);
  return std::string(trim(fmt::format("{:.12g} {}", value / suffix.scale, suffix.name)));
}

}  // namespace npusim
