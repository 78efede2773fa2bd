#include "accuracy/calibration/suggest.hpp"

#include "accuracy/calibration/evidence.hpp"
#include "core/containers.hpp"
#include "core/errors.hpp"
#include "results/writers.hpp"

namespace npusim {
namespace {

constexpr int64_t kUsualSizes[] = {8, 16, 32};

/// A run that could be measured, with each of its figures in each member.
struct Trial {
  std::string workload;
  std::optional<int64_t> side;
  std::vector<Vector> figures;
};

/// The figures that a report of this machine gives.
std::vector<std::string> reported_figures(const Result& result) {
  if (result.machine.kind != "gpnpu") return {"fps"};
  std::vector<std::string> figures{"cycles", "power.average_mw"};
  for (const auto& [name, cycles] : result.breakdown) figures.push_back("breakdown." + name);
  return figures;
}

/// Each of `figures` over the members, on the scale of a fit. A member that fails counts as the
/// first. Empty if that one fails.
std::vector<Vector> over_members(const Predictor& predictor, const Members& members) {
  const Indices rows = sequence<size_t>(0, predictor.measurements().size());
  if (!predictor.predict(rows, {{}})[0][0].failure.empty()) return {};
  const std::vector<Vector> by_member =
      Evidence(predictor, rows, Vector(rows.size(), 1), kUsualNoise, {})
          .simulate(members.overrides);
  return mapped(rows, [&](size_t row) {
    return mapped(by_member, [&](const Vector& own) {
      return std::isnan(own[row]) ? by_member[0][row] : own[row];
    });
  });
}

std::vector<Measurement> with_figures(Measurement run, const std::vector<std::string>& figures) {
  return mapped(figures, [&](const std::string& figure) {
    run.figure = figure;
    return run;
  });
}

std::vector<std::optional<int64_t>> sides_of(const Config& config, const SuggestOptions& options) {
  if (config.machine != "gpnpu") {
    if (!options.sizes.empty())
      fail_at("--sizes", "the {} machine has no array of PEs", config.machine);
    return {std::nullopt};
  }
  if (options.sizes.empty()) return {std::begin(kUsualSizes), std::end(kUsualSizes)};
  return {options.sizes.begin(), options.sizes.end()};
}

std::vector<Measurement> runs_to_try(const Measurement& question, const SuggestOptions& options) {
  std::vector<Measurement> runs;
  if (options.tries_the_question) runs.push_back(question);
  for (const std::string& name : options.candidates) {
    Measurement run;
    run.place = "--candidates";
    run.workload = name;
    if (!any_of(runs, [&](const Measurement& other) { return label_of(other) == label_of(run); }))
      runs.push_back(run);
  }
  return runs;
}

Table table_named(std::string key, std::string title, const Suggestions& suggestions) {
  return {std::move(key),
          {{"workload", std::move(title)},
           {"array", "Array"},
           {"fps_left", "FPS interval left", Style::percent},
           {"power_left", "Power interval left",
            suggestions.total_power ? Style::percent : Style::hidden}}};
}

/// Ranks trials by what they would leave of the question's intervals.
class Planner {
 public:
  Planner(std::vector<Vector> wanted, double noise) : wanted_(std::move(wanted)), noise_(noise) {}

  /// For FPS and then for power, the share of the interval's width that is left.
  Vector left_after(const Trial& trial) const {
    std::vector<Vector> observed = known_;
    append(observed, trial.figures);
    return mapped(wanted_, [&](const Vector& one) {
      return std::sqrt(variance_left(one, observed, noise_));
    });
  }
  void add_row(Table& table, const Trial& trial) const {
    const Vector left = left_after(trial);
    table.add_row({{"workload", trial.workload},
                   {"array", trial.side ? fmt::format("{0}x{0}", *trial.side) : ""},
                   {"fps_left", left[0]},
                   {"power_left", left.size() > 1 ? Value(left[1]) : Value()}});
  }
  void sort(std::vector<Trial>& trials) const {
    std::stable_sort(trials.begin(), trials.end(),
                     [&](const Trial& a, const Trial& b) { return left_after(a) < left_after(b); });
  }
  void take_as_measured(const Trial& trial) { append(known_, trial.figures); }

 private:
  std::vector<Vector> wanted_;
  double noise_;
  std::vector<Vector> known_;
};

void add_plan(Table& plan, Planner planner, std::vector<Trial> trials) {
  constexpr size_t most_steps = 3;
  constexpr double least_gain = 0.03;
  for (double left = 1; plan.rows.size() < most_steps && !trials.empty();) {
    planner.sort(trials);
    if (std::exchange(left, planner.left_after(trials[0])[0]) < left + least_gain) return;
    planner.add_row(plan, trials[0]);
    planner.take_as_measured(trials[0]);
    trials.erase(trials.begin());
  }
}

Interval interval_of_logs(const Vector& logarithms, double sign) {
  return likely_range_of(mapped(logarithms, [&](double one) { return std::exp(sign * one); }));
}

}  // namespace

Suggestions suggest(const Config& config, const Measurement& question,
                    const SuggestOptions& options, const WorkerOptions& workers) {
  const Members members = members_of(config);
  const Result usual = at_place(question.place, [&] {
    return run(config, load_workload(question.workload, parse_read_options(question.options)));
  });
  std::vector<std::string> asked{"fps"};
  if (!usual.millijoules.empty()) asked.emplace_back("power.total_mw");
  const std::vector<Vector> wanted =
      over_members(Predictor(with_figures(question, asked), config, workers), members);
  Suggestions found{fmt::format("{} on {}", label_of(question), config.name),
                    interval_of_logs(wanted[0], -1),
                    std::nullopt,
                    {},
                    {}};
  if (wanted.size() > 1) found.total_power = interval_of_logs(wanted[1], 1);

  std::vector<Trial> trials;
  for (Measurement tried : runs_to_try(question, options)) {
    for (const std::optional<int64_t> side : sides_of(config, options)) {
      if (side)
        tried.overrides = {fmt::format("array.rows={}", *side),
                           fmt::format("array.cols={}", *side)};
      const Predictor predictor(with_figures(tried, reported_figures(usual)), config, workers);
      Trial trial{label_of(tried), side, over_members(predictor, members)};
      if (!trial.figures.empty()) trials.push_back(std::move(trial));
    }
  }
  if (trials.empty()) fail_at("--candidates", "none of them runs on {}", config.name);
  const Planner planner(wanted, options.noise);
  planner.sort(trials);
  found.ranking = table_named("suggestions", "Measure one", found);
  for (const Trial& trial : trials) planner.add_row(found.ranking, trial);
  found.plan = table_named("plan", "Or these, in turn", found);
  add_plan(found.plan, planner, trials);
  return found;
}

std::string to_text(const Suggestions& suggestions) {
  std::string text = labelled("Question", suggestions.question) +
                     labelled("80% interval", to_text(suggestions.fps) + " FPS");
  if (suggestions.total_power)
    text += labelled("  of power", to_text(*suggestions.total_power) + " mW with DRAM");
  text += '\n' + to_text(suggestions.ranking) + '\n';
  if (suggestions.plan.rows.size() > 1) text += to_text(suggestions.plan) + '\n';
  if (suggestions.plan.rows.empty())
    text += labelled("-", "None of these would narrow the interval of the FPS by much.", 2);
  return text +
         labelled("-",
                  "What is left is a share of the interval's present width. It is an estimate "
                  "from the members, for a run's whole report.",
                  2);
}

std::vector<Figure> figures_of(const Suggestions& suggestions) {
  std::vector<Figure> figures{datum("question", suggestions.question),
                              datum("fps_interval.low", suggestions.fps.low),
                              datum("fps_interval.high", suggestions.fps.high)};
  if (suggestions.total_power)
    append(figures, {datum("total_power_interval.low", suggestions.total_power->low),
                     datum("total_power_interval.high", suggestions.total_power->high)});
  return figures;
}

}  // namespace npusim
