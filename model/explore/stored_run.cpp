#include "explore/stored_run.hpp"

#include "core/errors.hpp"
#include "io/files.hpp"
#include "io/json.hpp"
#include "io/text.hpp"
#include "results/result.hpp"

namespace npusim {
namespace {

using Json = nlohmann::ordered_json;

/// A JSON value that knows its place, for messages.
struct Member {
  const Json& value;
  std::string place;

  Member operator[](const std::string& key) const {
    const std::string inner = place.empty() ? key : place + "." + key;
    if (!value.is_object() || !value.contains(key))
      fail("this is not the JSON of a run: it has no {}", quote(inner));
    return {value[key], inner};
  }
  void require(bool holds, std::string_view expected) const {
    if (!holds) fail_at(printable(place), "expected {}", expected);
  }
  std::string text() const {
    require(value.is_string(), "text");
    return value.get<std::string>();
  }
  double number() const {
    require(value.is_number() && value.get<double>() >= 0 && value.get<double>() < 1e18,
            "a number from 0 to 1e18");
    return value.get<double>();
  }
  std::vector<Member> items() const {
    require(value.is_array(), "a list");
    std::vector<Member> all;
    for (const Json& item : value) all.push_back({item, fmt::format("{}[{}]", place, all.size())});
    return all;
  }
};

Value value_of(const Member& member) {
  if (member.value.is_boolean()) return member.value.get<bool>();
  if (member.value.is_string()) return member.text();
  return member.number();
}

/// Figures lie at the top, or one level below it.
void add_figures(StoredRun& run, const Json& root) {
  for (const auto& [key, value] : root.items()) {
    if (value.is_number()) run.figures.emplace_back(key, value.get<double>());
    if (!value.is_object()) continue;
    for (const auto& [inner, figure] : value.items()) {
      if (figure.is_number())
        run.figures.emplace_back(fmt::format("{}.{}", key, inner), figure.get<double>());
    }
  }
}

StoredRun run_of(const Member& root) {
  if (root["schema"].number() != kResultSchema)
    fail("this result has schema {}, and this release reads schema {}", root["schema"].number(),
         kResultSchema);
  if (root.value.contains("streams"))
    fail("this is the result of a scenario, and diff takes runs of one workload");
  StoredRun run;
  for (const Member& layer : root["layers"].items()) {
    run.layers.push_back({layer["name"].text(), "", saturate(layer["cycles"].number())});
    for (const Member& name : layer["operators"].items())
      run.layers.back().operators.push_back(name.text());
  }
  for (const Member& op :
       root.value.contains("operators") ? root["operators"].items() : std::vector<Member>{})
    run.operators.push_back(
        {op["name"].text(), op["type"].text(), saturate(op["cycles"].number())});
  run.machine = root["machine"]["name"].text();
  run.kind = root["machine"]["kind"].text();
  run.workload = root["workload"]["name"].text();
  run.hash = root["workload"]["hash"].text();
  run.clock_hz = root["machine"]["clock_hz"].number();
  root["machine"]["clock_hz"].require(run.clock_hz > 0, "a positive number");
  const Member config = root["config"];
  config.require(config.value.is_object(), "keys with their values");
  for (const auto& [key, entry] : config.value.items()) {
    run.config[key] = value_of(config[key]["value"]);
    if (entry.contains("origin") && entry["origin"] == "derived") run.derived.insert(key);
  }
  add_figures(run, root.value);
  return run;
}

}  // namespace

std::optional<double> StoredRun::figure(std::string_view key) const {
  for (const auto& [own, value] : figures) {
    if (own == key) return value;
  }
  return std::nullopt;
}

StoredRun read_stored_run(const std::string& path) {
  constexpr int64_t limit = 256 * kMiB;
  return parse_stored_run(read_text_file(path, limit), path);
}

StoredRun parse_stored_run(const std::string& text, const std::string& path) {
  return at_place(path, [&] {
    StoredRun run = run_of({parse_json<Json>(text, "; --json FILE writes a run's"), ""});
    run.path = path;
    return run;
  });
}

}  // namespace npusim
