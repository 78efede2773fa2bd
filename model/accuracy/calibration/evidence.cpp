#include "accuracy/calibration/evidence.hpp"

#include <set>

#include "core/containers.hpp"

namespace npusim {
namespace {

struct Use {
  std::string_view figure;
  Aspect aspect;
  bool is_a_rate = false;
  /// Set where the figure hangs on details of the vendor's compiler that the model leaves out.
  double noise = 0;
};

constexpr Use kUses[] = {{"cycles", Aspect::time},
                         {"latency_ms", Aspect::time},
                         {"fps", Aspect::time, true},
                         {"mac_utilization", Aspect::time, true},
                         {"ii", Aspect::time},
                         {"llm.ttft_ms", Aspect::time},
                         {"llm.tokens_per_s", Aspect::time, true},
                         {"traffic.ext_read_bytes", Aspect::memory},
                         {"memory.ocm_peak_bytes", Aspect::memory, false, 0.1},
                         {"memory.lrm_peak_bytes", Aspect::memory, false, 0.15},
                         {"regions", Aspect::memory, false, 0.2},
                         {"power.average_mw", Aspect::power},
                         {"power.total_mw", Aspect::power},
                         {"power.energy_mj_per_frame", Aspect::power}};

const Use* use_of(const Measurement& measurement) {
  const std::string_view figure =
      measurement.is_a_category() ? "cycles" : std::string_view(measurement.figure);
  const Use* use = std::find_if(std::begin(kUses), std::end(kUses),
                                [&](const Use& one) { return one.figure == figure; });
  return use == std::end(kUses) ? nullptr : use;
}

/// Cycles jump between categories and operators wherever the compiler decides otherwise, which a
/// slight change of any cost can cause. A fit takes that as more noise.
constexpr double kJumps = 0.015;

/// A part far below this share of its run's cycles counts as nothing.
double floor_share_of(const Measurement& measurement) {
  if (measurement.is_of_a_part()) return 0.001;
  return measurement.is_a_category() ? 0.01 : 0;
}

}  // namespace

bool restates_the_cycles(const Measurement& measurement) {
  return !measurement.is_of_a_part() &&
         contains(split("cycles latency_ms fps mac_utilization", ' '), measurement.figure);
}

std::string_view name_of(Aspect aspect) {
  constexpr std::array names{"time", "memory", "power"};
  return names.at(static_cast<size_t>(aspect));
}

std::optional<Aspect> aspect_of(const Measurement& measurement) {
  const Use* use = use_of(measurement);
  return use == nullptr ? std::nullopt : std::optional(use->aspect);
}

Evidence::Evidence(const Predictor& predictor, Indices rows, const Vector& values, double noise,
                   const Overrides& start)
    : predictor_(&predictor), rows_(std::move(rows)) {
  const std::vector<Prediction> unfitted = predictor.predict(rows_, {start})[0];
  std::map<size_t, std::set<std::string>> restatements;
  for (const size_t row : rows_) {
    const Measurement& m = predictor.measurements()[row];
    if (restates_the_cycles(m) || (m.is_a_category() && !m.is_of_a_part()))
      restatements[predictor.run_of(row)].insert(m.figure);
  }
  std::map<std::pair<std::string, std::string>, size_t> guessed;
  for (size_t i = 0; i < rows_.size(); ++i) {
    const Measurement& m = predictor.measurements()[rows_[i]];
    const Use& use = *use_of(m);
    floors_.push_back(floor_share_of(m) * unfitted[i].cycles);
    std::vector<Target>& targets = use.aspect == Aspect::power ? power_targets_ : time_targets_;
    const size_t place =
        m.one_of.empty() ? targets.size()
                         : guessed.try_emplace({m.one_of, m.figure}, targets.size()).first->second;
    if (place < targets.size()) {
      targets[place].figures.push_back(i);
      continue;
    }
    double own = std::hypot(m.noise > 0 ? m.noise : std::max(use.noise, noise),
                            m.rounding / (values[i] + floors_[i]), floors_[i] > 0 ? kJumps : 0);
    // Several ways to say one thing weigh as much as one, and a total says little beside its parts.
    if (restates_the_cycles(m)) own *= std::sqrt(restatements[predictor.run_of(rows_[i])].size());
    targets.push_back({{i}, figure_of(i, values[i]), own});
  }
}

double Evidence::figure_of(size_t position, double value) const {
  const double size = std::log(value + floors_[position]);
  if (!std::isfinite(size)) return NAN;
  return use_of(predictor_->measurements()[rows_[position]])->is_a_rate ? -size : size;
}

std::vector<Vector> Evidence::simulate(const std::vector<Overrides>& variants) const {
  return mapped(predictor_->predict(rows_, variants), [&](const std::vector<Prediction>& all) {
    return mapped(sequence<size_t>(0, all.size()), [&](size_t i) -> double {
      return all[i].failure.empty() ? figure_of(i, all[i].value) : NAN;
    });
  });
}

}  // namespace npusim
