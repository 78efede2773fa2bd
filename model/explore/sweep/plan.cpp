#include "explore/sweep/plan.hpp"

#include "core/errors.hpp"
#include "core/limits.hpp"
#include "core/log.hpp"
#include "driver/checking.hpp"
#include "driver/request.hpp"
#include "explore/sweep/criteria.hpp"
#include "formats/model_config/model_config.hpp"
#include "io/encoding.hpp"
#include "io/files.hpp"
#include "io/shipped.hpp"
#include "io/text.hpp"
#include "machines/common_parameters.hpp"

namespace npusim {
namespace {

TypedOptions without_options_of_models(TypedOptions typed) {
  for (const WorkloadOption& option : workload_options()) {
    if (option.is_for_models()) typed.erase(option.key);
  }
  return typed;
}

bool applies_to_every_workload(const std::string& key) {
  const WorkloadOption* option = find_workload_option(key);
  return option != nullptr && option->scope == WorkloadOption::Scope::all;
}

int64_t batch_in(const std::string& text) { return workload_option("batch").number_in(text); }

/// Copies of a graph make a batch that is a multiple of its own. Any other change needs its file.
bool needs_its_file(const Workload& workload, TypedOptions varied) {
  const std::optional<std::string> batch = varied.value("batch");
  varied.erase("batch");
  return !varied.to_text().empty() || (batch && batch_in(*batch) % frames_of(workload.graph) != 0);
}

}  // namespace

SweepPlan::SweepPlan(const SweepRequest& request)
    : files_(request.files), rewrite_(request.rewrite) {
  if (request.configs.empty() || request.workloads.empty())
    fail("a sweep needs a config and a workload; see 'gpnpu-sim sweep --help'");
  load_configs(request);
  designs_ = count_of(configs_);
  for (const SweepRequest::Text& text : request.axes) {
    at_place(text.place, [&] {
      Axis axis;
      for (const Config& config : configs_) axis = parse_axis(text, config);
      for (const std::string& key : axis.keys) {
        if (contains(keys(), key) || std::count(axis.keys.begin(), axis.keys.end(), key) > 1)
          fail("{} is varied twice", quote(key));
      }
      designs_ *= count_of(axis.steps);
      if (designs_ * count_of(request.workloads) > limits::kSweepPoints)
        fail("the sweep has more points than the limit of {}", with_commas(limits::kSweepPoints));
      axes_.push_back(std::move(axis));
    });
  }
  std::vector<std::string> given = mapped(request.overrides, [](const SweepRequest::Text& stated) {
    return parse_override(stated.text).key;
  });
  for (const WorkloadOption& option : workload_options()) {
    if (!option.repeats() && request.reading.value(option.key)) given.push_back(option.key);
  }
  for (const std::string& key : keys()) {
    if (contains(given, key))
      warnings_.push_back(
          {"setting-unused",
           quote(key) + " is varied, so the value that is set for it does nothing"});
  }
  load_workloads(request);
  pin_named_files();
}

void SweepPlan::load_configs(const SweepRequest& request) {
  for (const std::string& name : request.configs) {
    Config config = load_config(name);
    std::vector<std::string> overrides;
    for (const SweepRequest::Text& stated : request.overrides) {
      Assignment assignment = parse_override(stated.text);
      assignment.place = stated.place;
      assignment.file = stated.file;
      // Set once with its own place first, so that an error names where the value was written.
      config.set(assignment);
      const Setting& setting = config.setting(assignment.key);
      overrides.push_back(assignment.key + "=" +
                          (setting.parameter->holds_words() ? setting.words : assignment.text));
    }
    // A slower clock would save the power that one constraint asks for, but miss another's time.
    if (has_a_frame_rate(config) && config.text("power.pace") == "best" &&
        Criteria(request).ask_for_quick_answers())
      overrides.emplace_back("power.pace=race");
    configs_.push_back(with_overrides(config, overrides));
    append(files_, configs_.back().files);
  }
  const std::vector<std::string> names =
      mapped(configs_, [](const Config& config) { return config.name; });
  for (size_t i = 0; i < names.size(); ++i) {
    if (std::count(names.begin(), names.end(), names[i]) > 1) configs_[i].name = request.configs[i];
  }
}

void SweepPlan::load_workloads(const SweepRequest& request) {
  const bool has_host =
      all_of(configs_, [](const Config& config) { return machine_of(config).has_host; });
  const auto parsed = [&](const TypedOptions& typed) {
    ReadOptions read = parse_read_options(typed);
    read.has_host = has_host;
    return read;
  };
  const ReadOptions options = parsed(request.reading);
  append(files_, options.kernels.files());
  const auto is_model = [](const std::string& name) {
    return workload_format_of(workload_path(name)) == WorkloadFormat::model_config;
  };
  // Options of a request, such as --prompt, apply only to the language models among the workloads.
  const bool has_a_model = any_of(request.workloads, is_model);
  const TypedOptions of_graphs =
      has_a_model ? without_options_of_models(request.reading) : request.reading;
  for (const std::string& name : request.workloads) {
    if (names_a_scenario(name)) {
      add_scenario(name, request);
      continue;
    }
    files_.push_back(workload_path(name));
    Workload workload = load_workload(name, is_model(name) ? options : parsed(of_graphs));
    if (all_of(configs_,
               [](const Config& config) { return machine_of(config).decoder_facts == nullptr; }))
      check_runs_blocks(configs_[0], workload);
    // The points may have images, and each then tells whether it runs text alone.
    for (const Diagnostic& notice : workload.notices) {
      if (notice.kind != "text-only") log_diagnostics(all_at(name, {notice}));
    }
    workloads_.emplace_back(std::move(workload));
  }
  const auto name_of = [](Application& application) -> std::string& {
    return std::visit([](auto& held) -> std::string& { return held.name; }, application);
  };
  for (Application& application : workloads_) names_.push_back(name_of(application));
  const std::vector<std::string> names = names_;
  for (size_t i = 0; i < names.size(); ++i) {
    if (std::count(names.begin(), names.end(), names[i]) > 1)
      names_[i] = name_of(workloads_[i]) = request.workloads[i];
  }
  for (const std::string& key : keys()) {
    const WorkloadOption* option = find_workload_option(key);
    if (option != nullptr && option->is_for_models() && !has_a_model)
      fail("{} can be varied only for a language model's config.json", quote(key));
  }
  reread_graphs([&](size_t index, const TypedOptions& varied) {
    TypedOptions typed = of_graphs;
    typed.add(varied);
    return load_workload(request.workloads[index], parsed(typed));
  });
}

void SweepPlan::reread_graphs(const std::function<Workload(size_t, const TypedOptions&)>& read) {
  if (!any_of(keys(), applies_to_every_workload)) return;
  for (int64_t design = 0; design < designs_ / count_of(configs_); ++design) {
    const TypedOptions varied = without_options_of_models(varied_options(design));
    for (size_t i = 0; i < workloads_.size(); ++i) {
      const Workload& workload = std::get<Workload>(workloads_[i]);
      const std::pair key(varied.to_text(), i);
      if (!workload.generation && reread_.count(key) == 0 && needs_its_file(workload, varied))
        reread_.emplace(key, read(i, varied));
    }
  }
}

void SweepPlan::add_scenario(const std::string& name, const SweepRequest& request) {
  refuse_options_for_a_scenario(name, request.reading);
  for (const std::string& key : keys()) {
    if (applies_to_every_workload(key))
      fail_at(name, "each stream of a scenario has its own {}, so {} cannot be varied", key,
              quote(key));
  }
  if (request.sets_frame_rate)
    fail_at(
        name,
        "a scenario's streams have their own rates, so --fps does not apply; require 'missed<=0'");
  Scenario scenario = load_scenario(name);
  if (all_of(configs_,
             [](const Config& config) { return machine_of(config).run_scenario == nullptr; }))
    check_runs_scenarios(configs_[0]);
  append(files_, scenario.files);
  workloads_.emplace_back(std::move(scenario));
}

/// Has each config read the files that it may name, so that no point sees an edit made during the
/// sweep.
void SweepPlan::pin_named_files() {
  for (const Config& config : configs_) {
    const auto pin = [&](const Parameter& parameter, const std::string& value) {
      if (parameter.kind != Parameter::Kind::path || !is_file(value)) return;
      config.named_file(value, limits::kOnnxStructureBytes);
      append_once(files_, value);
    };
    for (const Setting& setting : config.settings()) pin(*setting.parameter, setting.text());
    for_each_varied_value(pin);
  }
}

void SweepPlan::for_each_varied_value(
    const std::function<void(const Parameter&, const std::string&)>& visit) const {
  for (const Axis& axis : axes_) {
    for (size_t key = 0; key < axis.keys.size(); ++key) {
      if (workload_parameter(axis.keys[key]) != nullptr) continue;
      for (const std::vector<std::string>& step : axis.steps)
        visit(*configs_[0].setting(axis.keys[key]).parameter, step[key]);
    }
  }
}

std::vector<std::string> SweepPlan::keys() const {
  std::vector<std::string> keys;
  for (const Axis& axis : axes_) append(keys, axis.keys);
  return keys;
}

SweepLayout SweepPlan::layout() const {
  SweepLayout layout{keys()};
  const bool has_scenario = any_of(
      workloads_, [](const Application& one) { return std::holds_alternative<Scenario>(one); });
  const auto add_categories = [&](const Config& config) {
    const Machine& machine = machine_of(config);
    for (const CategoryName& category : machine.categories_of != nullptr
                                            ? machine.categories_of(config, has_scenario)
                                            : machine.categories)
      append_once(layout.extras, fmt::format("{}{}", kCategoryPrefix, category.name));
  };
  for (const Config& config : configs_) {
    add_categories(config);
    // A mode of the machine may bring categories of its own.
    for_each_varied_value([&](const Parameter& parameter, const std::string& value) {
      if (parameter.kind != Parameter::Kind::choice) return;
      Config varied = config;
      varied.set(parse_override(parameter.key + "=" + value));
      add_categories(varied);
    });
  }
  for (const auto& [column, number] : plain_numbers_of(0)) layout.extras.push_back(column);
  return layout;
}

std::map<std::string, double> SweepPlan::plain_numbers_of(int64_t design) const {
  const std::vector<std::string> all = keys();
  const std::vector<std::string> values = values_of(design);
  std::map<std::string, double> numbers;
  for (size_t i = 0; i < all.size(); ++i) {
    if (workload_parameter(all[i]) != nullptr) continue;
    const Parameter& parameter = *base_of(design).setting(all[i]).parameter;
    const std::string column = plain_number_column(all[i], parameter.unit);
    if (column.empty()) continue;
    const double number = parameter.parse(values[i]);
    numbers[column] = number == kAuto ? std::nan("") : number;
  }
  return numbers;
}

std::vector<std::string> SweepPlan::values_of(int64_t design) const {
  std::vector<std::string> values;
  for (auto axis = axes_.rbegin(); axis != axes_.rend(); ++axis) {
    const std::vector<std::string>& step = axis->steps[design % count_of(axis->steps)];
    values.insert(values.begin(), step.begin(), step.end());
    design /= count_of(axis->steps);
  }
  return values;
}

Config SweepPlan::config_of(int64_t design) const {
  const std::vector<std::string> all = keys();
  const std::vector<std::string> values = values_of(design);
  std::vector<std::string> overrides;
  for (size_t i = 0; i < all.size(); ++i) {
    if (workload_parameter(all[i]) == nullptr) overrides.push_back(all[i] + "=" + values[i]);
  }
  try {
    return with_overrides(base_of(design), overrides);
  } catch (const InputError& error) {
    // Varied values are applied as overrides, but the message must not name --set, which the user
    // did not type.
    Diagnostic cause = error.diagnostic();
    cause.places.erase(std::remove(cause.places.begin(), cause.places.end(), kOverridePlace),
                       cause.places.end());
    throw InputError(cause);
  }
}

TypedOptions SweepPlan::varied_options(int64_t design) const {
  const std::vector<std::string> all = keys();
  const std::vector<std::string> values = values_of(design);
  TypedOptions options;
  for (size_t i = 0; i < all.size(); ++i) {
    const Parameter* parameter = workload_parameter(all[i]);
    if (parameter == nullptr) continue;
    options.set(all[i], parameter->holds_words() ? values[i]
                                                 : parameter->format(parameter->parse(values[i])));
  }
  return options;
}

Application SweepPlan::workload_of(int64_t point) const {
  const size_t index = point % workloads();
  const auto* read = std::get_if<Workload>(&workloads_[index]);
  if (read == nullptr) return workloads_[index];
  const TypedOptions varied = varied_options(point / workloads());
  if (read->generation) return with_request(*read, parse_read_options(varied));
  const auto reread = reread_.find({without_options_of_models(varied).to_text(), index});
  if (reread != reread_.end()) return reread->second;
  Workload workload = *read;
  if (const std::optional<std::string> batch = varied.value("batch"))
    workload.copies = batch_in(*batch) / frames_of(workload.graph);
  return workload;
}

std::vector<Diagnostic> SweepPlan::notices_of(int64_t point) const {
  return std::visit([](const auto& held) { return npusim::notices_of(held); },
                    workloads_[point % workloads()]);
}

void SweepPlan::rewrite_as_asked(Config& config, Application& application) const {
  if (!rewrite_ || !std::holds_alternative<Workload>(application)) return;
  Rewritten job = rewrite(config, std::get<Workload>(application), false);
  config = std::move(job.config);
  application = std::move(job.workload);
}

std::string SweepPlan::fingerprint() const {
  std::string all = fmt::format("{} {}", version(), rewrite_);
  const auto add = [&](const Config& config, const Parameter& parameter, const std::string& value) {
    const bool names_a_file = parameter.kind == Parameter::Kind::path && is_file(value);
    all += fmt::format("\n{}={}", parameter.key,
                       names_a_file ? npusim::fingerprint(decode_text(
                                          config.named_file(value, limits::kOnnxStructureBytes)))
                                    : value);
  };
  for (const Config& config : configs_) {
    all += '\n' + config.name;
    for (const Setting& setting : config.settings())
      add(config, *setting.parameter, setting.text());
  }
  for (const Axis& axis : axes_) {
    all += '\n' + join(axis.keys, "+");
    for (const std::vector<std::string>& step : axis.steps) all += ',' + join(step, "+");
  }
  for_each_varied_value([&](const Parameter& parameter, const std::string& value) {
    add(configs_[0], parameter, value);
  });
  for (const Application& application : workloads_)
    std::visit([&](const auto& held) { all += fmt::format("\n{} {}", held.name, held.hash); },
               application);
  for (int64_t point = 0; point < workloads(); ++point)
    all += join(texts_of(notices_of(point)), "\n");
  return npusim::fingerprint(all);
}

}  // namespace npusim
