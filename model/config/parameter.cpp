#include "config/parameter.hpp"

#include <array>

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/quantities.hpp"
#include "io/files.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

Parameter described(std::string key, std::string fallback, Origin origin, std::string description) {
  Parameter parameter;
  parameter.key = std::move(key);
  parameter.fallback = std::move(fallback);
  parameter.origin = origin;
  parameter.description = std::move(description);
  return parameter;
}

}  // namespace

std::string_view name_of(Origin origin) {
  constexpr std::array<std::string_view, 5> names{"published", "assumed", "fitted", "chosen",
                                                  "derived"};
  return names.at(static_cast<size_t>(origin));
}

std::string auto_times(double multiple) {
  return multiple == 1 ? "auto" : fmt::format("{} x auto", multiple);
}

double to_three_digits(double value) {
  return parse_real(fmt::format("{:.3g}", value)).value_or(value);
}

double Parameter::parse(std::string_view text) const {
  if (may_be_auto() && ends_with(lower(trim(text)), "auto")) {
    multiple_in(text);
    return kAuto;
  }
  if (kind == Kind::quantity) {
    const double value = parse_quantity(text, unit);
    // 100us and 0.1ms differ in their last bit.
    const double within = std::clamp(value, least, most);
    if (std::abs(value - within) > 1e-12 * std::abs(within))
      fail("{} is outside the range {}", quote(text), range());
    return within;
  }
  const std::string word = lower(trim(text));
  if (holds_words() && (choices.empty() || word.find_first_of("./") != std::string::npos)) return 0;
  if (kind == Kind::flag && contains(split("yes on 1", ' '), word)) return 1;
  if (kind == Kind::flag && contains(split("no off 0", ' '), word)) return 0;
  const auto found = std::find(choices.begin(), choices.end(), word);
  if (found == choices.end()) fail("expected one of {}, not {}", range(), quote(text));
  return holds_words() ? 0 : real(found - choices.begin());
}

std::string Parameter::format(double value) const {
  if (holds_words()) return "";
  if (value == kAuto) return "auto";
  return kind == Kind::quantity ? format_quantity(value, unit) : choices.at(saturate(value));
}

std::string Parameter::range() const {
  if (kind == Kind::text) return "text";
  if (kind == Kind::path) return choices.empty() ? "a file" : join(choices, ", ") + ", or a file";
  if (kind != Kind::quantity) return join(choices, ", ");
  return format(least) + " to " + format(most) + (may_be_auto() ? ", or auto" : "");
}

std::string Parameter::located(std::string_view text, const std::string& named_in) const {
  return contains(choices, lower(text)) ? lower(text) : beside(named_in, std::string(text));
}

double Parameter::multiple_in(std::string_view text) const {
  const std::string word = lower(trim(text));
  if (!may_be_auto() || word == "auto" || !ends_with(word, "auto")) return 1;
  if (is_a_choice_of_design) fail("expected a value or auto, not {}", quote(text));
  const size_t times = word.find_first_of("x*");
  const double multiple = times != std::string::npos && trim(word.substr(times + 1)) == "auto"
                              ? parse_real(trim(word.substr(0, times))).value_or(0)
                              : 0;
  if (multiple < kLeastMultiple || multiple > kMostMultiple)
    fail("expected a multiple from {:g} to {:g}, as in '1.5 x auto', not {}", kLeastMultiple,
         kMostMultiple, quote(text));
  return multiple;
}

double Parameter::rounded(double value) const {
  const double step = unit == Unit::capacity && value >= 16 * kKiB ? kKiB : 1;
  return std::clamp(unit == Unit::count || unit == Unit::capacity ? std::round(value / step) * step
                                                                  : to_three_digits(value),
                    least, most);
}

Parameter file_path(std::string key, std::string description) {
  Parameter parameter = described(std::move(key), "", Origin::assumed, std::move(description));
  parameter.kind = Parameter::Kind::path;
  return parameter;
}

Parameter choice_or_file(std::string key, std::vector<std::string> choices,
                         std::string description) {
  Parameter parameter =
      choice(std::move(key), std::move(choices), Origin::assumed, std::move(description));
  parameter.kind = Parameter::Kind::path;
  return parameter;
}

Parameter free_text(std::string key, std::string description) {
  Parameter parameter = file_path(std::move(key), std::move(description));
  parameter.kind = Parameter::Kind::text;
  return parameter;
}

Parameter quantity(std::string key, Unit unit, std::string fallback,
                   std::pair<std::string_view, std::string_view> range, Origin origin,
                   std::string description, std::string scaling) {
  Parameter parameter =
      described(std::move(key), std::move(fallback), origin, std::move(description));
  parameter.unit = unit;
  parameter.least = parse_quantity(range.first, unit);
  parameter.most = parse_quantity(range.second, unit);
  parameter.scaling = std::move(scaling);
  return parameter;
}

Parameter flag(std::string key, bool fallback, Origin origin, std::string description) {
  Parameter parameter = choice(std::move(key), {"false", "true"}, origin, std::move(description));
  parameter.kind = Parameter::Kind::flag;
  parameter.fallback = fallback ? "true" : "false";
  return parameter;
}

Parameter choice(std::string key, std::vector<std::string> choices, Origin origin,
                 std::string description) {
  Parameter parameter = described(std::move(key), choices.at(0), origin, std::move(description));
  parameter.kind = Parameter::Kind::choice;
  parameter.choices = std::move(choices);
  return parameter;
}

}  // namespace npusim
