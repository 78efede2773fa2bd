#include "machines/dataflow/compiler/cuts.hpp"

#include "core/containers.hpp"

namespace npusim::dataflow {
namespace {

/// A sequence of contexts that covers the layers before `end`, as a linked list.
struct Covering {
  double cycles = 0;
  double ahead = 0;  ///< What the last context can prefetch.
  int64_t end = 0;
  const Covering* before = nullptr;  ///< The same covering without its last context.
};

/// Drops the coverings that cannot win. A slower one can still win if it prefetches more.
void keep_those_that_can_win(std::vector<Covering>& coverings) {
  std::stable_sort(coverings.begin(), coverings.end(),
                   [](const Covering& a, const Covering& b) { return a.cycles < b.cycles; });
  std::vector<Covering> kept;
  for (const Covering& covering : coverings) {
    if (kept.empty() || covering.cycles - covering.ahead < kept.back().cycles - kept.back().ahead)
      kept.push_back(covering);
  }
  coverings = std::move(kept);
}

Covering extended(const std::vector<Covering>& coverings, const Estimate& next, int64_t end) {
  Covering best{HUGE_VAL};
  for (const Covering& before : coverings) {
    const double cycles = before.cycles + next.cycles - std::min(before.ahead, next.loading);
    if (cycles < best.cycles) best = {cycles, next.ahead, end, &before};
  }
  return best;
}

/// Each context fetches ahead for the next, and the last one for the first of the next batch.
double cycles_of(const std::vector<Estimate>& contexts) {
  double cycles = 0;
  const Estimate* before = &contexts.back();
  for (const Estimate& context : contexts)
    cycles += context.cycles - std::min(std::exchange(before, &context)->ahead, context.loading);
  return cycles;
}

/// The cheapest cuts, given that the last context prefetches `ahead` cycles of the first one's
/// load.
Cuts cheapest_after(double ahead, const Estimates& estimates, int64_t count, bool or_more) {
  const int64_t layers = count_of(estimates);
  // Indexed by end layer, and then by the number of contexts.
  std::vector coverings(layers + 1, std::vector<std::vector<Covering>>(count + 1));
  coverings[0][0].push_back({0, ahead});
  for (int64_t start = 0; start < layers; ++start) {
    for (int64_t before = 0; before < count + (or_more ? 1 : 0); ++before) {
      std::vector<Covering>& known = coverings[start][before];
      keep_those_that_can_win(known);
      for (int64_t size = 1; !known.empty() && size <= count_of(estimates[start]); ++size)
        coverings[start + size][std::min(before + 1, count)].push_back(
            extended(known, estimates[start][size - 1], start + size));
    }
  }
  std::vector<Covering>& complete = coverings[layers][count];
  keep_those_that_can_win(complete);
  if (complete.empty()) return {};
  Cuts cuts;
  for (const Covering* part = complete.data(); part->end > 0; part = part->before)
    cuts.ends.insert(cuts.ends.begin(), part->end);
  cuts.cycles = cycles_of(estimates_of(cuts, estimates));
  return cuts;
}

}  // namespace

std::vector<Estimate> estimates_of(const Cuts& cuts, const Estimates& estimates) {
  int64_t first = 0;
  return mapped(cuts.ends, [&](int64_t end) {
    const int64_t start = std::exchange(first, end);
    return estimates[start][end - start - 1];
  });
}

Cuts cheapest_cuts(const Estimates& estimates, int64_t count, bool or_more) {
  Cuts first_try = cheapest_after(0, estimates, count, or_more);
  if (first_try.ends.empty()) return first_try;
  Cuts second_try =
      cheapest_after(estimates_of(first_try, estimates).back().ahead, estimates, count, or_more);
  return second_try.cycles < first_try.cycles ? second_try : first_try;
}

}  // namespace npusim::dataflow
