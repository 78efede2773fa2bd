#include "machines/cube/compiler/switch_file.hpp"

#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "core/errors.hpp"
#include "core/limits.hpp"
#include "io/text.hpp"

namespace npusim::cube {
namespace {

void warn(Switches& switches, const std::string& place, std::string message) {
  constexpr size_t most = 100;
  if (switches.warnings.size() < most)
    switches.warnings.push_back(Diagnostic{"setting-unused", std::move(message)}.at(place));
}

/// Fills in switches, and remembers each pass whatever its letter case, so that the last one wins.
class SwitchSetter {
 public:
  explicit SwitchSetter(Switches& switches) : switches_(switches) {}

  void set(std::string_view pass, std::string_view state, const std::string& place,
           bool all_counts = true) {
    if (lower(state) != "on" && lower(state) != "off")
      fail("{}: expected on or off, not {}", quote(pass), quote(state));
    const bool on = lower(state) == "on";
    const bool is_all = equal_ignoring_case(pass, "ALL");
    if (is_all && !all_counts) return;
    const auto [spelling, is_new] = spellings_.try_emplace(lower(pass), pass);
    bool& is_on = is_all ? switches_.all : switches_.named[spelling->second];
    if (!is_new && is_on != on)
      warn(switches_, place, quote(pass) + " is both on and off, and only the last one counts");
    is_on = on;
  }

 private:
  Switches& switches_;
  std::map<std::string, std::string> spellings_;
};

Switches parse_switch_lines(std::string_view text, const std::string& file) {
  Switches switches;
  SwitchSetter setter(switches);
  int64_t number = 0;
  for (const std::string_view whole : split(text, '\n')) {
    const std::string place = line_of(file, ++number);
    at_place(place, [&] {
      const std::string_view line = trim(whole.substr(0, whole.find('#')));
      if (line.empty()) return;
      const std::vector<std::string_view> parts = split(line, ':');
      if (parts.size() != 2 || trim(parts[0]).empty())
        fail("expected PassName:on or PassName:off, not {}", quote(line));
      setter.set(trim(parts[0]), trim(parts[1]), place);
    });
  }
  return switches;
}

/// The JSON parser silently keeps the last of repeated keys, so a callback warns of them while it
/// parses.
nlohmann::json parse_json(std::string_view text, const std::string& file, Switches& switches) {
  using Event = nlohmann::json::parse_event_t;
  std::istringstream stream{std::string(text)};
  std::vector<std::set<std::string>> open_objects;
  size_t counted_bytes = 0;
  int64_t line = 1;
  const auto watch = [&](int depth, Event event, nlohmann::json& value) {
    if (depth > limits::kNesting)
      fail("objects are nested past the limit of {} levels", limits::kNesting);
    if (event == Event::object_start) open_objects.emplace_back();
    if (event == Event::object_end) open_objects.pop_back();
    if (event != Event::key) return true;
    const std::string key = value.get<std::string>();
    for (const auto read = static_cast<size_t>(stream.tellg());
         counted_bytes < std::min(read, text.size());)
      line += text[counted_bytes++] == '\n' ? 1 : 0;
    if (!open_objects.back().insert(key).second)
      warn(switches, line_of(file, line),
           quote(key) + " is repeated, and only the last one counts");
    if (open_objects.size() == 1 && key != "Switch")
      warn(switches, line_of(file, line), quote(key) + " does nothing; only 'Switch' is read");
    return true;
  };
  return nlohmann::json::parse(stream, watch, true, true);
}

Switches parse_switch_json(std::string_view text, const std::string& file) {
  Switches switches;
  const nlohmann::json root = parse_json(text, file, switches);
  if (!root.contains("Switch") || !root["Switch"].is_object())
    fail("expected an object named \"Switch\"");
  SwitchSetter setter(switches);
  for (const auto& [section, passes] : root["Switch"].items()) {
    if ((section != "GraphFusion" && section != "UBFusion") || !passes.is_object())
      fail("Switch: expected the objects \"GraphFusion\" and \"UBFusion\", not {}", quote(section));
    for (const auto& [pass, state] : passes.items())
      setter.set(pass, state.is_string() ? state.get<std::string>() : state.type_name(), file,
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
    return at_place(file, [&] { return parse_switch_json(text, file); });
  } catch (const nlohmann::json::exception& error) {
    const std::string_view cause = error.what();
    fail_at(file, "not valid JSON: {}", printable(cause.substr(cause.find("] ") + 2, 200)));
  }
}

}  // namespace npusim::cube
