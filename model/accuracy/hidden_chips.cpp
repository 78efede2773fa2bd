#include "accuracy/hidden_chips.hpp"

#include "accuracy/calibration/fit.hpp"
#include "core/containers.hpp"
#include "core/errors.hpp"

namespace npusim {
namespace {

std::vector<Measurement> figures_on(const std::vector<std::string>& workloads,
                                    std::string_view figures) {
  std::vector<Measurement> all;
  for (const std::string& workload : workloads) {
    for (const std::string_view figure : split(figures, ' ')) {
      Measurement& one = all.emplace_back();
      one.place = one.workload = workload;
      one.figure = figure;
      one.kind = figure == "cycles" ? "cycles" : "power";
    }
  }
  return all;
}

std::vector<Overrides> draw_chips(const Space& space, const HiddenChips& chips) {
  std::vector<Position> positions(chips.count, space.start());
  for (size_t k = 0; k < space.unknowns.size(); ++k) {
    const Vector draws = even_draws(chips.seed + " hidden " + space.unknowns[k].key(), chips.count);
    for (size_t i = 0; i < draws.size(); ++i)
      positions[i].point[k] = (2 * draws[i] - 1) * std::log(2);
  }
  for (size_t k = 0; k < space.choices.size(); ++k) {
    const OpenChoice& choice = space.choices[k];
    const Vector draws = even_draws(chips.seed + " hidden " + choice.parameter->key, chips.count);
    for (size_t i = 0; i < draws.size(); ++i)
      positions[i].picks[k] = saturate(draws[i] * real(count_of(choice.values)));
  }
  return mapped(positions, [&](const Position& position) {
    Overrides overrides = space.overrides_at(position);
    append(overrides, chips.withheld);
    return overrides;
  });
}

}  // namespace

std::vector<Checked> calibrate_to(const HiddenChips& chips, const WorkerOptions& workers) {
  const Config config = load_config(chips.config);
  // One predictor serves all chips, so that the runs at their common start are made once.
  const Predictor reports(figures_on(chips.measured,
                                     "cycles breakdown.compute breakdown.data_array breakdown.mac "
                                     "breakdown.data_external breakdown.data_ocm power.average_mw"),
                          config, workers);
  const Predictor questions(figures_on(chips.unseen, "cycles power.average_mw"), config, workers);
  const Indices reported = sequence<size_t>(0, reports.measurements().size());
  const Space space = space_of(config, reports, {}, false);
  std::vector<Checked> found;
  int64_t number = 0;
  for (const Overrides& chip : draw_chips(space, chips)) {
    const std::string name = fmt::format("chip {}", ++number);
    const std::vector<Prediction> exact = reports.predict_all(chip);
    const Vector draws = normal_draws(chips.seed + name, count_of(exact));
    const Vector values = mapped(
        reported, [&](size_t i) { return exact[i].value * std::exp(chips.noise * draws[i]); });
    const Fit fitted = fit(
        space, Evidence(reports, reported, values, chips.noise, space.overrides_at(space.start())),
        {});
    const std::vector<Prediction> truths = questions.predict_all(chip);
    const auto by_member = questions.predict(sequence<size_t>(0, truths.size()), fitted.members);
    for (size_t i = 0; i < truths.size(); ++i) {
      const Vector members = mapped(by_member, [&](const auto& own) { return own[i].value; });
      Checked& one = found.emplace_back(
          Checked{questions.measurements()[i], members[0], likely_range_of(members)});
      one.measured.config = "hidden";
      one.measured.label = name + ", " + label_of(one.measured);
      one.measured.value = truths[i].value;
    }
  }
  return found;
}

}  // namespace npusim
