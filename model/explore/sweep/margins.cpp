#include "explore/sweep/margins.hpp"

namespace npusim {

int64_t members_needed(const Criteria::Constraint& margin, int64_t members) {
  return std::max<int64_t>(ceil_to_int(margin.share * real(members)), 1);
}

bool holds_in_member(const Criteria::Constraint& margin, const std::vector<Metrics>& workloads) {
  return Criteria::of_only(margin).are_met_by(workloads);
}

bool MarginJudge::passes(const Candidate& candidate) {
  constexpr int64_t at_once = 8;
  const std::vector<Overrides> members = members_of(candidate.config).overrides;
  const int64_t count = count_of(members);
  failures_.resize(std::max(failures_.size(), members.size()));
  std::vector<int64_t> order = sequence<int64_t>(0, count);
  std::stable_sort(order.begin(), order.end(),
                   [&](int64_t a, int64_t b) { return failures_[a] > failures_[b]; });
  // How many more members may miss each constraint.
  std::vector<int64_t> spare =
      mapped(margins_, [&](const auto& margin) { return count - members_needed(margin, count); });
  for (int64_t first = 0; first < count; first += at_once) {
    const std::vector<int64_t> some(order.begin() + first,
                                    order.begin() + std::min(first + at_once, count));
    const std::vector<std::vector<Metrics>> figures =
        rerun(candidate, mapped(some, [&](int64_t member) { return members[member]; }), workers_);
    for (size_t i = 0; i < some.size(); ++i) {
      for (size_t k = 0; k < margins_.size(); ++k) {
        if (holds_in_member(margins_[k], figures[i])) continue;
        ++failures_[some[i]];
        --spare[k];
      }
    }
    if (any_of(spare, [](int64_t left) { return left < 0; })) return false;
  }
  return true;
}

}  // namespace npusim
