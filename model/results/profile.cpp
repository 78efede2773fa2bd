#include "results/profile.hpp"

#include <algorithm>
#include <cmath>

#include "core/arithmetic.hpp"

namespace npusim {

Profile Profile::overlay_of(const std::vector<Interval>& intervals, double seconds) {
  std::vector<std::pair<double, Amounts>> changes{{seconds, {}}};
  for (const Interval& interval : intervals) {
    changes.emplace_back(interval.start, interval.rate);
    changes.emplace_back(interval.end, interval.rate * -1);
  }
  std::stable_sort(changes.begin(), changes.end(),
                   [](const auto& a, const auto& b) { return a.first < b.first; });
  Profile profile;
  double since = 0;
  Amounts rate;
  for (const auto& [time, change] : changes) {
    profile.add(time - since, rate * (time - since));
    since = time;
    rate += change;
  }
  return profile;
}

void Profile::add(double seconds, Amounts amounts) { append({0, {}, seconds, amounts}); }

void Profile::add(Profile body, int64_t times) {
  Piece piece{0, {}, body.seconds_, body.total_, times};
  piece.body = std::make_shared<const Profile>(std::move(body));
  append(std::move(piece));
}

void Profile::append(Piece piece) {
  if (piece.seconds <= 0 || piece.times == 0) return;
  piece.start = seconds_;
  piece.before = total_;
  seconds_ += piece.seconds * real(piece.times);
  total_ += piece.amounts * real(piece.times);
  pieces_.push_back(std::move(piece));
}

Amounts Profile::until(double time) const {
  if (empty()) return {};
  const double periods = std::floor(time / seconds_);
  const double within = std::max(time - periods * seconds_, 0.0);
  const Piece& piece = *std::prev(
      std::upper_bound(pieces_.begin(), pieces_.end(), within,
                       [](double moment, const Piece& later) { return moment < later.start; }));
  const double elapsed = within - piece.start;
  return total_ * periods + piece.before +
         (piece.body ? piece.body->until(elapsed) : piece.amounts * (elapsed / piece.seconds));
}

/// The best window begins or ends where the rate changes.
double Profile::peak_rate(double window) const {
  double most = 0;
  for_each_corner(0, window, [&](double time) {
    const double here = until(time).sum();
    most = std::max({most, until(time + window).sum() - here, here - until(time - window).sum()});
  });
  return most / window;
}

/// Visits the times at which the rate changes. Of a loop it takes the turns within a window of
/// either end, as the others repeat those. A loop whose turns are far shorter than the window
/// counts as steady.
void Profile::for_each_corner(double offset, double window,
                              const std::function<void(double)>& visit) const {
  constexpr double most_turns_in_a_window = 64;
  for (const Piece& piece : pieces_) {
    visit(offset + piece.start);
    if (!piece.body || (piece.times > 1 && window > most_turns_in_a_window * piece.seconds))
      continue;
    const int64_t near_an_end = ceil_to_int(window / piece.seconds) + 1;
    for (int64_t turn = 0; turn < piece.times; ++turn) {
      if (turn == near_an_end) turn = std::max(turn, piece.times - near_an_end);
      piece.body->for_each_corner(offset + piece.start + real(turn) * piece.seconds, window, visit);
    }
  }
}

Profile Profile::changed(Amounts factors, Amounts rates) const {
  Profile profile;
  for (const Piece& piece : pieces_) {
    if (piece.body) {
      profile.add(piece.body->changed(factors, rates), piece.times);
    } else {
      profile.add(piece.seconds, piece.amounts * factors + rates * piece.seconds);
    }
  }
  return profile;
}

}  // namespace npusim
