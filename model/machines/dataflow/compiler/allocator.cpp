#include "machines/dataflow/compiler/allocator.hpp"

#include "core/containers.hpp"
#include "core/errors.hpp"
#include "core/log.hpp"
#include "machines/dataflow/timing.hpp"

namespace npusim::dataflow {
namespace {

/// Puts each piece, the largest first, in the cluster that is then least loaded. Buffers go
/// wherever memory is left. Gives each cluster's use, or nothing if a piece finds no room.
std::optional<std::vector<Resources>> place(std::vector<Resources> pieces, Resources wiring,
                                            const Parameters& chip) {
  const Resources limit = cluster_of(chip);
  const auto load = [&](const Resources& used) {
    return std::max({ratio(used.controllers, limit.controllers),
                     ratio(used.subclusters, limit.subclusters), ratio(used.memory, limit.memory)});
  };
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

/// What each controller of the context's layers takes.
std::vector<Resources> pieces_of(const Context& context, const Network& network) {
  std::vector<Split> splits = context.splits;
  for (const int64_t layer : context.merged) {
    Resources& guest = splits[layer - context.first].each;
    splits[network.layers[layer].partner.value_or(layer) - context.first].each +=
        {0, guest.subclusters, guest.memory};
    guest = {};
  }
  std::vector<Resources> pieces;
  for (const Split& split : splits) {
    pieces.insert(pieces.end(), split.pieces(), split.each);
    pieces.insert(pieces.end(), split.helpers, Split::kHelper);
  }
  return pieces;
}

}  // namespace

Allocator::Allocator(const Network& network, const Parameters& chip)
    : network_(network),
      chip_(chip),
      wiring_(network, chip),
      options_(
          mapped(network.layers, [&](const Layer& layer) { return options_for(layer, chip); })) {}

void Allocator::wire(int64_t first, int64_t end, int64_t spill_from) {
  wiring_.restart(first, spill_from);
  while (wiring_.end() < end) wiring_.add_next_layer();
}

Resources Allocator::least(int64_t first, int64_t end, int64_t spill_from) {
  wire(first, end, spill_from);
  return used_at(HUGE_VAL) - Resources{count_of(mergeable_at(HUGE_VAL)), 0, 0};
}

int64_t Allocator::spill_to_fit(int64_t memory) {
  for (int64_t from = Wiring::kNoSpill; chip_.spill && from > 0; from = wiring_.longest_skip()) {
    if (least(0, count_of(options_), from).memory <= memory) return from;
  }
  return Wiring::kNoSpill;
}

Resources Allocator::used_at(double period) const {
  Resources used = wiring_.resources();
  for (int64_t layer = wiring_.first(); layer < wiring_.end(); ++layer)
    used += option_for(options_[layer], period).split.total();
  return used;
}

std::vector<int64_t> Allocator::mergeable_at(double period) const {
  std::vector<int64_t> layers;
  // The vendor's compiler merges only to keep a network in one context.
  if (wiring_.first() > 0 || wiring_.end() < count_of(options_)) return layers;
  const Resources most{2, std::min(chip_.piece_subclusters, chip_.subclusters),
                       most_piece_memory(chip_)};
  for (int64_t second = 0; second < wiring_.end(); ++second) {
    const std::optional<int64_t> first = network_.layers[second].partner;
    if (!first) continue;
    Resources both;
    double at_the_ports = 0;
    for (const int64_t layer : {*first, second}) {
      both += option_for(options_[layer], period).split.total();
      at_the_ports +=
          port_cycles(network_.layers[layer].work, chip_) * real(network_.layers[layer].rows);
    }
    if (both.within(most) && at_the_ports <= period) layers.push_back(second);
  }
  return layers;
}

std::optional<Context> Allocator::context_at(double period, const Resources& budget) const {
  Resources used = used_at(period);
  const int64_t merges = std::max<int64_t>(used.controllers - budget.controllers, 0);
  used.controllers -= merges;
  if (!used.within(budget)) return std::nullopt;
  std::vector<int64_t> merged = mergeable_at(period);
  if (count_of(merged) < merges) return std::nullopt;
  merged.resize(merges);
  Context context = wiring_.context();
  context.merged = std::move(merged);
  for (int64_t layer = context.first; layer < context.end; ++layer) {
    context.splits.push_back(option_for(options_[layer], period).split);
    context.weights += network_.layers[layer].weights * context.splits.back().by_width;
  }
  const auto clusters = place(pieces_of(context, network_), context.used, chip_);
  if (!clusters) return std::nullopt;
  context.clusters = *clusters;
  context.used = used;
  context.period = std::max(period, link_cycles(wiring_.loaded(), wiring_.stored(), chip_));
  return context;
}

std::optional<Context> Allocator::allocate(int64_t first, int64_t end, const Resources& budget,
                                           double from_period, int64_t spill_from) {
  if (!least(first, end, spill_from).within(budget)) return std::nullopt;
  double shortest = 0;
  std::vector<double> periods;
  for (int64_t layer = first; layer < end; ++layer) {
    shortest = std::max(shortest, options_[layer].back().cycles);
    for (const Option& option : options_[layer]) periods.push_back(option.cycles);
  }
  std::sort(periods.begin(), periods.end());
  periods.erase(std::unique(periods.begin(), periods.end()), periods.end());
  // Every period from one option's up to the next gives the same splits.
  auto period =
      std::upper_bound(periods.begin(), periods.end(), std::max(shortest, from_period)) - 1;
  for (; period != periods.end(); ++period) {
    std::optional<Context> context = context_at(*period, budget);
    if (!context) continue;
    if (is_logged(Verbosity::decisions)) {
      const auto alternative = [&](double cycles) {
        const Resources need = used_at(cycles);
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

std::vector<double> Allocator::build_ladder() {
  // The rungs are the same on every chip, so that more hardware finds all that less does.
  constexpr double step = 1.04;
  const auto rung_above = [&](double cycles) {
    return ceil_to_int(std::log(cycles) / std::log(step));
  };
  double shortest = HUGE_VAL;
  double longest = 0;
  for (const std::vector<Option>& options : options_) {
    shortest = std::min(shortest, options.back().cycles);
    longest = std::max(longest, options.front().cycles);
  }
  std::vector<double> coarse;
  const int64_t top = rung_above(longest) + 1;
  for (int64_t rung = rung_above(shortest); rung <= top; ++rung) {
    const double period = std::pow(step, real(rung));
    Rung& sums = ladder_.emplace_back(Rung{period, {Resources()}, {Bytes()}});
    for (size_t layer = 0; layer < options_.size(); ++layer) {
      const Split& split = option_for(options_[layer], period).split;
      sums.before.push_back(sums.before.back() + split.total());
      sums.weights_before.push_back(sums.weights_before.back() +
                                    network_.layers[layer].weights * split.by_width);
    }
    if (coarse.empty() || rung == top || period > 1.2 * coarse.back()) coarse.push_back(period);
  }
  return coarse;
}

Resources Allocator::used_on(const Rung& rung) const {
  return rung.before[wiring_.end()] - rung.before[wiring_.first()] + wiring_.resources();
}

Estimate Allocator::estimate(const Rung& rung, const FrameLatency& latency) const {
  const double period = rung.period;
  const Resources used = used_on(rung);
  const Bytes weights = rung.weights_before[wiring_.end()] - rung.weights_before[wiring_.first()];
  const double link = link_cycles(wiring_.loaded(), wiring_.stored(), chip_);
  const double running = chip_.frame_setup * chip_.clock.real() +
                         std::max(latency.cycles_at(period), link) +
                         real(chip_.planned_batch - 1) * std::max(period, link);
  const Bytes free = chip_.memory_unit * (resources_of(chip_).memory - used.memory);
  const double ahead = std::min(
      running - chip_.reading_seconds(wiring_.loaded(), wiring_.stored()) * chip_.clock.real(),
      read_cycles(load_size(free, 0, chip_), chip_));
  return {switch_seconds(used.controllers, chip_) * chip_.clock.real() +
              read_cycles(load_size(weights, used.controllers, chip_), chip_) + running,
          read_cycles(load_size(weights, 0, chip_), chip_), chip_.prefetch ? ahead : 0, period};
}

Estimate Allocator::exact_estimate(int64_t first, int64_t end, double period) {
  FrameLatency latency(network_, chip_, options_, {period});
  for (wiring_.restart(first); wiring_.end() < end; latency.follow(wiring_))
    wiring_.add_next_layer();
  const auto is_faster = [&](const Rung& rung) { return rung.period < period; };
  return estimate(*std::partition_point(ladder_.begin(), ladder_.end() - 1, is_faster), latency);
}

std::vector<Estimate> Allocator::estimates_from(int64_t first, const Resources& budget) {
  FrameLatency& latency =
      latency_ ? *latency_ : latency_.emplace(network_, chip_, options_, build_ladder());
  std::vector<Estimate> estimates;
  auto fastest = ladder_.begin();
  double shortest = 0;
  for (wiring_.restart(first); wiring_.end() < count_of(options_);) {
    shortest = std::max(shortest, options_[wiring_.end()].back().cycles);
    wiring_.add_next_layer();
    latency.follow(wiring_);
    while (fastest + 1 != ladder_.end() &&
           (fastest->period < shortest || !used_on(*fastest).within(budget)))
      ++fastest;
    if (!used_on(*fastest).within(budget)) break;
    // A longer period takes fewer pieces, and so less time to load.
    Estimate best = estimate(*fastest, latency);
    for (auto rung = fastest + 1; rung != ladder_.end() && rung->period < 2 * fastest->period;
         ++rung) {
      const Resources used = used_on(*rung);
      if (used.controllers == used_on(rung[-1]).controllers || !used.within(budget)) continue;
      const Estimate slower = estimate(*rung, latency);
      if (slower.cycles < best.cycles) best = slower;
    }
    estimates.push_back(best);
  }
  return estimates;
}

}  // namespace npusim::dataflow
