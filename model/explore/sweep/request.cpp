// Reads what a user asks to sweep.
#include "config/yaml_file.hpp"
#include "core/errors.hpp"
#include "explore/sweep/plan.hpp"
#include "formats/yaml_options.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

constexpr int64_t kMostSteps = 100'000;

const Parameter& parameter_of(const std::string& key, const Config& config) {
  const Parameter* own = workload_parameter(key);
  if (own == nullptr && find_workload_option(key) != nullptr)
    fail("{} cannot be varied; give it one value for the whole sweep", quote(key));
  return own != nullptr ? *own : *config.known(key, config.name).parameter;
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

std::vector<std::string> keys_in(std::string_view axis) {
  const std::string_view keys = axis.substr(0, axis.find('='));
  return mapped(split(keys, has_part(keys, ",") ? ',' : '+'),
                [](std::string_view key) { return lower(trim(key)); });
}

}  // namespace

const Parameter* workload_parameter(std::string_view key) {
  static const std::vector<Parameter> all = [] {
    std::vector<Parameter> varied;
    for (const WorkloadOption& option : workload_options()) {
      if (option.sweep == WorkloadOption::Sweep::fixed) continue;
      const std::string least = std::to_string(option.least);
      varied.push_back(
          option.is_a_number()     ? quantity(option.key, Unit::count, least,
                                              {least, std::to_string(option.most)}, Origin::chosen, "")
          : option.choices.empty() ? free_text(option.key, "")
                                   : choice(option.key, option.choices, Origin::chosen, ""));
    }
    return varied;
  }();
  const auto found =
      std::find_if(all.begin(), all.end(), [&](const Parameter& one) { return one.key == key; });
  return found == all.end() ? nullptr : &*found;
}

void SweepRequest::set_frame_rate(const Text& fps) {
  if (parse_real(fps.text).value_or(0) <= 0)
    fail_at(fps.place, "expected a positive number, not {}", quote(fps.text));
  sets_frame_rate = true;
  overrides.push_back({"power.fps=" + fps.text, fps.place});
  constraints.push_back({"fps>=" + fps.text, fps.place});
}

Axis parse_axis(const SweepRequest::Text& stated, const Config& config) {
  const std::string_view text = stated.text;
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos)
    fail("expected KEY=A,B,C or KEY=A..B:STEP, not {}", quote(text));
  Axis axis{keys_in(text), {}};
  const Parameter& first = parameter_of(axis.keys[0], config);
  for (const std::string_view item : split(text.substr(equals + 1), ',')) {
    const std::vector<std::string_view> parts = split(item, '+');
    if (trim(item).empty()) fail("{} has an empty value", quote(text));
    if (axis.keys.size() > 1 && parts.size() == axis.keys.size()) {
      axis.steps.push_back(
          mapped(parts, [](std::string_view part) { return std::string(trim(part)); }));
      continue;
    }
    // A compression is a word only as it may follow a glob.
    const Parameter ranged = first.key == "compression" ? quantity(first.key, Unit::number, "1",
                                                                   {"0", "1"}, Origin::chosen, "")
                                                        : first;
    const bool is_range = ranged.kind == Parameter::Kind::quantity && has_part(item, "..");
    for (const std::string& value :
         is_range ? at_place(axis.keys[0], [&] { return expand_range(item, ranged); })
                  : std::vector{std::string(trim(item))})
      axis.steps.emplace_back(axis.keys.size(), value);
  }
  for (size_t i = 0; i < axis.keys.size(); ++i) {
    const Parameter& parameter = parameter_of(axis.keys[i], config);
    for (std::vector<std::string>& step : axis.steps) {
      at_place(axis.keys[i], [&] { return parameter.parse(step[i]); });
      if (parameter.holds_words() && workload_parameter(axis.keys[i]) != nullptr) {
        TypedOptions typed;
        typed.set(axis.keys[i], step[i]);
        parse_read_options(typed);
      }
      if (parameter.kind == Parameter::Kind::path)
        step[i] = parameter.located(step[i], stated.file);
    }
  }
  return axis;
}

bool is_sweep_file(const std::string& path) {
  const YamlNode root = read_yaml_file(path, "a config or a sweep");
  return root.find("vary") != nullptr || root.find("workloads") != nullptr ||
         root.find("configs") != nullptr;
}

SweepRequest read_sweep_file(const std::string& path) {
  const YamlNode root = read_yaml_file(path, "a sweep");
  root.check_version(kSweepVersion, "sweep");
  root.allow_only(with_option_keys({"version", "configs", "workloads", "set", "vary", "require",
                                    "minimize", "maximize", "fps"}));
  const auto list = [&](std::string_view key) {
    return root.find(key) == nullptr ? std::vector<std::string>{} : root.required(key).scalars();
  };
  const auto entries = [&](std::string_view key) {
    return root.find(key) == nullptr ? std::vector<YamlNode>{} : root.required(key).entries();
  };
  SweepRequest request;
  request.files = {path};
  request.configs = files_under(root, "configs", path, {kConfigs});
  request.workloads = files_under(root, "workloads", path, {kWorkloads, kModels, kScenarios});
  request.reading = read_options_in(root, path);
  at_place(path, [&] { return parse_read_options(request.reading); });
  for (const YamlNode& entry : entries("set"))
    request.overrides.push_back({entry.key + "=" + entry.scalar(), entry.place, path});
  if (const YamlNode* fps = root.find("fps")) request.set_frame_rate({fps->scalar(), fps->place});
  for (const YamlNode& entry : entries("vary"))
    request.axes.push_back({entry.key + "=" + join(entry.scalars(), ","), entry.place, path});
  for (const std::string& text : list("require"))
    request.constraints.push_back({text, root.required("require").place});
  for (const std::string direction : {"minimize", "maximize"}) {
    const YamlNode* goal = root.find(direction);
    if (goal != nullptr && request.goal)
      fail_at(goal->place, "give minimize or maximize, not both");
    if (goal != nullptr) request.goal = {direction + " " + goal->scalar(), goal->place};
  }
  return request;
}

}  // namespace npusim
