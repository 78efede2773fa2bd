#include "accuracy/calibration/sampling.hpp"

#include "core/containers.hpp"

namespace npusim {
namespace {

const Mode& mode_at(const std::vector<Mode>& modes, double share) {
  for (const Mode& mode : modes) {
    if ((share -= mode.weight) < 0) return mode;
  }
  return modes.back();
}

/// `seed` names the goal and the attempt.
void shake(std::vector<Guess>& members, Guess::Goal Guess::*goal, const Space& space,
           const std::string& seed) {
  const Objective usual = (members[0].*goal).objective;
  for (size_t k = 0; k < usual.priors.size(); ++k) {
    const Prior& prior = usual.priors[k];
    const Vector draws = normal_draws(seed + space.unknowns[prior.coordinate].key(), count_of(members));
    for (size_t m = 0; m < members.size(); ++m)
      (members[m].*goal).objective.priors[k].mean += prior.deviation * draws[m];
  }
  for (size_t i = 0; i < usual.targets.size(); ++i) {
    const Vector draws = normal_draws(seed + std::to_string(i), count_of(members));
    for (size_t m = 0; m < members.size(); ++m)
      (members[m].*goal).objective.targets[i].value +=
          usual.targets[i].noise * std::sqrt(usual.temperature) * draws[m];
  }
}

/// Tells the members that miss the measurements by more than shaking explains.
class Judge {
 public:
  Judge(const Guess& best, const Guess::Goal& goal) : misses_(goal.objective) {
    const Vector deviations = best.deviations();
    // The misses of a true member exceed the least by half a chi-squared with so many degrees.
    double degrees = 0;
    for (const Prior& prior : std::exchange(misses_.priors, {}))
      degrees += 1 - std::pow(deviations[prior.coordinate] / prior.deviation, 2);
    most_ = misses_.cost({}, best.figures) + degrees / 2 + 2.5 * std::sqrt(std::abs(degrees) / 2) + 2;
  }

  bool accepts(const Guess& member) const { return misses_.cost({}, member.figures) <= most_; }

 private:
  Objective misses_;
  double most_;
};

}  // namespace

std::vector<Position> draw_members(const Descent& descent, const std::vector<Mode>& modes,
                                   int64_t count) {
  constexpr int most_attempts = 4;
  constexpr int64_t corrections = 2;
  constexpr double beyond_any_draw = 4;
  const Guess& best = modes[0].guess;
  const Judge of_time(best, best.time);
  const Judge of_energy(best, best.energy);
  std::vector<Position> accepted;
  int64_t drawn = 0;
  for (int attempt = 0; attempt < most_attempts && count_of(accepted) < count; ++attempt) {
    // As many as the share that was accepted so far calls for.
    const int64_t missing = count - count_of(accepted);
    const int64_t batch = std::min(missing * (drawn + 1) / (count_of(accepted) + 1) + attempt, 2 * count);
    drawn += batch;
    std::vector<Guess> members = mapped(even_draws(fmt::format("{} choices", attempt), batch),
                                        [&](double share) { return mode_at(modes, share).guess; });
    shake(members, &Guess::time, descent.space(), fmt::format("{} time ", attempt));
    shake(members, &Guess::energy, descent.space(), fmt::format("{} energy ", attempt));
    for (Guess& member : members) {
      member.time.reach = member.energy.reach = beyond_any_draw;
      member.position.point = descent.proposal_of(member);
    }
    descent.settle(members);
    descent.improve(members, corrections);
    for (const Guess& member : members) {
      if (count_of(accepted) < count && of_time.accepts(member) && of_energy.accepts(member))
        accepted.push_back(member.position);
    }
  }
  return accepted;
}

}  // namespace npusim
