#include "accuracy/calibration/search.hpp"

#include "core/containers.hpp"

namespace npusim {
namespace {

/// Differences of cost, which is the negative logarithm of a chance. The first means nothing, and
/// the second leaves no chance.
constexpr double kSlight = 1;
constexpr double kDecisive = 8;
constexpr int64_t kStepsInARound = 4;
/// Temperatures, which are the squares of the misses in units of the noise.
constexpr double kGoodTemperature = 1.5;
constexpr double kPoorTemperature = 4;

std::vector<Guess> with_every_choice(const Guess& first, const std::vector<OpenChoice>& choices) {
  std::vector<Guess> guesses{first};
  for (size_t k = 0; k < choices.size(); ++k) {
    for (const Guess& guess : std::vector(guesses)) {
      for (size_t pick = 1; pick < choices[k].values.size(); ++pick)
        guesses.emplace_back(guess).position.picks[k] = pick;
    }
  }
  return guesses;
}

/// Keeps the guesses that may yet come near the best, and puts the best first. The worse the best
/// one is, the less it says about the others.
void drop_the_hopeless(const Descent& descent, std::vector<Guess>& guesses, double patience) {
  const Vector hopes = mapped(guesses, [&](const Guess& guess) {
    const Vector to = descent.proposal_of(guess);
    return guess.time.objective.cost(to, guess.surface.figures_at(to));
  });
  const double best = *std::min_element(hopes.begin(), hopes.end());
  std::vector<Guess> kept;
  for (size_t i = 0; i < guesses.size(); ++i) {
    if (hopes[i] <= best * (1 + patience) + kDecisive) kept.push_back(std::move(guesses[i]));
  }
  guesses = std::move(kept);
}

void sort_by_cost_of_time(std::vector<Guess>& guesses) {
  std::stable_sort(guesses.begin(), guesses.end(), [](const Guess& a, const Guess& b) {
    return a.cost_of(a.time) < b.cost_of(b.time);
  });
}

/// Puts the best first, and gives whether it or a close rival gained much.
bool advance(const Descent& descent, std::vector<Guess>& guesses, int64_t steps) {
  const auto costs = [&] {
    return mapped(guesses, [](const Guess& guess) { return guess.cost_of(guess.time); });
  };
  const Vector before = costs();
  descent.improve(guesses, steps);
  const Vector after = costs();
  sort_by_cost_of_time(guesses);
  return any_of(sequence<size_t>(0, after.size()), [&](size_t i) {
    const double gain = before[i] - after[i];
    return gain > 2 * kSlight && after[i] - 2 * gain < guesses[0].cost_of(guesses[0].time);
  });
}

/// Where even the best guess misses by more than the noise, the noise was put too low.
void temper(std::vector<Guess>& guesses) {
  for (const auto goal : {&Guess::time, &Guess::energy}) {
    const double temperature = (guesses[0].*goal).objective.temperature_for(guesses[0].figures);
    for (Guess& guess : guesses) (guess.*goal).objective.temperature = temperature;
  }
}

void share_surface(const Surface& surface, std::vector<Guess>& guesses) {
  for (Guess& guess : guesses) {
    guess.surface = surface;
    guess.surface.pass_through(guess.position.point, guess.figures);
    guess.time.reach = guess.energy.reach = 1;
  }
}

/// A choice may have been dropped while the other keys were still far off. This gives each one
/// another try from the best guess, which is the first.
void add_neighbouring_choices(const Descent& descent, std::vector<Guess>& guesses) {
  const std::vector<OpenChoice>& choices = descent.space().choices;
  std::vector<Guess> added;
  for (size_t k = 0; k < choices.size(); ++k) {
    for (size_t pick = 0; pick < choices[k].values.size(); ++pick) {
      Guess other = guesses[0];
      other.position.picks[k] = pick;
      if (!any_of(guesses,
                  [&](const Guess& guess) { return guess.position.picks == other.position.picks; }))
        added.push_back(std::move(other));
    }
  }
  descent.settle(added);
  descent.improve(added, kStepsInARound);
  append(guesses, added);
}

/// With the slopes of other choices a guess stops short of its minimum, and so would seem too
/// unlikely.
void give_rivals_their_own_slopes(const Descent& descent, std::vector<Guess>& guesses) {
  const double hopeless = guesses[0].cost_of(guesses[0].time) + kDecisive;
  for (size_t i = 1; i < guesses.size(); ++i) {
    Guess& rival = guesses[i];
    if (rival.cost_of(rival.time) < hopeless)
      rival.surface = descent.surface_at(rival, rival.time, Descent::Slopes::that_matter);
  }
}

/// Where no prices explain the power with the choices that suit the time best, the power has a say
/// in those choices. Gives whether that is so.
bool let_power_vote(std::vector<Guess>& guesses) {
  if (guesses[0].energy.objective.temperature < kGoodTemperature) return false;
  double least = HUGE_VAL;
  for (const Guess& guess : guesses)
    least = std::min(least, guess.energy.objective.temperature_for(guess.figures));
  for (Guess& guess : guesses) guess.energy.objective.temperature = least;
  return true;
}

std::vector<Mode> weighed(const std::vector<Guess>& guesses, bool power_votes) {
  std::vector<Mode> modes = mapped(guesses, [&](const Guess& guess) {
    const auto evidence_for = [&](const Guess::Goal& goal) {
      return goal.objective.posterior(guess.surface, guess.position.point).log_volume -
             guess.cost_of(goal);
    };
    return Mode{guess, evidence_for(guess.time) + (power_votes ? evidence_for(guess.energy) : 0)};
  });
  std::stable_sort(modes.begin(), modes.end(),
                   [](const Mode& a, const Mode& b) { return a.weight > b.weight; });
  const double highest = modes[0].weight;
  double sum = 0;
  for (Mode& mode : modes) sum += mode.weight = std::exp(mode.weight - highest);
  for (Mode& mode : modes) mode.weight /= sum;
  return modes;
}

/// Holds at its start each key whose return there costs little, once the others have made up for
/// it.
void hold_the_undetermined(const Space& space, const Vector& deviations, Objective& objective,
                           const Surface& surface, Vector& point, double allowed) {
  const auto cost_at = [&, whole = objective](const Vector& at) {
    return whole.cost(at, surface.figures_at(at));
  };
  std::vector<Prior> by_distance = objective.priors;
  std::stable_sort(by_distance.begin(), by_distance.end(), [&](const Prior& a, const Prior& b) {
    return std::abs(point[a.coordinate]) / deviations[a.coordinate] <
           std::abs(point[b.coordinate]) / deviations[b.coordinate];
  });
  for (const Prior& prior : by_distance) {
    const size_t k = prior.coordinate;
    if (space.is_named[k] || is_determined(prior, deviations[k])) continue;
    Objective fewer = objective;
    fewer.priors.erase(std::find_if(fewer.priors.begin(), fewer.priors.end(),
                                    [&](const Prior& one) { return one.coordinate == k; }));
    Vector tried = point;
    tried[k] = 0;
    tried = fewer.minimum(surface, tried);
    if (cost_at(tried) > cost_at(point) + allowed) continue;
    objective = std::move(fewer);
    point = std::move(tried);
  }
}

}  // namespace

bool is_determined(const Prior& prior, double deviation) {
  return deviation <= std::min(0.25, 0.6 * prior.deviation);
}

std::vector<Mode> modes_of(const Descent& descent, int64_t steps) {
  using Slopes = Descent::Slopes;
  std::vector<Guess> guesses = with_every_choice(descent.first_guess(), descent.space().choices);
  descent.settle(guesses);
  bool has_looked_around = false;
  for (int64_t taken = 0; taken < steps; taken += kStepsInARound) {
    drop_the_hopeless(descent, guesses, taken == 0 ? 1 : 0.5);
    const bool is_stuck =
        !advance(descent, guesses, std::min(kStepsInARound, steps - taken)) && taken > 0;
    temper(guesses);
    const double temperature = guesses[0].time.objective.temperature;
    if (is_stuck && (temperature < kGoodTemperature || std::exchange(has_looked_around, true)))
      break;
    if (is_stuck && temperature > kPoorTemperature && descent.leap(guesses[0])) {
      guesses.resize(1);
      temper(guesses);
      has_looked_around = false;
    }
    // A key that did nothing at the start may matter by now.
    const Slopes slopes =
        is_stuck && temperature > kPoorTemperature ? Slopes::all : Slopes::that_matter;
    share_surface(descent.surface_at(guesses[0], guesses[0].time, slopes), guesses);
    if (taken == 0 || is_stuck) add_neighbouring_choices(descent, guesses);
    give_rivals_their_own_slopes(descent, guesses);
  }
  // Prices change no decision of the compiler, so their slopes could wait until now.
  for (Guess& guess : guesses) {
    if (guess.cost_of(guess.time) < guesses[0].cost_of(guesses[0].time) + kDecisive)
      guess.surface = descent.surface_at(guess, guess.energy, Slopes::that_matter);
    guess.energy.reach = 1;
  }
  descent.improve(guesses, 2);
  sort_by_cost_of_time(guesses);
  temper(guesses);
  const bool power_votes = let_power_vote(guesses);
  return weighed(guesses, power_votes);
}

Guess centre_of(const Descent& descent, const std::vector<Mode>& modes) {
  // Each choice that leaves the start must make the evidence that much likelier.
  const auto merit = [](const Mode& mode) {
    const Indices& picks = mode.guess.position.picks;
    return std::log(mode.weight) + kSlight * real(std::count(picks.begin(), picks.end(), 0));
  };
  const Guess& best =
      std::max_element(modes.begin(), modes.end(), [&](const Mode& a, const Mode& b) {
        return merit(a) < merit(b);
      })->guess;
  // Holding a key may cross a jump that the surface does not show. Then fewer are held.
  for (const double allowed : {kSlight, kSlight / 10, kSlight / 100}) {
    std::vector<Guess> plain{best};
    Vector& point = plain[0].position.point;
    for (Guess::Goal* goal : {&plain[0].time, &plain[0].energy}) {
      hold_the_undetermined(descent.space(), best.deviations(), goal->objective, best.surface,
                            point, allowed);
      goal->reach = 1;
      goal->least_gain /= 10;
    }
    for (size_t k = 0; k < point.size(); ++k)
      point[k] = descent.space().unknowns[k].snapped(point[k]);
    descent.settle(plain);
    descent.improve(plain, kStepsInARound);
    if (plain[0].cost() < best.cost() + kDecisive) return plain[0];
  }
  return best;
}

}  // namespace npusim
