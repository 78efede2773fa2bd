#include "machines/gpnpu/compiler/multicore/team_sizes.hpp"

#include "machines/gpnpu/compiler/cost/thresholds.hpp"

namespace npusim::gpnpu {

std::vector<int64_t> team_sizes(int64_t cores) {
  std::vector<int64_t> sizes;
  for (int64_t size = cores; size > 1; --size) {
    if (size == cores || size <= thresholds::kLargestTeamOfEverySize ||
        size % thresholds::kStepOfLargerTeams == 0)
      sizes.push_back(size);
  }
  return sizes;
}

bool is_too_small_a_team(const std::vector<Plan>& of_team, const std::vector<Plan>& rivals) {
  return !of_team.empty() && any_of(rivals, [&](const Plan& rival) {
    return all_of(of_team, [&](const Plan& plan) {
      return plan.reference_costs[0] > thresholds::kHopelessTeam * rival.cost;
    });
  });
}

}  // namespace npusim::gpnpu
