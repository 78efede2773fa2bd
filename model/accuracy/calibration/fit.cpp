#include "accuracy/calibration/fit.hpp"

#include "accuracy/calibration/sampling.hpp"
#include "core/containers.hpp"

namespace npusim {
namespace {

/// A position in `space.narrowed()` as one in `space`.
Position widened(const Position& narrow, const Space& space) {
  Position wide = space.start();
  for (size_t k = 0, next = 0; k < wide.point.size(); ++k) {
    if (space.is_named[k]) wide.point[k] = narrow.point[next++];
  }
  for (size_t k = 0, next = 0; k < wide.picks.size(); ++k) {
    if (space.choices[k].is_named) wide.picks[k] = narrow.picks[next++];
  }
  return wide;
}

/// `deviation` is that of Laplace's approximation, which sees neither choices nor bends.
Fit::Key key_of(const Space& space, size_t k, const std::vector<Position>& members,
                double deviation) {
  const Unknown& unknown = space.unknowns[k];
  const Vector coordinates = mapped(members, [&](const Position& one) { return one.point[k]; });
  deviation = std::max(deviation, deviation_of(coordinates));
  const Interval bounds = unknown.bounds();
  return {unknown.setting().parameter,
          unknown.text_at(0),
          mapped(coordinates, [&](double coordinate) { return unknown.text_at(coordinate); }),
          false,
          unknown.relative_error(coordinates[0], deviation),
          is_determined(space.prior_of(k), deviation),
          std::min(coordinates[0] - bounds.low, bounds.high - coordinates[0]) < 1e-3};
}

Fit::Key key_of(const OpenChoice& choice, size_t k, const std::vector<Position>& members) {
  return {choice.parameter, choice.values[0],
          mapped(members, [&](const Position& one) { return choice.values[one.picks[k]]; }),
          choice.is_named || members[0].picks[k] != 0};
}

/// Whether the members' spread in one unknown, on its own, would move the figures beyond their
/// noise.
bool is_tied(const Guess& best, size_t k, const std::vector<Position>& members) {
  const Vector slopes = best.surface.slopes_at(best.position.point, {k})[0];
  const double spread =
      deviation_of(mapped(members, [&](const Position& one) { return one.point[k]; }));
  const auto moves = [&](const Target& target) {
    return std::abs(slopes[target.nearest(best.figures)]) * spread > target.noise;
  };
  return any_of(best.time.objective.targets, moves) || any_of(best.energy.objective.targets, moves);
}

/// Whether another value of a choice, on its own, would spoil the fit.
bool is_tied(const Descent& descent, const Guess& best, size_t k) {
  constexpr double spoiled = 2;
  std::vector<Guess> others(descent.space().choices[k].values.size(), best);
  for (size_t pick = 0; pick < others.size(); ++pick) others[pick].position.picks[k] = pick;
  descent.settle(others);
  return any_of(others, [&](const Guess& other) { return other.cost() > best.cost() + spoiled; });
}

double misses_of(const Guess& guess, const Guess::Goal& goal) {
  return std::sqrt(goal.objective.temperature_for(guess.figures));
}

}  // namespace

Fit fit(const Space& space, const Evidence& evidence, const FitOptions& options) {
  constexpr double far_worse = 1.5;
  if (options.only_named && options.members == 0)
    return fit(space.narrowed(), evidence, {false, options.steps, 0});
  const Descent descent(space, evidence);
  const std::vector<Mode> modes = modes_of(descent, options.steps);
  const Guess& best = modes[0].guess;
  Fit found{{}, {}, misses_of(best, best.time), misses_of(best, best.energy)};
  Guess centre;
  if (options.only_named) {
    const Space few = space.narrowed();
    const Descent narrow(few, evidence);
    centre = centre_of(narrow, modes_of(narrow, options.steps));
    found.wants_other_keys = misses_of(centre, centre.time) > far_worse * found.time_misses ||
                             misses_of(centre, centre.energy) > far_worse * found.power_misses;
    centre.position = widened(centre.position, space);
  } else {
    centre = centre_of(descent, modes);
  }
  std::vector<Position> members{centre.position};
  if (options.members > 1) append(members, draw_members(descent, modes, options.members - 1));
  found.members = mapped(members, [&](const Position& one) { return space.overrides_at(one); });
  const Vector deviations = best.deviations();
  for (size_t k = 0; k < space.unknowns.size(); ++k) {
    found.keys.push_back(key_of(space, k, members, deviations[k]));
    Fit::Key& key = found.keys.back();
    key.is_free =
        space.is_named[k] || members[0].point[k] != 0 || (key.is_determined && !options.only_named);
    key.is_tied = is_tied(best, k, members);
  }
  for (size_t k = 0; k < space.choices.size(); ++k) {
    found.keys.push_back(key_of(space.choices[k], k, members));
    found.keys.back().is_tied = members.size() > 1 && is_tied(descent, best, k);
  }
  return found;
}

}  // namespace npusim
