#include "explore/sweep/axis.hpp"

#include "core/errors.hpp"
#include "formats/scenario/scenario_file.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

constexpr int64_t kMostSteps = 100'000;
constexpr std::string_view kStreamsPrefix = "streams.";

bool names_a_stream(std::string_view key) { return starts_with(lower(key), kStreamsPrefix); }

/// How the numbers of a workload option are read. Nothing for an option that takes none.
std::optional<Parameter> numbers_of(const WorkloadOption& option) {
  if (option.sweep == WorkloadOption::Sweep::varies_as_a_share)
    return quantity(option.key, Unit::number, "1", {"0", "1"}, Origin::chosen, "");
  if (!option.is_a_number()) return std::nullopt;
  const std::string least = std::to_string(option.least);
  return quantity(option.key, Unit::count, least, {least, std::to_string(option.most)},
                  Origin::chosen, "");
}

std::optional<Parameter> numbers_of(const VariedKey& key, const Config& config) {
  if (key.option != nullptr) return numbers_of(*key.option);
  const Parameter* parameter = key.stream.empty() ? config.known(key.name, config.name).parameter
                                                  : find_stream_parameter(key.name);
  if (parameter == nullptr || parameter->kind != Parameter::Kind::quantity) return std::nullopt;
  return *parameter;
}

void check_can_vary(const std::string& text, const Config& config) {
  const VariedKey key(text);
  if (names_a_stream(text) && key.stream.empty())
    fail("expected streams.NAME.KEY, as in streams.detect.rate, not {}", quote(text));
  if (key.is_of_configs()) {
    config.known(key.name, config.name);
  } else if (key.stream.empty()) {
    if (key.option->sweep == WorkloadOption::Sweep::fixed)
      fail("{} cannot be varied; give it one value for the whole sweep", quote(text));
  } else {
    std::vector<std::string> known{"rate", "count", "phase", "deadline", "priority", "cores"};
    for (const WorkloadOption& option : workload_options()) {
      if (option.sweep != WorkloadOption::Sweep::fixed) known.push_back(option.key);
    }
    const std::string hint = did_you_mean(key.name, known);
    if (!contains(known, key.name))
      fail_at(text, "a sweep varies no key {} of a stream{}", quote(key.name),
              hint.empty() ? "; use " + join(known, ", ") : hint);
  }
}

std::vector<std::string> expand_range(std::string_view text, const Parameter& parameter) {
  const size_t dots = text.find("..");
  const size_t colon = std::min(text.find(':', dots), text.size());
  const auto end_of_range = [&](std::string_view end) {
    parameter.parse(end);
    return parse_unrounded(end, parameter.unit);
  };
  const double first = end_of_range(text.substr(0, dots));
  const double last = end_of_range(text.substr(dots + 2, colon - dots - 2));
  if (colon == text.size() && parameter.unit != Unit::count && parameter.unit != Unit::cycles)
    fail("{} needs a step, as in A..B:STEP, or A..B:x2 to double", quote(text));
  const std::string step_text = colon == text.size() ? "1" : lower(trim(text.substr(colon + 1)));
  const bool multiplies = starts_with(step_text, "x") || starts_with(step_text, "*");
  const double step = multiplies ? parse_quantity(step_text.substr(1), Unit::number)
                                 : parse_unrounded(step_text, parameter.unit);
  if (last < first * (1 - 1e-12) || step <= (multiplies ? 1 : 0) || (multiplies && first <= 0))
    fail("the range {} never reaches its end", quote(text));
  std::vector<std::string> values;
  for (int64_t i = 0;; ++i) {
    const double value = multiplies ? first * std::pow(step, real(i)) : first + real(i) * step;
    if (value > last + 1e-9 * (multiplies ? last : step)) return values;
    if (i == kMostSteps)
      fail("the range {} has more values than the limit of {}", quote(text),
           with_commas(kMostSteps));
    std::string& shown = values.emplace_back(parameter.format(
        parameter.unit == Unit::count || parameter.unit == Unit::capacity ? std::round(value)
                                                                          : value));
    shown.erase(std::remove(shown.begin(), shown.end(), ' '), shown.end());
    if (values.size() > 1 && shown == values[values.size() - 2]) values.pop_back();
  }
}

/// A stream's name keeps its letter case.
std::vector<std::string> keys_in(std::string_view axis) {
  const std::string_view keys = axis.substr(0, axis.find('='));
  return mapped(split(keys, has_part(keys, ",") ? ',' : '+'), [](std::string_view text) {
    const VariedKey key(trim(text));
    return key.stream.empty() ? key.name
                              : fmt::format("{}{}.{}", kStreamsPrefix, key.stream, key.name);
  });
}

/// As `split`, but a list in brackets stays whole. The parts are trimmed.
std::vector<std::string> split_outside_lists(std::string_view text, char separator) {
  std::vector<std::string> parts(1);
  bool is_in_a_list = false;
  char last = '+';
  for (const char next : text) {
    is_in_a_list = is_in_a_list ? next != ']' : next == '[' && (last == '+' || last == ',');
    if (next != ' ') last = next;
    if (next == separator && !is_in_a_list) {
      parts.emplace_back();
    } else {
      parts.back() += next;
    }
  }
  if (is_in_a_list) fail("a list in {} has no closing ']'", quote(text));
  return mapped(parts, [](const std::string& part) { return std::string(trim(part)); });
}

/// Refuses a bad value, and gives a good one as the sweep keeps it.
std::string checked_value(const std::string& text, const std::string& value, const Config& config,
                          const std::string& file) {
  const VariedKey key(text);
  if (key.is_of_configs()) {
    const Parameter& parameter = *config.setting(key.name).parameter;
    at_place(text, [&] { return parameter.parse(value); });
    return parameter.kind == Parameter::Kind::path ? parameter.located(value, file) : value;
  }
  const std::vector<std::string> entries = at_place(text, [&] { return key.entries_in(value); });
  if (key.option == nullptr) {
    check_values_of({key.stream, key.name, entries});
    return key.name != "cores" ? value : entries.empty() ? "all" : "[" + join(entries, ",") + "]";
  }
  TypedOptions typed;
  for (const std::string& entry : entries) typed.set(key.name, entry);
  if (key.stream.empty()) {
    parse_read_options(typed);
  } else {
    at_place(text, [&] { return parse_read_options(typed); });
  }
  return value;
}

}  // namespace

VariedKey::VariedKey(std::string_view key) : name(lower(key)) {
  if (const size_t dot = key.rfind('.'); names_a_stream(key) && dot > kStreamsPrefix.size()) {
    stream = key.substr(kStreamsPrefix.size(), dot - kStreamsPrefix.size());
    name = name.substr(dot + 1);
  }
  option = find_workload_option(name);
}

std::vector<std::string> VariedKey::entries_in(const std::string& value) const {
  const bool lists_cores = name == "cores";
  if (lists_cores && lower(value) == "all") return {};
  if (starts_with(value, "[") && ends_with(value, "]")) {
    if (!lists_cores && (option == nullptr || !option->repeats()))
      fail("expected one value at each step, and not the list {}", quote(value));
    return split_outside_lists(value.substr(1, value.size() - 2), ',');
  }
  if (lists_cores) return split_outside_lists(value, '+');
  if (option == nullptr || !option->is_a_number()) return {value};
  return {std::to_string(saturate(numbers_of(*option).value().parse(value)))};
}

double VariedKey::amount_in(const std::string& value, const Config& config) const {
  const std::optional<Parameter> numbers = numbers_of(*this, config);
  try {
    if (const double amount = numbers ? numbers->parse(value) : kAuto; amount != kAuto)
      return amount;
  } catch (const InputError&) {
    // A value such as GLOB=0.8 is sound, but no number.
  }
  return std::nan("");
}

Axis parse_axis(const SweepRequest::Text& stated, const Config& config) {
  const std::string_view text = stated.text;
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos)
    fail("expected KEY=A,B,C or KEY=A..B:STEP, not {}", quote(text));
  Axis axis{keys_in(text), {}};
  for (const std::string& key : axis.keys) check_can_vary(key, config);
  const std::optional<Parameter> numbers = numbers_of(VariedKey(axis.keys[0]), config);
  for (const std::string& item : split_outside_lists(text.substr(equals + 1), ',')) {
    const std::vector<std::string> parts = split_outside_lists(item, '+');
    if (item.empty()) fail("{} has an empty value", quote(text));
    if (axis.keys.size() > 1 && parts.size() == axis.keys.size()) {
      axis.steps.push_back(parts);
      continue;
    }
    for (const std::string& value :
         numbers&& has_part(item, "..")
             ? at_place(axis.keys[0], [&] { return expand_range(item, *numbers); })
             : std::vector{item})
      axis.steps.emplace_back(axis.keys.size(), value);
  }
  for (size_t i = 0; i < axis.keys.size(); ++i) {
    for (std::vector<std::string>& step : axis.steps)
      step[i] = checked_value(axis.keys[i], step[i], config, stated.file);
  }
  return axis;
}

}  // namespace npusim
