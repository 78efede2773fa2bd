#include "explore/sweep/request.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "formats/yaml_options.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

/// As --vary spells a value: a list stands in brackets.
std::string spelled_value(const YamlNode& value) {
  return value.kind == YamlNode::Kind::list ? "[" + join(value.scalars(), ",") + "]"
                                            : value.scalar();
}

/// Where several keys move together, a step that is a list has a value for each.
std::string spelled_axis(const YamlNode& entry) {
  if (entry.kind != YamlNode::Kind::list) return entry.key + "=" + entry.scalar();
  const int64_t keys = count_of(split(entry.key, has_part(entry.key, ",") ? ',' : '+'));
  const auto spelled_step = [&](const YamlNode& step) {
    if (keys == 1 || step.kind != YamlNode::Kind::list) return spelled_value(step);
    if (count_of(step.children) != keys)
      fail_at(step.place, "{} is {} keys, and this step has {}", quote(entry.key), keys,
              counted(count_of(step.children), "value"));
    return join(mapped(step.children, spelled_value), "+");
  };
  return entry.key + "=" + join(mapped(entry.children, spelled_step), ",");
}

}  // namespace

void SweepRequest::set_frame_rate(const Text& fps) {
  if (parse_real(fps.text).value_or(0) <= 0)
    fail_at(fps.place, "expected a positive number, not {}", quote(fps.text));
  sets_frame_rate = true;
  overrides.push_back({"power.fps=" + fps.text, fps.place});
  constraints.push_back({"fps>=" + fps.text, fps.place});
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
                                    "minimize", "maximize", "fps", "budget", "seed"}));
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
    request.axes.push_back({spelled_axis(entry), entry.place, path});
  if (const YamlNode* budget = root.find("budget"))
    request.budget = {budget->scalar(), budget->place};
  if (const YamlNode* seed = root.find("seed")) request.seed = {seed->scalar(), seed->place};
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
