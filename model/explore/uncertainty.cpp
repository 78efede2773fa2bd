#include "explore/uncertainty.hpp"

#include <map>
#include <random>

#include "core/errors.hpp"
#include "io/text.hpp"
#include "machines/common_parameters.hpp"

namespace npusim {
namespace {

constexpr int64_t kSamples = 64;
/// Samples stay within this factor of a parameter's value, as its valid range is far wider than is
/// plausible.
constexpr double kSpread = 2;

/// A position from 0 to 1 for each sample, as in Latin hypercube sampling. The key seeds the order,
/// so that all candidates get the same samples.
std::vector<double> positions_of(const std::string& key) {
  std::seed_seq seed(key.begin(), key.end());
  std::mt19937 dice(seed);
  std::vector<double> positions =
      mapped(sequence<int64_t>(0, kSamples), [](int64_t i) { return (real(i) + 0.5) / kSamples; });
  for (size_t i = positions.size() - 1; i > 0; --i)
    std::swap(positions[i], positions[dice() % (i + 1)]);
  return positions;
}

/// Of the values that are derived, only times count: an area or an energy follows from parameters
/// that are sampled themselves.
bool is_uncertain(const Setting& setting) {
  const Unit unit = setting.parameter->unit;
  return setting.origin == Origin::assumed || setting.origin == Origin::fitted ||
         (setting.origin == Origin::derived && (unit == Unit::cycles || unit == Unit::time));
}

std::vector<Setting> uncertain_settings(const Config& config) {
  std::vector<Setting> settings;
  std::copy_if(config.settings().begin(), config.settings().end(), std::back_inserter(settings),
               [&](const Setting& s) {
                 return is_uncertain(s) && s.parameter->kind == Parameter::Kind::quantity &&
                        s.value > 0 && !s.parameter->is_a_choice_of_design && !s.is_overridden() &&
                        is_in_use(config, s.parameter->key);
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

/// One figure in each sample, at the worst over the workloads.
std::vector<double> samples_of(const std::vector<std::vector<Metrics>>& figures,
                               std::string_view name) {
  return mapped(figures, [&](const std::vector<Metrics>& sample) {
    return Criteria::worst_of(sample).at(metric_named(name));
  });
}

/// A quantile of the samples that ran. The others are NaN.
Value quantile_of(std::vector<double> values, double part) {
  values.erase(std::remove_if(values.begin(), values.end(), [](double v) { return std::isnan(v); }),
               values.end());
  std::sort(values.begin(), values.end());
  return values.empty() ? Value() : Value(values[std::llround(part * real(count_of(values) - 1))]);
}

/// A note for each reason for which some of a candidate's samples could not be judged.
std::vector<std::string> notes_on_unjudged(const std::string& name,
                                           const std::vector<std::vector<Metrics>>& figures,
                                           const Criteria& criteria) {
  std::map<std::string, int64_t> samples_by_reason;
  for (size_t sample = 1; sample < figures.size(); ++sample)
    ++samples_by_reason[criteria.why_not_compared(figures[sample])];
  samples_by_reason.erase("");
  return mapped(samples_by_reason, [&](const auto& entry) {
    return fmt::format("In {} of {} samples, {} cannot be judged: {}.", entry.second, kSamples,
                       name, entry.first);
  });
}

}  // namespace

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
                      {"wins", "Wins", candidates.size() > 1 ? Style::percent : Style::hidden}},
                     {}},
                    {}};
  const bool has_load = candidates[0].has_only_scenarios();
  if (has_load) {
    for (const char* key : {"fps", "fps_low", "fps_high"})
      found.table.columns[found.table.place_of(key)].style = Style::hidden;
    found.table.columns.insert(found.table.columns.begin() + 1,
                               {{"load", "Load", Style::percent},
                                {"load_low", "5%", Style::percent},
                                {"load_high", "95%", Style::percent},
                                {"latency_ms_high", "Worst ms, 95%", Style::number}});
  }
  std::vector<std::optional<std::pair<size_t, Metrics>>> winners(kSamples + 1);
  std::vector<std::string> unjudged;
  for (size_t index = 0; index < candidates.size(); ++index) {
    const std::vector<Setting> settings = uncertain_settings(resolved(candidates[index].config));
    const std::vector<std::vector<Metrics>> figures =
        rerun(candidates[index], samples_of(settings), workers);
    const std::vector<double> fps = samples_of(figures, "fps");
    const int64_t lost =
        std::count_if(fps.begin(), fps.end(), [](double v) { return std::isnan(v); });
    if (lost > 0)
      found.notes.push_back(
          fmt::format("{} cannot run in {} of the samples, which its interval leaves out.",
                      candidates[index].name, lost));
    append(unjudged, notes_on_unjudged(candidates[index].name, figures, criteria));
    const bool has_interval = !is_partly_timed(Criteria::worst_of(figures[0]));
    int64_t meets = 0;
    for (size_t sample = 1; sample < figures.size(); ++sample) {
      if (!criteria.are_met_by(figures[sample])) continue;
      ++meets;
      const Metrics worst = Criteria::worst_of(figures[sample]);
      auto& winner = winners[sample];
      if (!winner || criteria.prefers(worst, winner->second)) winner = {index, worst};
    }
    found.table.add_row({{"design", candidates[index].name},
                         {"fps", value_or_none(fps[0])},
                         {"fps_low", has_interval ? quantile_of(fps, 0.05) : Value()},
                         {"fps_high", has_interval ? quantile_of(fps, 0.95) : Value()},
                         {"rests_most_on", main_cause(settings, fps)},
                         {"meets", ratio(meets, kSamples)}});
    if (!has_load) continue;
    const std::vector<double> load = samples_of(figures, "load");
    found.table.at(index, "load") = value_or_none(load[0]);
    found.table.at(index, "load_low") = quantile_of(load, 0.05);
    found.table.at(index, "load_high") = quantile_of(load, 0.95);
    found.table.at(index, "latency_ms_high") = quantile_of(samples_of(figures, "latency"), 0.95);
  }
  const auto wins = [&](size_t index) {
    return std::count_if(winners.begin(), winners.end(),
                         [&](const auto& w) { return w && w->first == index; });
  };
  for (size_t index = 0; index < candidates.size(); ++index)
    found.table.at(index, "wins") = ratio(wins(index), kSamples);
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
    found.notes.push_back(fmt::format("In {} of {} samples, no design here {} {}.", kSamples - won,
                                      kSamples, unjudged.empty() ? "has" : "is known to have",
                                      criteria.constraints_text()));
  append(found.notes, unjudged);
  return found;
}

}  // namespace npusim
