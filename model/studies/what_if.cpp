#include "studies/what_if.hpp"

#include <cstring>
#include <random>
#include "base/errors.hpp"
#include "base/text.hpp"

namespace npusim {
namespace {

using Overrides = std::vector<std::string>;
constexpr int64_t kSamples = 64;
/// A range says what is valid, which is far more than is plausible, so it is cut to this factor.
constexpr double kSpread = 2;

/// A variant that is too slow for --fps still has a speed to tell.
Metrics figures_of(const Config& config, const Workload& workload) {
  try {
    return metrics_of(run(config, workload));
  } catch (const CannotRun&) {
    const auto sets_a_rate = [](const Setting& s) {
      return s.parameter->key == "power.fps" && s.value > 0;
    };
    if (!any_of(config.settings(), sets_a_rate)) throw;
    return metrics_of(run(with_overrides(config, {"power.fps=0"}), workload));
  }
}

/// The figures of each workload under each set of overrides. They are NaN where it cannot run.
std::vector<std::vector<Metrics>> rerun(const Candidate& candidate,
                                        const std::vector<Overrides>& variants,
                                        const WorkerOptions& workers) {
  const int64_t workloads = count_of(candidate.workloads);
  const std::vector<TaskResult> results =
      run_in_workers(workers, count_of(variants) * workloads, [&](int64_t task) {
        const Metrics metrics =
            figures_of(with_overrides(candidate.config, variants[task / workloads]),
                       candidate.workloads[task % workloads]);
        return std::string(reinterpret_cast<const char*>(metrics.data()), sizeof metrics);
      });
  std::vector<std::vector<Metrics>> figures(variants.size());
  for (int64_t task = 0; task < count_of(results); ++task) {
    Metrics& metrics = figures[task / workloads].emplace_back(SweepRow::no_metrics());
    if (!results[task].failed)
      std::memcpy(metrics.data(), results[task].text.data(), sizeof metrics);
  }
  return figures;
}

/// From 0 to 1 for each sample, each in a stratum of its own. A key always gets the same ones.
std::vector<double> positions_of(const std::string& key) {
  std::seed_seq seed(key.begin(), key.end());
  std::mt19937 dice(seed);
  std::vector<double> positions =
      mapped(sequence<int64_t>(0, kSamples), [](int64_t i) { return (real(i) + 0.5) / kSamples; });
  for (size_t i = positions.size() - 1; i > 0; --i)
    std::swap(positions[i], positions[dice() % (i + 1)]);
  return positions;
}

std::vector<Setting> uncertain_settings(const Config& config) {
  std::vector<Setting> settings;
  std::copy_if(config.settings().begin(), config.settings().end(), std::back_inserter(settings),
               [&](const Setting& s) {
                 return (s.origin == Origin::assumed || s.origin == Origin::fitted) &&
                        s.parameter->kind == Parameter::Kind::quantity && s.value > 0 &&
                        !s.parameter->is_a_choice_of_design && s.place != "--set";
               });
  return settings;
}

/// The nominal values, and then the samples.
std::vector<Overrides> samples_of(const std::vector<Setting>& settings) {
  std::vector<Overrides> variants(kSamples + 1);
  for (const Setting& setting : settings) {
    const Parameter& parameter = *setting.parameter;
    const double least = std::max(parameter.least, setting.value / kSpread);
    const double most = std::min(parameter.most, setting.value * kSpread);
    const std::vector<double> positions = positions_of(parameter.key);
    for (size_t i = 0; i < positions.size(); ++i) {
      const double value = least * std::pow(most / least, positions[i]);
      variants[i + 1].push_back(parameter.key + "=" +
                                parameter.format(parameter.value_at(parameter.position_of(value))));
    }
  }
  return variants;
}

/// The key whose samples go most closely with the speed, or "".
std::string main_cause(const std::vector<Setting>& settings, const std::vector<double>& fps) {
  std::pair<double, std::string> strongest{1e-9, ""};
  for (const Setting& setting : settings) {
    const std::vector<double> positions = positions_of(setting.parameter->key);
    double covariance = 0;
    for (size_t i = 0; i < positions.size(); ++i)
      covariance +=
          std::isnan(fps[i + 1]) ? 0 : (positions[i] - 0.5) * std::log(fps[i + 1] / fps[0]);
    strongest = std::max(strongest, {std::abs(covariance), setting.parameter->key});
  }
  return strongest.second;
}

}  // namespace

Table sensitivity_of(const Candidate& candidate, const WorkerOptions& workers) {
  std::vector<Overrides> variants{{}};
  std::vector<std::vector<Value>> rows;
  for (const std::string_view resource : machine_of(candidate.config).resources) {
    const std::vector<std::string_view> keys = split(resource, '+');
    const Setting& first = candidate.config.setting(keys[0]);
    if (first.value == 0) continue;
    variants.push_back(mapped(keys, [&](std::string_view key) {
      const Setting& setting = candidate.config.setting(key);
      return fmt::format("{}={}", key, setting.parameter->format(2 * setting.value));
    }));
    rows.push_back({std::string(resource), first.parameter->format(2 * first.value)});
  }
  const std::vector<Metrics> figures =
      mapped(rerun(candidate, variants, workers), Criteria::worst_of);
  const Style cost_style =
      std::isnan(figures[0].at(metric_named("area"))) ? Style::hidden : Style::signed_percent;
  for (size_t i = 0; i < rows.size(); ++i) {
    rows[i].push_back(value_or_none(figures[i + 1].at(metric_named("fps"))));
    for (const char* name : {"fps", "power", "area"})
      rows[i].push_back(value_or_none(
          figures[i + 1].at(metric_named(name)) / figures[0].at(metric_named(name)) - 1));
  }
  std::stable_sort(rows.begin(), rows.end(),
                   [](const auto& a, const auto& b) { return number_in(a[2]) > number_in(b[2]); });
  return {"sensitivity",
          {{"resource", "Doubling"},
           {"value", "To"},
           {"fps", "FPS", Style::number},
           {"fps_change", "Speed", Style::signed_percent},
           {"power_change", "Power", cost_style},
           {"area_change", "Area", cost_style}},
          rows};
}

Uncertainty uncertainty_of(const std::vector<Candidate>& candidates, const Criteria& criteria,
                           const WorkerOptions& workers) {
  const Style contest_style =
      candidates.size() > 1 || criteria.has_constraints() ? Style::percent : Style::hidden;
  Uncertainty found{{"uncertainty",
                     {{"design", "Uncertainty"},
                      {"fps", "FPS", Style::number},
                      {"fps_low", "5%", Style::number},
                      {"fps_high", "95%", Style::number},
                      {"rests_most_on", "Rests most on"},
                      {"meets", "Meets", contest_style},
                      {"wins", "Wins", contest_style}},
                     {}},
                    {}};
  std::vector<std::optional<std::pair<size_t, Metrics>>> winners(kSamples + 1);
  for (size_t index = 0; index < candidates.size(); ++index) {
    const std::vector<Setting> settings = uncertain_settings(candidates[index].config);
    const std::vector<std::vector<Metrics>> figures =
        rerun(candidates[index], samples_of(settings), workers);
    const std::vector<double> fps = mapped(figures, [](const auto& sample) {
      return Criteria::worst_of(sample).at(metric_named("fps"));
    });
    std::vector<double> sorted;
    std::copy_if(fps.begin(), fps.end(), std::back_inserter(sorted),
                 [](double value) { return !std::isnan(value); });
    std::sort(sorted.begin(), sorted.end());
    if (const size_t lost = fps.size() - sorted.size(); lost > 0)
      found.notes.push_back(
          fmt::format("{} cannot run in {} of the samples, which its interval leaves out.",
                      candidates[index].name, lost));
    const auto quantile = [&](double part) {
      return sorted.empty() ? Value()
                            : Value(sorted[std::llround(part * real(count_of(sorted) - 1))]);
    };
    int64_t meets = 0;
    for (size_t sample = 1; sample < figures.size(); ++sample) {
      if (!criteria.are_met_by(figures[sample])) continue;
      ++meets;
      const Metrics worst = Criteria::worst_of(figures[sample]);
      auto& winner = winners[sample];
      if (!winner || criteria.prefers(worst, winner->second)) winner = {index, worst};
    }
    found.table.rows.push_back({candidates[index].name, value_or_none(fps[0]), quantile(0.05),
                                quantile(0.95), main_cause(settings, fps), ratio(meets, kSamples)});
  }
  const auto wins = [&](size_t index) {
    return std::count_if(winners.begin(), winners.end(),
                         [&](const auto& w) { return w && w->first == index; });
  };
  for (size_t index = 0; index < candidates.size(); ++index)
    found.table.rows[index].emplace_back(ratio(wins(index), kSamples));
  found.notes.push_back(
      fmt::format("The interval is over {} samples, with each assumed or fitted parameter anywhere "
                  "in its range within a factor of {:g} "
                  "of its value. The samples are not refitted, and errors in the model's structure "
                  "are not in it.",
                  kSamples, kSpread));
  const int64_t won =
      std::count_if(winners.begin(), winners.end(), [](const auto& w) { return w.has_value(); });
  if (candidates.size() > 1) {
    found.notes.push_back(wins(0) == won ? "The winner does not change in any sample."
                                         : fmt::format("The winner changes in {} of {} samples.",
                                                       won - wins(0), kSamples));
  }
  if (won < kSamples && criteria.has_constraints())
    found.notes.push_back(fmt::format("In {} of {} samples, no design here has {}.", kSamples - won,
                                      kSamples, criteria.constraints_text()));
  return found;
}

}  // namespace npusim
