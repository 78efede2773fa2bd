#include "accuracy/calibration/descent.hpp"

#include "core/containers.hpp"

namespace npusim {
namespace {

/// The furthest that a coordinate of the goal moves.
double length_of(const Guess::Goal& goal, const Vector& from, const Vector& to) {
  double length = 0;
  for (const Prior& prior : goal.objective.priors)
    length = std::max(length, std::abs(to[prior.coordinate] - from[prior.coordinate]));
  return length;
}

/// The slope of each figure from its neighbours on one or both sides. Runs that failed are left
/// out.
Vector slopes_from(const Vector& figures,
                   const std::vector<std::pair<double, Vector>>& neighbours) {
  return mapped(sequence<size_t>(0, figures.size()), [&](size_t i) {
    double sum = 0;
    int count = 0;
    for (const auto& [step, other] : neighbours) {
      if (std::isnan(other[i] - figures[i])) continue;
      sum += Surface::slope_through(step, other[i] - figures[i]);
      ++count;
    }
    return sum / std::max(count, 1);
  });
}

/// Whether a prior's deviation would move some target by a good part of its noise.
bool matters(const Prior& prior, const Vector& slopes, const Objective& objective) {
  return any_of(objective.targets, [&](const Target& target) {
    return std::abs(slopes[target.figures[0]]) * prior.deviation > 0.3 * target.noise;
  });
}

/// `seed` names the goal too.
void shake(std::vector<Guess>& guesses, Guess::Goal Guess::*goal, const Space& space,
           const std::string& seed) {
  const Objective usual = (guesses[0].*goal).objective;
  for (size_t k = 0; k < usual.priors.size(); ++k) {
    const Prior& prior = usual.priors[k];
    const Vector draws =
        normal_draws(seed + space.unknowns[prior.coordinate].key(), count_of(guesses));
    for (size_t m = 0; m < guesses.size(); ++m)
      (guesses[m].*goal).objective.priors[k].mean += prior.deviation * draws[m];
  }
  for (size_t i = 0; i < usual.targets.size(); ++i) {
    const Vector draws = normal_draws(seed + std::to_string(i), count_of(guesses));
    for (size_t m = 0; m < guesses.size(); ++m)
      (guesses[m].*goal).objective.targets[i].value +=
          usual.targets[i].noise * std::sqrt(usual.temperature) * draws[m];
  }
}

}  // namespace

Vector Guess::deviations() const {
  Vector all(position.point.size());
  for (const Goal* goal : {&time, &energy}) {
    const Vector own = goal->objective.posterior(surface, position.point).deviations;
    for (size_t k = 0; k < own.size(); ++k) all[goal->objective.priors[k].coordinate] = own[k];
  }
  return all;
}

std::vector<Vector> Descent::simulate(const std::vector<Position>& positions) const {
  return evidence_.simulate(
      mapped(positions, [&](const Position& position) { return space_.overrides_at(position); }));
}

Guess Descent::first_guess() const {
  Guess guess;
  guess.position = space_.start();
  guess.figures = simulate({guess.position})[0];
  guess.time.objective.targets = evidence_.time_targets();
  guess.energy.objective.targets = evidence_.power_targets();
  for (size_t k = 0; k < space_.unknowns.size(); ++k) {
    Guess::Goal& goal = is_a_price(space_.unknowns[k].key()) ? guess.energy : guess.time;
    goal.objective.priors.push_back(space_.prior_of(k));
  }
  guess.surface = Surface(guess.position.point, guess.figures,
                          std::vector(space_.unknowns.size(), Vector(guess.figures.size())));
  guess.surface = surface_at(guess, guess.time, Slopes::all_on_both_sides);
  if (!evidence_.power_targets().empty())
    guess.surface = surface_at(guess, guess.energy, Slopes::all);
  return guess;
}

double Descent::neighbour_of(size_t coordinate, double from, double sign) const {
  // A long step sees past the small jumps that whole tiles and whole cycles make.
  constexpr double usual = 0.4;
  const Unknown& unknown = space_.unknowns[coordinate];
  for (const double step : {usual, 2 * usual}) {
    const double to = unknown.snapped(
        std::clamp(from + sign * step, unknown.bounds().low, unknown.bounds().high));
    if (std::abs(to - from) > usual / 10) return to;
  }
  return from;
}

Surface Descent::surface_at(const Guess& guess, const Guess::Goal& goal, Slopes wanted) const {
  const Vector& point = guess.position.point;
  std::vector<Vector> slopes = guess.surface.slopes_at(point, sequence<size_t>(0, point.size()));
  Indices moved;
  std::vector<Position> positions;
  for (const Prior& prior : goal.objective.priors) {
    const size_t k = prior.coordinate;
    if (wanted == Slopes::that_matter && !matters(prior, slopes[k], goal.objective)) continue;
    const double inwards = point[k] > 0 ? -1 : 1;
    for (const double sign : {inwards, -inwards}) {
      const double to = neighbour_of(k, point[k], sign);
      if (to == point[k]) continue;
      moved.push_back(k);
      positions.emplace_back(guess.position).point[k] = to;
      if (wanted != Slopes::all_on_both_sides) break;
    }
  }
  const std::vector<Vector> figures = simulate(positions);
  std::map<size_t, std::vector<std::pair<double, Vector>>> neighbours;
  for (size_t i = 0; i < moved.size(); ++i)
    neighbours[moved[i]].emplace_back(positions[i].point[moved[i]] - point[moved[i]], figures[i]);
  for (const auto& [k, own] : neighbours) slopes[k] = slopes_from(guess.figures, own);
  return {point, guess.surface.figures_at(point), std::move(slopes)};
}

void Descent::settle(std::vector<Guess>& guesses) const {
  const std::vector<Vector> figures =
      simulate(mapped(guesses, [](const Guess& guess) { return guess.position; }));
  for (size_t i = 0; i < guesses.size(); ++i) {
    guesses[i].figures = figures[i];
    guesses[i].surface.pass_through(guesses[i].position.point, figures[i]);
  }
}

Vector Descent::step_towards(const Guess::Goal& goal, const Surface& surface,
                             const Vector& from) const {
  constexpr double coarse = 0.02;
  Objective near = goal.objective;
  for (Prior& prior : near.priors) {
    const double here = from[prior.coordinate];
    prior.bounds = {std::clamp(prior.bounds.low, here - goal.reach, here),
                    std::clamp(prior.bounds.high, here, here + goal.reach)};
  }
  Vector to = near.minimum(surface, from);
  // Whole numbers go to their nearest values, and the other keys then make up for that.
  std::vector<Prior> fine;
  for (const Prior& prior : near.priors) {
    double& exact = to[prior.coordinate];
    const double snapped = space_.unknowns[prior.coordinate].snapped(exact);
    if (std::abs(snapped - exact) < coarse)
      fine.push_back(prior);
    else
      exact = snapped;
  }
  near.priors = fine;
  to = near.minimum(surface, to);
  for (const Prior& prior : fine)
    to[prior.coordinate] = space_.unknowns[prior.coordinate].snapped(to[prior.coordinate]);
  const auto cost_at = [&](const Vector& at) {
    return goal.objective.cost(at, surface.figures_at(at));
  };
  return cost_at(to) < cost_at(from) - goal.least_gain ? to : from;
}

Vector Descent::proposal_of(const Guess& guess) const {
  return step_towards(guess.energy, guess.surface,
                      step_towards(guess.time, guess.surface, guess.position.point));
}

void Descent::scatter(std::vector<Guess>& guesses, const std::string& seed) const {
  constexpr double beyond_any_draw = 4;
  shake(guesses, &Guess::time, space_, seed + " time ");
  shake(guesses, &Guess::energy, space_, seed + " energy ");
  for (Guess& guess : guesses) {
    guess.time.reach = guess.energy.reach = beyond_any_draw;
    guess.position.point = proposal_of(guess);
  }
  settle(guesses);
}

bool Descent::leap(Guess& guess) const {
  constexpr double far = 0.8;
  Objective untempered = guess.time.objective;
  untempered.temperature = 1;
  std::vector<Guess> tried;
  for (const Prior& prior : untempered.priors) {
    const size_t k = prior.coordinate;
    for (const double step : {-far, far}) {
      tried.emplace_back(guess).position.point[k] = space_.unknowns[k].snapped(
          std::clamp(guess.position.point[k] + step, prior.bounds.low, prior.bounds.high));
    }
  }
  settle(tried);
  const auto cost_of = [&](const Guess& one) {
    return untempered.cost(one.position.point, one.figures);
  };
  const auto best =
      std::min_element(tried.begin(), tried.end(),
                       [&](const Guess& a, const Guess& b) { return cost_of(a) < cost_of(b); });
  if (best == tried.end() || cost_of(*best) > 0.75 * cost_of(guess)) return false;
  guess = *best;
  return true;
}

void Descent::improve(std::vector<Guess>& guesses, int64_t steps) const {
  Indices moving = sequence<size_t>(0, guesses.size());
  for (int64_t step = 0; step < steps && !moving.empty(); ++step) {
    std::vector<Guess> tried;
    for (const size_t i : std::exchange(moving, {})) {
      Vector to = proposal_of(guesses[i]);
      if (to == guesses[i].position.point) continue;
      moving.push_back(i);
      tried.emplace_back(guesses[i]).position.point = std::move(to);
    }
    settle(tried);
    for (size_t i = 0; i < tried.size(); ++i) {
      Guess& guess = guesses[moving[i]];
      const Vector& to = tried[i].position.point;
      // Time has the last word, as a price can be mended later without a change of time.
      Guess::Goal& goal =
          length_of(guess.time, guess.position.point, to) > 0 ? guess.time : guess.energy;
      if (tried[i].cost_of(goal) < guess.cost_of(goal))
        guess = std::move(tried[i]);
      else
        goal.reach = length_of(goal, guess.position.point, to) / 2;
    }
  }
}

}  // namespace npusim
