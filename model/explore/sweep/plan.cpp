#include "explore/sweep/plan.hpp"

#include "core/errors.hpp"
#include "core/limits.hpp"
#include "core/log.hpp"
#include "driver/checking.hpp"
#include "explore/sweep/criteria.hpp"
#include "io/encoding.hpp"
#include "io/files.hpp"
#include "io/text.hpp"
#include "machines/common_parameters.hpp"

namespace npusim {
namespace {

int64_t whole_number_in(const SweepRequest::Text& stated, int64_t least) {
  const double number = parse_grouped_real(trim(stated.text)).value_or(-1);
  if (number < real(least) || number != std::floor(number))
    fail_at(stated.place, "expected a whole number from {} on, not {}", least, quote(stated.text));
  return parse_integer(trim(stated.text)).value_or(saturate(number));
}

}  // namespace

SweepPlan::SweepPlan(const SweepRequest& request)
    : files_(request.files), rewrite_(request.rewrite) {
  if (request.configs.empty() || request.workloads.empty())
    fail("a sweep needs a config and a workload; see 'gpnpu-sim sweep --help'");
  if (request.seed && !request.budget)
    fail_at(request.seed->place, "only a search has a seed; give a budget too");
  if (request.budget) budget_ = whole_number_in(*request.budget, 1);
  if (request.seed) seed_ = whole_number_in(*request.seed, 0);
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
      const int64_t workloads = count_of(request.workloads);
      if (designs_ * workloads > limits::kSearchedPoints / count_of(axis.steps))
        fail("the grid has more points than the limit of {}", with_commas(limits::kSearchedPoints));
      designs_ *= count_of(axis.steps);
      if (designs_to_run() * workloads > limits::kSweepPoints)
        fail("the sweep has more points than the limit of {}; {}",
             with_commas(limits::kSweepPoints),
             request.budget ? "lower the budget" : "--budget N searches a grid of any size");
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
  workloads_ = VariedWorkloads(request, configs_, varied_values_of(0));
  append(files_, workloads_.files());
  read_ahead();
  pin_named_files();
  if (const Criteria criteria(request); is_a_search())
    question_ = fmt::format("{} {} {}", seed_, criteria.goal_text(), criteria.constraints_text());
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

/// Reads each workload with the combinations of its varied options, so that a bad one is refused
/// before any point runs. Of very many, it takes an even sample, and points read the others.
void SweepPlan::read_ahead() {
  const int64_t most = is_a_search() ? 32 : 1024;
  // The axes that change how a workload is read, by the name of its stream if it has one.
  std::map<std::string, std::vector<const Axis*>> readers;
  for (const Axis& axis : axes_) {
    for (const std::string& text : axis.keys) {
      if (const VariedKey key(text); key.option != nullptr) append_once(readers[key.stream], &axis);
    }
  }
  for (const auto& [stream, axes] : readers) {
    const int64_t all =
        product(mapped(axes, [](const Axis* axis) { return count_of(axis->steps); }));
    const int64_t taken = std::min(all, most);
    for (int64_t i = 0; i < taken; ++i) {
      int64_t combination = scaled(all - 1, i, std::max<int64_t>(taken - 1, 1));
      VariedValues values;
      for (const Axis* axis : axes) {
        const std::vector<std::string>& step = axis->steps[combination % count_of(axis->steps)];
        combination /= count_of(axis->steps);
        for (size_t k = 0; k < step.size(); ++k) {
          const VariedKey key(axis->keys[k]);
          if (key.option != nullptr && key.stream == stream) values.emplace_back(key, step[k]);
        }
      }
      workloads_.read_ahead(values);
    }
  }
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
      if (!VariedKey(axis.keys[key]).is_of_configs()) continue;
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
  const bool has_scenario = workloads_.has_a_scenario();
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
  std::map<std::string, double> numbers;
  for (const auto& [key, value] : varied_values_of(design)) {
    if (!key.is_of_configs()) continue;
    const Config& base = base_of(design);
    const std::string column =
        plain_number_column(key.name, base.setting(key.name).parameter->unit);
    if (!column.empty()) numbers[column] = key.amount_in(value, base);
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

VariedValues SweepPlan::varied_values_of(int64_t design) const {
  const std::vector<std::string> values = values_of(design);
  VariedValues varied;
  for (const std::string& key : keys()) varied.emplace_back(VariedKey(key), values[varied.size()]);
  return varied;
}

Config SweepPlan::config_of(int64_t design) const {
  std::vector<std::string> overrides;
  for (const auto& [key, value] : varied_values_of(design)) {
    if (key.is_of_configs()) overrides.push_back(key.name + "=" + value);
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

Application SweepPlan::workload_of(int64_t point) const {
  return workloads_.under(varied_values_of(point / workloads()), point % workloads());
}

std::vector<Scenario> SweepPlan::outlines_of(int64_t design) const {
  if (!workloads_.has_a_scenario()) return {};
  return workloads_.outlines_under(varied_values_of(design));
}

Candidate SweepPlan::candidate_of(int64_t design, std::string name) const {
  Candidate candidate{std::move(name), config_of(design),
                      mapped(sequence<int64_t>(0, workloads()),
                             [&](int64_t i) { return workload_of(design * workloads() + i); })};
  for (Application& application : candidate.workloads)
    rewrite_as_asked(candidate.config, application);
  return candidate;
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
  for (int64_t i = 0; i < workloads(); ++i)
    all += fmt::format("\n{} {}", workloads_.name_of(i), workloads_.hash_of(i));
  for (int64_t point = 0; point < workloads(); ++point)
    all += join(texts_of(notices_of(point)), "\n");
  return npusim::fingerprint(all + question_);
}

}  // namespace npusim
