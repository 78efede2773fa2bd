#include "explore/uncertainty.hpp"

#include <random>

#include "core/errors.hpp"
#include "io/text.hpp"
#include "machines/common_parameters.hpp"

namespace npusim {
namespace {

constexpr int64_t kSamples = 64;
/// A range says what is valid, which is far more than is plausible, so it is cut to this factor.
constexpr double kSpread = 2;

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
                        !s.parameter->is_a_choice_of_design && !s.is_overridden() &&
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
    found.table.add_row({{"design", candidates[index].name},
                         {"fps", value_or_none(fps[0])},
                         {"fps_low", quantile(0.05)},
                         {"fps_high", quantile(0.95)},
                         {"rests_most_on", main_cause(settings, fps)},
                         {"meets", ratio(meets, kSamples)}});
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
    found.notes.push_back(fmt::format("In {} of {} samples, no design here has {}.", kSamples - won,
                                      kSamples, criteria.constraints_text()));
  return found;
}

}  // namespace npusim
