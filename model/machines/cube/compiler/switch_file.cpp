#include "machines/cube/compiler/switch_file.hpp"

#include <nlohmann/json.hpp>
#include "core/errors.hpp"
#include "core/limits.hpp"
#include "io/text.hpp"

namespace npusim::cube {
namespace {

void set_switch(Switches& switches, std::string_view pass, std::string_view state,
                bool all_counts) {
  if (lower(state) != "on" && lower(state) != "off")
    fail("{}: expected on or off, not {}", quote(pass), quote(state));
  const bool on = lower(state) == "on";
  if (!equal_ignoring_case(pass, "ALL")) {
    switches.named[std::string(pass)] = on;
  } else if (all_counts) {
    switches.all = on;
  }
}

Switches parse_switch_lines(std::string_view text, const std::string& file) {
  Switches switches;
  int64_t number = 0;
  for (const std::string_view whole : split(text, '\n')) {
    at_place(fmt::format("{}:{}", file, ++number), [&] {
      const std::string_view line = trim(whole.substr(0, whole.find('#')));
      if (line.empty()) return;
      const std::vector<std::string_view> parts = split(line, ':');
      if (parts.size() != 2 || trim(parts[0]).empty())
        fail("expected PassName:on or PassName:off, not {}", quote(line));
      set_switch(switches, trim(parts[0]), trim(parts[1]), true);
    });
  }
  return switches;
}

Switches switches_in(const nlohmann::json& root) {
  if (!root.contains("Switch") || !root["Switch"].is_object())
    fail("expected an object named \"Switch\"");
  Switches switches;
  for (const auto& [section, passes] : root["Switch"].items()) {
    if ((section != "GraphFusion" && section != "UBFusion") || !passes.is_object())
      fail("Switch: expected the objects \"GraphFusion\" and \"UBFusion\", not {}", quote(section));
    for (const auto& [pass, state] : passes.items())
      set_switch(switches, pass, state.is_string() ? state.get<std::string>() : state.type_name(),
                 section == "UBFusion");
  }
  return switches;
}

}  // namespace

bool Switches::is_on(std::string_view pass) const {
  for (const auto& [name, on] : named) {
    if (equal_ignoring_case(name, pass)) return on;
  }
  return all;
}

Switches parse_switches(std::string_view text, const std::string& file) {
  if (!starts_with(trim(text), "{")) return parse_switch_lines(text, file);
  try {
    const auto limit_depth = [](int depth, nlohmann::json::parse_event_t /*event*/,
                                nlohmann::json& /*value*/) {
      if (depth > limits::kNesting)
        fail("objects are nested past the limit of {} levels", limits::kNesting);
      return true;
    };
    return at_place(
        file, [&] { return switches_in(nlohmann::json::parse(text, limit_depth, true, true)); });
  } catch (const nlohmann::json::exception& error) {
    const std::string_view cause = error.what();
    fail_at(file, "not valid JSON: {}", printable(cause.substr(cause.find("] ") + 2, 200)));
  }
}

}  // namespace npusim::cube
