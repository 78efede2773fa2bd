#include "graph/visibility.hpp"

#include <algorithm>
#include <cmath>

namespace npusim {
namespace {

/// The sum of the positive terms of start, start - step, start - 2 step, ...
double sum_down_to_zero(double start, double step) {
  const double terms = std::max(std::ceil(start / step), 0.0);
  return terms * (start - step * (terms - 1) / 2);
}

}  // namespace

KeyBand KeyBand::operator&(const KeyBand& other) const {
  return {std::max(lowest, other.lowest), std::min(highest, other.highest),
          std::max(first, other.first), std::min(last, other.last)};
}

KeyBand KeyBand::within(int64_t tokens, int64_t keys) const {
  const int64_t from = std::max({first, lowest, int64_t{0}});
  const int64_t to = std::min({last, highest + tokens - 1, keys - 1});
  if (from > to || lowest > highest) return {1 - tokens, keys - 1, 0, keys - 1};
  return {std::max(lowest, from - (tokens - 1)), std::min(highest, to), from, to};
}

int64_t KeyBand::keys_of(int64_t token) const {
  return std::max<int64_t>(std::min(last, token + highest) - std::max(first, token + lowest) + 1,
                           0);
}

double Visibility::mean_keys(double together) const {
  if (!is_causal) return real(keys);
  // A run of tokens needs the keys up to its last, which is `first` for the first run.
  const double run = std::clamp(together, 1.0, real(tokens));
  const double runs = real(tokens) / run;
  const double first = real(keys - tokens + ahead) + run;
  const double most = window > 0 ? real(window) + run - 1 : real(keys);
  const double growing = std::clamp((most - first) / run + 1, 0.0, runs);
  const double sum = growing * (first + run * (growing - 1) / 2) + (runs - growing) * most;
  // The first runs may end before the first key, and the last windows after the last key.
  const double before = sum_down_to_zero(-first, run);
  const double after = window > 0 ? sum_down_to_zero(real(ahead), run) : 0;
  const double past_all = window > 0 ? sum_down_to_zero(real(ahead - window) - run + 1, run) : 0;
  return std::clamp((sum + before - after + past_all) / runs, 1 / runs, real(keys));
}

Visibility visibility_of(const KeyBand& band, int64_t tokens, int64_t keys) {
  const KeyBand tight = band.within(tokens, keys);
  const int64_t seen = tight.last - tight.first + 1;
  Visibility visibility{tokens, seen};
  visibility.unseen = keys - seen;
  const bool has_window = tight.lowest + tokens - 1 > tight.first;
  visibility.is_causal = has_window || tight.highest < tight.last;
  if (has_window) visibility.window = tight.highest - tight.lowest + 1;
  if (visibility.is_causal) visibility.ahead = tight.highest + tokens - 1 - tight.last;
  return visibility;
}

}  // namespace npusim
