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

/// Tells the members that miss the measurements by more than shaking explains.
class Judge {
 public:
  Judge(const Guess& best, const Guess::Goal& goal) : objective_(goal.objective) {
    const Vector deviations = best.deviations();
    // The misses of a true member exceed the least by half a chi-squared with so many degrees.
    double degrees = 0;
    for (const Prior& prior : objective_.priors)
      degrees += 1 - std::pow(deviations[prior.coordinate] / prior.deviation, 2);
    const double by_chance = degrees / 2 + 2.5 * std::sqrt(std::abs(degrees) / 2) + 2;
    // Each figure also jumps a little wherever the compiler decides otherwise. This allows
    // misses of one and a half times the noise.
    const double by_jumps = real(count_of(objective_.targets)) * (1.5 * 1.5 - 1) / 2;
    least_ = objective_.cost_of_misses(best.figures);
    allowance_ = std::max(by_chance, by_jumps);
  }

  bool accepts(const Guess& member) const {
    return objective_.cost_of_misses(member.figures) <= least_ + allowance_;
  }
  void relent() { allowance_ *= 2; }

 private:
  Objective objective_;
  double least_;
  double allowance_;
};

/// Keeps the members that the judge accepts, at once or after `steps` corrections.
void sift(std::vector<Guess>& members, const Judge& judge, const Descent& descent, int64_t steps) {
  const auto accepts = [&](const Guess& member) { return judge.accepts(member); };
  const auto first_doubtful = std::stable_partition(members.begin(), members.end(), accepts);
  std::vector<Guess> doubtful(first_doubtful, members.end());
  members.erase(first_doubtful, members.end());
  descent.improve(doubtful, steps);
  std::copy_if(doubtful.begin(), doubtful.end(), std::back_inserter(members), accepts);
}

}  // namespace

std::vector<Position> draw_members(const Descent& descent, const std::vector<Mode>& modes,
                                   int64_t count) {
  constexpr int most_attempts = 6;
  constexpr int64_t corrections = 2;
  constexpr size_t few_figures = 30;
  const Guess& best = modes[0].guess;
  Judge of_time(best, best.time);
  const Judge of_energy(best, best.energy);
  std::vector<Position> accepted;
  int64_t drawn = 0;
  for (int attempt = 0; attempt < most_attempts && count_of(accepted) < count; ++attempt) {
    // As many as the share that was accepted so far calls for.
    const int64_t missing = count - count_of(accepted);
    const int64_t batch =
        std::min(missing * (drawn + 1) / (count_of(accepted) + 1) + attempt, 2 * count);
    std::vector<Guess> members = mapped(even_draws(fmt::format("{} choices", attempt), batch),
                                        [&](double share) { return mode_at(modes, share).guess; });
    descent.scatter(members, std::to_string(attempt));
    // Few figures leave the members far apart, where the surface is only roughly right.
    if (best.time.objective.targets.size() < few_figures) descent.improve(members, corrections);
    // Otherwise a time mostly misses by a jump, which no correction mends, so a new draw is tried
    // first.
    const bool most_miss = 3 * count_of(accepted) < drawn;
    // The best fit may sit on a narrow ledge. Members that miss by more are then better than none.
    if (most_miss && attempt > 1) of_time.relent();
    sift(members, of_time, descent, most_miss ? corrections : 0);
    for (Guess& member : members) member.time.reach = 0;
    sift(members, of_energy, descent, corrections);
    for (size_t i = 0; i < members.size() && count_of(accepted) < count; ++i)
      // The surface is all but exact for a small change of prices, so this last step is not run.
      accepted.push_back({descent.proposal_of(members[i]), members[i].position.picks});
    drawn += batch;
  }
  return accepted;
}

}  // namespace npusim
