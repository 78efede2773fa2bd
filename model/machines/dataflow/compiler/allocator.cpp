#include "machines/dataflow/compiler/allocator.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/log.hpp"
#include "machines/dataflow/timing.hpp"

namespace npusim::dataflow {
namespace {

/// Puts each piece, the largest first, in the cluster that it leaves least loaded. Buffers then go
/// wherever memory is left. Nothing if a piece finds no room.
std::optional<std::vector<Resources>> place(const std::vector<Split>& splits, Resources wiring,
                                            const Parameters& chip) {
  const Resources limit = cluster_of(chip);
  const auto load = [&](const Resources& used) {
    return std::max({ratio(used.controllers, limit.controllers),
                     ratio(used.subclusters, limit.subclusters), ratio(used.memory, limit.memory)});
  };
  std::vector<Resources> pieces;
  for (const Split& split : splits) {
    pieces.insert(pieces.end(), split.pieces(), split.each);
    pieces.insert(pieces.end(), split.helpers(), Split::kHelper);
  }
  pieces.insert(pieces.end(), wiring.controllers, {1, 0, 0});
  std::stable_sort(pieces.begin(), pieces.end(),
                   [&](const Resources& a, const Resources& b) { return load(a) > load(b); });
  std::vector<Resources> clusters(chip.clusters);
  for (const Resources& piece : pieces) {
    Resources& best = *std::min_element(
        clusters.begin(), clusters.end(),
        [&](const Resources& a, const Resources& b) { return load(a + piece) < load(b + piece); });
    best += piece;
    if (!best.within(limit)) return std::nullopt;
  }
  for (Resources& cluster : clusters) {
    const int64_t units = std::min(wiring.memory, limit.memory - cluster.memory);
    cluster.memory += units;
    wiring.memory -= units;
  }
  return clusters;
}

}  // namespace

Allocator::Allocator(const Network& network, const Parameters& chip)
    : network_(network),
      chip_(chip),
      wiring_(network, chip),
      options_(
          mapped(network.layers, [&](const Layer& layer) { return options_for(layer, chip); })) {}

void Allocator::wire(int64_t first, int64_t end) {
  wiring_.restart(first);
  while (wiring_.end() < end) wiring_.add_next_layer();
}

Resources Allocator::least(int64_t first, int64_t end) {
  wire(first, end);
  Resources total = wiring_.resources();
  for (int64_t layer = first; layer < end; ++layer) total += options_[layer].front().split.total();
  return total;
}

Resources Allocator::used_at(double period, int64_t first, int64_t end,
                             const Resources& budget) const {
  Resources used = wiring_.resources();
  for (int64_t layer = first; layer < end && used.within(budget); ++layer)
    used += option_for(options_[layer], period).split.total();
  return used;
}

std::optional<Context> Allocator::allocate(int64_t first, int64_t end, const Resources& budget) {
  if (!least(first, end).within(budget)) return std::nullopt;
  double shortest = 0;
  std::vector<double> periods;
  for (int64_t layer = first; layer < end; ++layer) {
    shortest = std::max(shortest, options_[layer].back().cycles);
    for (const Option& option : options_[layer]) periods.push_back(option.cycles);
  }
  std::sort(periods.begin(), periods.end());
  periods.erase(std::unique(periods.begin(), periods.end()), periods.end());
  for (auto period = std::lower_bound(periods.begin(), periods.end(), shortest);
       period != periods.end(); ++period) {
    const Resources used = used_at(*period, first, end, budget);
    if (!used.within(budget)) continue;
    Context context = wiring_.context();
    for (int64_t layer = first; layer < end; ++layer) {
      context.splits.push_back(option_for(options_[layer], *period).split);
      context.weights += network_.layers[layer].weights * context.splits.back().by_width;
    }
    const auto clusters = place(context.splits, context.used, chip_);
    if (!clusters) continue;
    context.clusters = *clusters;
    context.used = used;
    if (is_logged(Verbosity::decisions)) {
      const auto alternative = [&](double cycles) {
        const Resources need = used_at(cycles, first, end, budget);
        return Alternative{
            fmt::format("{} controllers and {} subclusters", need.controllers, need.subclusters),
            cycles};
      };
      log_decision(
          fmt::format("resources of layers {} to {}", first + 1, end), alternative(*period),
          period + 1 == periods.end() ? std::nullopt : std::optional(alternative(period[1])),
          "cycles a frame");
    }
    return context;
  }
  return std::nullopt;
}

void Allocator::build_ladder() {
  constexpr int64_t rungs = 256;
  double shortest = HUGE_VAL;
  double longest = 0;
  for (const std::vector<Option>& options : options_) {
    shortest = std::min(shortest, options.back().cycles);
    longest = std::max(longest, options.front().cycles);
  }
  for (int64_t rung = 1; rung <= rungs; ++rung) {
    const double period = longest * std::pow(shortest / longest, ratio(rungs - rung, rungs));
    std::vector<Resources> before{{}};
    for (const std::vector<Option>& options : options_)
      before.push_back(before.back() + option_for(options, period).split.total());
    ladder_.push_back({period, std::move(before)});
  }
}

std::vector<double> Allocator::costs_from(int64_t first, const Resources& budget) {
  if (ladder_.empty()) build_ladder();
  std::vector<double> costs;
  auto rung = ladder_.begin();
  Bytes weights;
  double shortest = 0;
  for (wiring_.restart(first); wiring_.end() < count_of(options_);) {
    weights += network_.layers[wiring_.end()].weights;
    shortest = std::max(shortest, options_[wiring_.end()].back().cycles);
    wiring_.add_next_layer();
    const auto used = [&] {
      return rung->before[wiring_.end()] - rung->before[first] + wiring_.resources();
    };
    while (rung + 1 != ladder_.end() && (rung->period < shortest || !used().within(budget))) ++rung;
    if (!used().within(budget)) break;
    const double link = link_cycles(std::max(wiring_.loaded(), wiring_.stored()), chip_);
    const double running = chip_.frame_setup * chip_.clock.real() + std::max(rung->period, link) +
                           wiring_.depth() * rung->period;
    const double loading = link_cycles(load_size(weights, 0, chip_), chip_);
    // The next context's weights, taken to be as many as these, are fetched ahead into free memory.
    const Bytes free = chip_.memory_unit * (resources_of(chip_).memory - used().memory);
    const double ahead =
        chip_.prefetch ? std::min({running, loading, link_cycles(load_size(free, 0, chip_), chip_)})
                       : 0;
    costs.push_back(chip_.switch_time * chip_.clock.real() +
                    link_cycles(load_size({}, used().controllers, chip_), chip_) + running +
                    loading - ahead);
  }
  return costs;
}

}  // namespace npusim::dataflow
