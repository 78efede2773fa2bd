#include "explore/sweep/varied_workloads.hpp"

#include "core/errors.hpp"
#include "core/log.hpp"
#include "driver/request.hpp"
#include "formats/model_config/model_config.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

TypedOptions without_options_of_models(TypedOptions typed) {
  for (const WorkloadOption& option : workload_options()) {
    if (option.is_for_models()) typed.erase(option.key);
  }
  return typed;
}

int64_t batch_in(const std::string& text) { return workload_option("batch").number_in(text); }

/// Copies of a graph make a batch that is a multiple of its own. Any other change needs its file.
bool needs_its_file(const Workload& workload, TypedOptions varied) {
  const std::optional<std::string> batch = varied.value("batch");
  varied.erase("batch");
  return !varied.to_text().empty() || (batch && batch_in(*batch) % frames_of(workload.graph) != 0);
}

TypedOptions options_among(const VariedValues& values) {
  TypedOptions options;
  for (const auto& [key, value] : values) {
    if (!key.stream.empty() || key.option == nullptr) continue;
    for (const std::string& entry : key.entries_in(value)) options.set(key.name, entry);
  }
  return options;
}

std::vector<StreamChange> changes_among(const VariedValues& values) {
  std::vector<StreamChange> changes;
  for (const auto& [key, value] : values) {
    if (!key.stream.empty()) changes.push_back({key.stream, key.name, key.entries_in(value)});
  }
  return changes;
}

/// A graph with symbolic sizes cannot be read without these.
TypedOptions sizes_among(const VariedValues& values) {
  TypedOptions options = options_among(values);
  for (const WorkloadOption& option : workload_options()) {
    if (option.scope != WorkloadOption::Scope::graphs) options.erase(option.key);
  }
  return options;
}

bool names_a_model(const std::string& name) {
  return workload_format_of(workload_path(name)) == WorkloadFormat::model_config;
}

}  // namespace

VariedWorkloads::VariedWorkloads(const SweepRequest& request, const std::vector<Config>& configs,
                                 const VariedValues& first)
    : given_(request.workloads),
      files_(parse_read_options(request.reading).kernels.files()),
      has_host_(all_of(configs, [](const Config& config) { return machine_of(config).has_host; })) {
  // Options of a request, such as --prompt, apply only to the language models among the workloads.
  const bool has_a_model = any_of(given_, names_a_model);
  of_graphs_ = has_a_model ? without_options_of_models(request.reading) : request.reading;
  for (const std::string& name : given_) {
    const size_t index = names_.size();
    if (names_a_scenario(name)) {
      add_scenario(name, request, configs, first);
      continue;
    }
    files_.push_back(workload_path(name));
    Workload workload =
        names_a_model(name) ? read(index, request.reading) : read_graph(index, sizes_among(first));
    if (all_of(configs,
               [](const Config& config) { return machine_of(config).decoder_facts == nullptr; }))
      check_runs_blocks(configs[0], workload);
    // The points may have images, and each then tells whether it runs text alone.
    for (const Diagnostic& notice : workload.notices) {
      if (notice.kind != "text-only") log_diagnostics(all_at(name, {notice}));
    }
    names_.push_back(workload.name);
    workloads_.emplace(index, std::move(workload));
  }
  const std::vector<std::string> names = names_;
  for (size_t i = 0; i < names.size(); ++i) {
    if (std::count(names.begin(), names.end(), names[i]) > 1) names_[i] = given_[i];
  }
  for (auto& [index, workload] : workloads_) workload.name = names_[index];
  for (const auto& [key, value] : first) check_fits(key, has_a_model);
}

void VariedWorkloads::add_scenario(const std::string& name, const SweepRequest& request,
                                   const std::vector<Config>& configs, const VariedValues& first) {
  refuse_options_for_a_scenario(name, request.reading);
  for (const auto& [key, value] : first) {
    if (key.stream.empty() && key.option != nullptr && !key.option->is_for_models())
      fail_at(name, "each stream of a scenario has its own {0}, so vary streams.NAME.{0}",
              key.name);
  }
  if (request.sets_frame_rate)
    fail_at(
        name,
        "a scenario's streams have their own rates, so --fps does not apply; require 'missed<=0'");
  const Scenario& scenario = scenarios_.try_emplace(names_.size(), name).first->second.as_written();
  if (all_of(configs,
             [](const Config& config) { return machine_of(config).run_scenario == nullptr; }))
    check_runs_scenarios(configs[0]);
  append(files_, scenario.files);
  names_.push_back(scenario.name);
}

void VariedWorkloads::check_fits(const VariedKey& key, bool has_a_model) const {
  if (key.is_of_configs()) return;
  if (key.stream.empty()) {
    if (key.option->is_for_models() && !has_a_model)
      fail("{} can be varied only for a language model's config.json{}", quote(key.name),
           has_a_scenario() ? "; for a stream, vary streams.NAME." + key.name : "");
    if (key.option->scope == WorkloadOption::Scope::graphs && has_a_model)
      fail("{} can be varied only for graphs; for a language model, vary prompt or image",
           quote(key.name));
    return;
  }
  const std::string place = fmt::format("streams.{}.{}", key.stream, key.name);
  std::vector<std::string> names;
  for (const auto& [index, file] : scenarios_) {
    for (const Scenario::Stream& stream : file.as_written().streams) {
      append_once(names, stream.name);
      if (stream.name == key.stream && stream.after && (key.name == "rate" || key.name == "phase"))
        fail_at(place, "this stream follows {}, and so has no {} of its own",
                quote(file.as_written().streams[*stream.after].name), key.name);
    }
  }
  if (names.empty()) fail_at(place, "only a scenario has streams, and this sweep has no scenario");
  if (!contains(names, key.stream))
    fail_at(place, "no stream is named {}; use {}", quote(key.stream),
            join(mapped(names, quote), ", "));
}

Workload VariedWorkloads::read(size_t index, const TypedOptions& options) const {
  ReadOptions parsed = parse_read_options(options);
  parsed.has_host = has_host_;
  return load_workload(given_[index], parsed);
}

Workload VariedWorkloads::read_graph(size_t index, const TypedOptions& varied) const {
  TypedOptions options = of_graphs_;
  options.add(varied);
  return read(index, options);
}

void VariedWorkloads::read_ahead(const VariedValues& values) {
  const TypedOptions varied = without_options_of_models(options_among(values));
  for (const auto& [index, workload] : workloads_) {
    const std::pair key(varied.to_text(), index);
    if (!workload.generation && reread_.count(key) == 0 && needs_its_file(workload, varied))
      reread_.emplace(key, read_graph(index, varied));
  }
  if (const std::vector<StreamChange> changes = changes_among(values); !changes.empty()) {
    for (auto& [index, file] : scenarios_) file.read_ahead(changes);
  }
}

Application VariedWorkloads::under(const VariedValues& values, size_t index) const {
  if (scenarios_.count(index) > 0) {
    Scenario scenario = scenarios_.at(index).with(changes_among(values));
    scenario.name = names_[index];
    return scenario;
  }
  const Workload& first = workloads_.at(index);
  if (first.generation) return with_request(first, parse_read_options(options_among(values)));
  const TypedOptions varied = without_options_of_models(options_among(values));
  if (needs_its_file(first, varied)) {
    const auto kept = reread_.find({varied.to_text(), index});
    return kept != reread_.end() ? kept->second : read_graph(index, varied);
  }
  Workload workload = first;
  if (const std::optional<std::string> batch = varied.value("batch"))
    workload.copies = batch_in(*batch) / frames_of(workload.graph);
  return workload;
}

std::vector<Scenario> VariedWorkloads::outlines_under(const VariedValues& values) const {
  return mapped(scenarios_, [&](const auto& entry) {
    return entry.second.outline_with(changes_among(values));
  });
}

const std::string& VariedWorkloads::hash_of(size_t index) const {
  return scenarios_.count(index) > 0 ? scenarios_.at(index).as_written().hash
                                     : workloads_.at(index).hash;
}

std::vector<Diagnostic> VariedWorkloads::notices_of(size_t index) const {
  return scenarios_.count(index) > 0 ? npusim::notices_of(scenarios_.at(index).as_written())
                                     : npusim::notices_of(workloads_.at(index));
}

}  // namespace npusim
