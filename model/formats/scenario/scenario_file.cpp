#include "formats/scenario/scenario_file.hpp"

#include <map>

#include "config/parameter.hpp"
#include "core/errors.hpp"
#include "core/log.hpp"
#include "formats/workload_file.hpp"
#include "formats/yaml_options.hpp"
#include "io/files.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

using ScenarioStream = Scenario::Stream;

double parsed(const YamlNode& entry, std::string_view text, const Parameter& parameter) {
  return at_place(entry.place,
                  [&] { return at_place(parameter.key, [&] { return parameter.parse(text); }); });
}

/// The entry of a section under the parameter's key, if there is one.
std::optional<double> value_in(const YamlNode& section, const Parameter& parameter) {
  const YamlNode* entry = section.find(parameter.key);
  if (entry == nullptr) return std::nullopt;
  return parsed(*entry, entry->scalar(), parameter);
}

Parameter ranged(std::string key, Unit unit, std::string_view least, std::string_view most) {
  return quantity(std::move(key), unit, "", {least, most}, Origin::chosen, "");
}

const Parameter& of_streams(std::string_view key) { return *find_stream_parameter(key); }

/// A number or a fraction, with an optional unit.
double rate_in(const YamlNode& entry) {
  const std::string_view text = trim(entry.scalar());
  if (split(text, ',').size() == 2 && !has_part(text, "."))
    fail_at(entry.place,
            "rate: the comma in {} is ambiguous; write a decimal point and no separators",
            quote(text));
  const auto number_of = [&](std::string_view part) {
    const bool is_frequency = ends_with(lower(part), "hz");
    if (ends_with(lower(part), "fps")) part.remove_suffix(3);
    return at_place(entry.place, [&] {
      return at_place("rate", [&] {
        return parse_unrounded(part, is_frequency ? Unit::frequency : Unit::number);
      });
    });
  };
  const size_t slash = text.find('/');
  double rate = 0;
  if (slash == std::string_view::npos) {
    rate = number_of(text);
  } else {
    // The unit follows the divisor, and applies to the whole fraction.
    const std::string_view below = trim(text.substr(slash + 1));
    const size_t unit = std::min(below.find_first_not_of("0123456789."), below.size());
    const double divisor = parse_real(below.substr(0, unit)).value_or(0);
    if (divisor <= 0)
      fail_at(entry.place, "rate: expected a number or a fraction such as 30000/1001, not {}",
              quote(text));
    rate =
        number_of(fmt::format("{}{}", trim(text.substr(0, slash)), below.substr(unit))) / divisor;
  }
  return parsed(entry, fmt::format("{}", rate), of_streams("rate"));
}

double phase_in(const YamlNode& stream, double rate) {
  const double phase = value_in(stream, of_streams("phase")).value_or(0);
  if (phase * rate > 1 - 1e-9)
    fail_at(stream.required("phase").place,
            "phase: {} is not within the stream's period of {:.4g} ms; the same place in the "
            "period is {:.4g}ms",
            quote(stream.required("phase").scalar()), 1e3 / rate,
            1e3 * std::max(phase - std::floor(phase * rate + 1e-9) / rate, 0.0));
  return phase;
}

std::vector<int64_t> cores_in(const YamlNode& entry) {
  if (entry.kind != YamlNode::Kind::list || entry.children.empty())
    fail_at(entry.place, "cores takes a list of the cores' numbers, such as [0] or [0, 1]");
  std::vector<int64_t> cores;
  for (const std::string& text : entry.scalars()) {
    const int64_t core = saturate(parsed(entry, text, ranged("cores", Unit::count, "0", "63")));
    if (contains(cores, core)) fail_at(entry.place, "core {} is listed twice", core);
    cores.push_back(core);
  }
  std::sort(cores.begin(), cores.end());
  return cores;
}

/// By their file and options.
using WorkloadsRead = std::map<std::string, Workload>;

class ScenarioReader {
 public:
  ScenarioReader(const YamlNode& root, const std::string& path) : root_(root), path_(path) {}

  /// The scenario without its workloads.
  Scenario outline() && {
    read_outline();
    return std::move(scenario_);
  }

  /// All that can be wrong with the file is found before any workload is read. Workloads that are
  /// not among `known` are added to `added`. Only a first reading tells of their notices.
  Scenario read(const WorkloadsRead& known, WorkloadsRead& added) && {
    read_outline();
    const std::vector<YamlNode>& entries = stream_entries();
    for (size_t i = 0; i < entries.size(); ++i)
      scenario_.streams[i].workload = workload_in(entries[i], known, added);
    scenario_.hash = hash();
    return std::move(scenario_);
  }

 private:
  void read_outline() {
    root_.check_version(kScenarioVersion, "scenario");
    root_.allow_only({"version", "name", "policy", "preempt", "horizon", "streams"});
    read_scheduling();
    const std::vector<YamlNode>& entries = stream_entries();
    for (const YamlNode& entry : entries) scenario_.streams.push_back(stream_in(entry));
    for (size_t i = 0; i < entries.size(); ++i) link(scenario_.streams[i], entries[i]);
    for (size_t i = 0; i < entries.size(); ++i) follow_chain(scenario_.streams[i], entries[i]);
    check_size();
    scenario_.files = {path_};
  }

  void read_scheduling() {
    const YamlNode* name = root_.find("name");
    scenario_.name = name != nullptr ? name->scalar() : stem_of(path_);
    // In the order of the enumeration.
    const Parameter policy =
        choice("policy", {"priority", "deadline", "arrival"}, Origin::chosen, "");
    scenario_.policy = static_cast<Scenario::Policy>(value_in(root_, policy).value_or(0));
    scenario_.preempts =
        value_in(root_, flag("preempt", false, Origin::chosen, "")).value_or(0) != 0;
    scenario_.horizon = value_in(root_, ranged("horizon", Unit::time, "1us", "1000s"));
  }

  const std::vector<YamlNode>& stream_entries() const {
    const YamlNode& list = root_.required("streams");
    const auto is_section = [](const YamlNode& entry) {
      return entry.kind == YamlNode::Kind::section;
    };
    if (list.kind != YamlNode::Kind::list || list.children.empty() ||
        !all_of(list.children, is_section))
      fail_at(list.place,
              "streams takes a list of entries such as '- {{name: detect, workload: yolo26n, rate: "
              "30}}'");
    if (count_of(list.children) > limits::kStreams)
      fail_at(list.place, "there are more streams than the limit of {}", limits::kStreams);
    return list.children;
  }

  ScenarioStream stream_in(const YamlNode& entry) const {
    entry.allow_only(with_option_keys(
        {"name", "workload", "rate", "after", "count", "phase", "deadline", "priority", "cores"}));
    ScenarioStream stream;
    stream.place = entry.place;
    const YamlNode* name = entry.find("name");
    const std::string& workload = entry.required("workload").scalar();
    stream.name = name != nullptr ? name->scalar() : stem_of(workload);
    if (trim(stream.name).empty()) fail_at(entry.place, "a stream's name cannot be empty");
    for (const ScenarioStream& other : scenario_.streams) {
      if (other.name == stream.name)
        fail_at(entry.place, "a stream named {} is already at {}", quote(stream.name), other.place);
    }
    const YamlNode* rate = entry.find("rate");
    if ((rate == nullptr) == (entry.find("after") == nullptr))
      fail_at(entry.place, "stream {} needs either 'rate' or 'after', and has {}",
              quote(stream.name), rate == nullptr ? "neither" : "both");
    if (const YamlNode* phase = entry.find("phase"); phase != nullptr && rate == nullptr)
      fail_at(phase->place, "only a stream with a rate has a phase");
    if (rate != nullptr) {
      stream.rate = rate_in(*rate);
      stream.phase = phase_in(entry, stream.rate);
    }
    stream.count = saturate(value_in(entry, of_streams("count")).value_or(1));
    stream.priority = saturate(value_in(entry, of_streams("priority")).value_or(0));
    if (const YamlNode* cores = entry.find("cores")) stream.cores = cores_in(*cores);
    return stream;
  }

  void link(ScenarioStream& stream, const YamlNode& entry) const {
    const YamlNode* after = entry.find("after");
    if (after == nullptr) return;
    const std::vector<std::string> names =
        mapped(scenario_.streams, [](const ScenarioStream& other) { return other.name; });
    const auto found = std::find(names.begin(), names.end(), after->scalar());
    if (found == names.end())
      fail_at(after->place, "no stream is named {}{}", quote(after->scalar()),
              did_you_mean(after->scalar(), names));
    stream.after = found - names.begin();
  }

  /// Takes the rate from the start of the stream's chain.
  void follow_chain(ScenarioStream& stream, const YamlNode& entry) const {
    std::vector<std::string> chain{quote(stream.name)};
    std::vector<const ScenarioStream*> seen{&stream};
    double jobs = real(stream.count);
    while (const std::optional<size_t> after = seen.back()->after) {
      const ScenarioStream& earlier = scenario_.streams[*after];
      chain.push_back(quote(earlier.name));
      if (contains(seen, &earlier))
        fail_at(entry.required("after").place,
                "the streams follow each other in a cycle, so none could start: {}",
                join(chain, " after "));
      seen.push_back(&earlier);
      jobs *= real(earlier.count);
    }
    stream.rate = seen.back()->rate;
    stream.jobs_a_period = saturate(jobs);
    stream.deadline = value_in(entry, of_streams("deadline")).value_or(1 / stream.rate);
  }

  void check_size() const {
    for (const ScenarioStream& stream : scenario_.streams) {
      if (stream.phase >= scenario_.horizon.value_or(HUGE_VAL))
        fail_at(stream.place, "stream {} first arrives after the horizon; lengthen that",
                quote(stream.name));
    }
    if (scenario_.jobs_within(0) > limits::kScenarioJobs)
      fail_at(root_.required("streams").place,
              "one arrival of each stream makes more jobs than the limit of {}; lower a count",
              with_commas(limits::kScenarioJobs));
    if (scenario_.jobs_within(scenario_.horizon.value_or(0)) > limits::kScenarioJobs)
      fail_at(root_.required("horizon").place,
              "more jobs than the limit of {} arrive within this horizon; shorten it",
              with_commas(limits::kScenarioJobs));
  }

  Workload workload_in(const YamlNode& entry, const WorkloadsRead& known, WorkloadsRead& added) {
    const YamlNode& named = entry.required("workload");
    const std::string file =
        file_named_in(named, named.scalar(), path_, {kWorkloads, kModels, kScenarios});
    if (extension_of(file) == ".yaml")
      fail_at(named.place, "a stream runs one network, and not a scenario or a config");
    const TypedOptions typed = read_options_in(entry, path_);
    const std::string key = file + typed.to_text();
    if (known.count(key) > 0) return known.at(key);
    if (added.count(key) > 0) return added.at(key);
    append_once(scenario_.files, file);
    Workload workload = at_place(entry.place, [&] {
      const ReadOptions options = parse_read_options(typed);
      append(scenario_.files, options.kernels.files());
      return load_workload(file, options);
    });
    if (workload.independent)
      fail_at(named.place, "{} is a list of separate kernels, and a job is one network",
              quote(named.scalar()));
    if (known.empty()) log_diagnostics(all_at(file, workload.notices));
    return added[key] = std::move(workload);
  }

  std::string hash() const {
    std::string all = fmt::format("{} {} {}", static_cast<int>(scenario_.policy),
                                  scenario_.preempts, scenario_.horizon.value_or(0));
    for (const ScenarioStream& s : scenario_.streams)
      all += fmt::format("\n{} {} {} {} {} {} {} {} {}", s.name, s.workload.hash,
                         s.after ? *s.after + 1 : 0, s.rate, s.count, s.phase, s.deadline,
                         s.priority, fmt::join(s.cores, ","));
    return fingerprint(all);
  }

  const YamlNode& root_;
  const std::string& path_;
  Scenario scenario_;
};

YamlNode entry_for(const StreamChange& change) {
  const std::string place = fmt::format("streams.{}.{}", change.stream, change.key);
  const auto scalar = [&](const std::string& text) {
    return YamlNode{YamlNode::Kind::scalar, change.key, place, text, {}};
  };
  if (change.values.size() == 1 && change.key != "cores") return scalar(change.values[0]);
  return {YamlNode::Kind::list, change.key, place, "", mapped(change.values, scalar)};
}

}  // namespace

const Parameter* find_stream_parameter(std::string_view key) {
  static const std::vector<Parameter> all{ranged("rate", Unit::number, "0.001", "1000000000"),
                                          ranged("count", Unit::count, "1", "1024"),
                                          ranged("phase", Unit::time, "0", "1000s"),
                                          ranged("deadline", Unit::time, "1ns", "1000s"),
                                          ranged("priority", Unit::count, "-1000000", "1000000")};
  const auto found =
      std::find_if(all.begin(), all.end(), [&](const Parameter& one) { return one.key == key; });
  return found == all.end() ? nullptr : &*found;
}

void check_values_of(const StreamChange& change) {
  const YamlNode entry = entry_for(change);
  if (change.key == "rate") {
    rate_in(entry);
  } else if (change.key != "cores") {
    parsed(entry, entry.scalar(), of_streams(change.key));
  } else if (!change.values.empty()) {
    cores_in(entry);
  }
}

ScenarioFile::ScenarioFile(const std::string& name) {
  log_phase("reading the scenario " + quote(name));
  path_ = find_file(name, kScenarios);
  root_ = parse_yaml(FileBytes(path_, limits::kConfigFileBytes).view(), path_, "a scenario");
  written_ = ScenarioReader(root_, path_).read({}, workloads_);
}

YamlNode ScenarioFile::root_with(const std::vector<StreamChange>& changes) const {
  YamlNode root = root_;
  std::vector<YamlNode>& streams =
      root.children[root_.find("streams") - root_.children.data()].children;
  for (const StreamChange& change : changes) {
    for (size_t i = 0; i < streams.size(); ++i) {
      if (written_.streams[i].name != change.stream) continue;
      std::vector<YamlNode>& entries = streams[i].children;
      if (const YamlNode* own = streams[i].find(change.key))
        entries.erase(entries.begin() + (own - entries.data()));
      if (!change.values.empty()) entries.push_back(entry_for(change));
    }
  }
  return root;
}

Scenario ScenarioFile::with(const std::vector<StreamChange>& changes) const {
  if (changes.empty()) return written_;
  WorkloadsRead added;
  return ScenarioReader(root_with(changes), path_).read(workloads_, added);
}

Scenario ScenarioFile::outline_with(const std::vector<StreamChange>& changes) const {
  return ScenarioReader(root_with(changes), path_).outline();
}

void ScenarioFile::read_ahead(const std::vector<StreamChange>& changes) {
  WorkloadsRead added;
  ScenarioReader(root_with(changes), path_).read(workloads_, added);
  workloads_.merge(added);
}

bool names_a_scenario(const std::string& name) {
  const std::string path = or_shipped(name, name, kScenarios);
  if (!contains(split(".yaml .yml", ' '), extension_of(path)) || !is_file(path)) return false;
  const YamlNode root = read_yaml_file(path, "a config, a sweep or a scenario");
  // A list under 'stream' is a misspelling, for the scenario's reader to report. A section of that
  // name is a config's.
  const YamlNode* stream = root.find("stream");
  if (stream != nullptr && stream->kind == YamlNode::Kind::list) return true;
  return any_of(split("streams policy preempt horizon", ' '),
                [&](std::string_view key) { return root.find(key) != nullptr; });
}

void refuse_options_for_a_scenario(const std::string& name, const TypedOptions& options) {
  const std::string given = options.to_text();
  if (!given.empty())
    fail_at(name, "this is a scenario, so{} belongs in one of its streams", printable(given));
}

Scenario load_scenario(const std::string& name) { return ScenarioFile(name).as_written(); }

Scenario parse_scenario(std::string_view bytes, const std::string& path) {
  WorkloadsRead added;
  return ScenarioReader(parse_yaml(bytes, path, "a scenario"), path).read({}, added);
}

}  // namespace npusim
