// Steps towards the config that explains the evidence best, for one set of choices.
#pragma once

#include "accuracy/calibration/space.hpp"

namespace npusim {

/// A config on its way to a minimum. Steps are planned on a surface, and then simulated.
struct Guess {
  struct Goal {
    Objective objective;
    double reach = 2;         ///< The furthest that one step moves a coordinate.
    double least_gain = 0.2;  ///< A step that promises less is not worth its runs.
  };

  Position position;
  Vector figures;  ///< As simulated at `position`.
  Surface surface;
  Goal time;
  Goal energy;

  double cost_of(const Goal& goal) const { return goal.objective.cost(position.point, figures); }
  double cost() const { return cost_of(time) + cost_of(energy); }
  /// For each coordinate, the deviation that the evidence leaves, or 0 if it is held.
  Vector deviations() const;
};

class Descent {
 public:
  /// Both must outlive it.
  Descent(const Space& space, const Evidence& evidence) : space_(space), evidence_(evidence) {}

  const Space& space() const { return space_; }

  /// At the space's start, with every unknown free.
  Guess first_guess() const;
  /// Simulates each guess at its position, and shifts its surface to agree.
  void settle(std::vector<Guess>& guesses) const;
  /// Where the surface expects the least cost within reach.
  Vector proposal_of(const Guess& guess) const;
  /// Shakes each guess's targets and priors by their own doubt, and moves it to where the surface
  /// then expects the least cost.
  void scatter(std::vector<Guess>& guesses, const std::string& seed) const;
  /// Up to `steps` steps for each guess. A step that costs more is taken back.
  void improve(std::vector<Guess>& guesses, int64_t steps) const;
  /// Tries a long step each way in each key of time, since slopes cannot see beyond a plateau. It
  /// takes the best one if that saves a quarter of the cost.
  bool leap(Guess& guess) const;
  /// Measures the slopes of one of the guess's goals again, at its position.
  enum class Slopes { that_matter, all, all_on_both_sides };
  Surface surface_at(const Guess& guess, const Guess::Goal& goal, Slopes wanted) const;

 private:
  std::vector<Vector> simulate(const std::vector<Position>& positions) const;
  Vector step_towards(const Guess::Goal& goal, const Surface& surface, const Vector& from) const;
  /// A nearby coordinate with another value, on the side of `sign`; or `from` if there is none.
  double neighbour_of(size_t coordinate, double from, double sign) const;

  const Space& space_;
  const Evidence& evidence_;
};

}  // namespace npusim
