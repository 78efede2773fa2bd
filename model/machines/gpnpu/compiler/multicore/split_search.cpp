// First the candidate regions are found as if the link were free, and each is priced for every
// split. Then a shortest path through them adds what each takes from the cores of those before it.
#include "machines/gpnpu/compiler/multicore/split_search.hpp"

#include <set>

#include "machines/gpnpu/compiler/cost/thresholds.hpp"
#include "machines/gpnpu/compiler/multicore/link_traffic.hpp"
#include "machines/gpnpu/compiler/search/forced_choice.hpp"

namespace npusim::gpnpu {
namespace {

/// One way to run a candidate region.
struct SplitOption {
  FusedGroup fused;
  double cost;
  LinkUse link_use;
};

using Route = std::vector<const SplitOption*>;

class SplitSearch {
 public:
  SplitSearch(const Conditions& conditions, int64_t cores, MappingCache& memory)
      : conditions_(conditions), cores_(cores), memory_(memory), cutter_(conditions) {
    for (const Piece& piece : conditions.graph.pieces) {
      if (piece.arrives()) least_reads_ += piece.bytes_for(conditions.frames);
    }
    for (const Kernel& kernel : conditions.graph.kernels) {
      if (!conditions.chip.resident_weights) least_reads_ += kernel.weights - kernel.saved_weights;
    }
  }

  void find_options(const Graph& source, const ForcedRegions& forced) {
    std::set<std::pair<int64_t, int64_t>> candidates;
    // Also fuse without splits by channel. Those allow little fusion, so leaving them out finds
    // longer regions that need fewer gathers.
    for (const bool by_channels : {true, false}) {
      const GroupPricer price = [&](const Group& group, double limit) {
        return cheapest(group, by_channels, limit);
      };
      for (const FusedGroup& fused : fuse(conditions_, source, forced, price))
        candidates.emplace(fused.group.first, fused.group.last);
    }
    Group group;
    for (const auto& [first, last] : candidates) {
      analyze(conditions_.graph, first, last, group);
      if (const ForcedRegion* region = forced.region_at(first)) {
        for (const auto& [split, choice] :
             forced_choices(conditions_, cutter_, group, cores_, *region, memory_))
          add_option(group, split, cutter_.cut(group, split), choice);
      } else {
        add_options(group);
      }
    }
  }

  Route best_route(LinkSpeed link) const {
    // For each cut between kernels, the best way to get there with each split of the last region.
    std::vector<std::vector<Hop>> hops(conditions_.graph.kernels.size() + 1);
    hops[0].emplace_back();
    for (const SplitOption& option : options_) {
      const Group& group = option.fused.group;
      for (const Hop& before : hops[group.first]) {
        const double cost = option.link_use.cycles_with(
            option.cost, link, [&](int64_t kernel) { return before.split_of(kernel); });
        keep_if_best({&option, &before, before.cost + cost}, hops[group.last + 1]);
      }
    }
    Route route;
    const Hop* hop = &*std::min_element(hops.back().begin(), hops.back().end(),
                                        [](const Hop& a, const Hop& b) { return a.cost < b.cost; });
    for (; hop->option != nullptr; hop = hop->before) route.push_back(hop->option);
    std::reverse(route.begin(), route.end());
    return route;
  }

 private:
  /// The last region of a way through the kernels.
  struct Hop {
    const SplitOption* option = nullptr;
    const Hop* before = nullptr;
    double cost = 0;

    const Split& split_of(int64_t kernel) const {
      const Hop* hop = this;
      while (hop->option->fused.group.first > kernel) hop = hop->before;
      return hop->option->fused.split;
    }
  };

  static void keep_if_best(const Hop& hop, std::vector<Hop>& rivals) {
    const Split& split = hop.option->fused.split;
    for (Hop& rival : rivals) {
      if (!are_alike(rival.option->fused.split, split)) continue;
      if (hop.cost < rival.cost) rival = hop;
      return;
    }
    rivals.push_back(hop);
  }

  std::optional<Choice> cheapest(const Group& group, bool by_channels, double limit) {
    std::vector<Split> splits = splits_of(conditions_, group, cores_);
    if (!by_channels && splits.size() > 1 && splits.back().axis == Split::Axis::channels)
      splits.pop_back();
    std::optional<Choice> best;
    for (const Split& split : splits) {
      const Share share = cutter_.cut(group, split);
      if (split.axis == Split::Axis::channels && repeats_too_many_reads(share, split)) continue;
      const std::optional<Choice> choice =
          memory_.choose(share.conditions, share.group, best ? std::min(limit, best->cost) : limit);
      if (choice && (!best || choice->cost < best->cost)) best = choice;
    }
    const bool needs_one_core = splits.empty() || (!best && group.first == group.last);
    return needs_one_core ? memory_.choose(conditions_, group, limit) : best;
  }

  /// Cores that all need the same input each fetch it from DDR. However quick such a split is, it
  /// may add only a small part to the workload's external reads.
  bool repeats_too_many_reads(const Share& share, const Split& split) const {
    double repeated = 0;
    for (const Need& need : cutter_.needs_of(share, split)) {
      const Piece& piece = conditions_.graph.pieces[need.piece];
      if (piece.home == Piece::Home::input && !piece.is_weights && need.parts > 0 &&
          piece.first_reader >= share.group.first)
        repeated += need.bytes * (need.of(split, 0).length() * real(split.ways) - 1);
    }
    return repeated > thresholds::kMostRepeatedReads * least_reads_.real();
  }

  /// On all the cores that each axis allows, on half of them, a quarter and so on, and on one.
  void add_options(const Group& group) {
    add_option(group, {});
    for (Split split : splits_of(conditions_, group, cores_)) {
      add_option(group, split);
      for (split.ways = power_of_two_below(split.ways); split.ways > 1; split.ways /= 2)
        add_option(group, split);
    }
  }

  void add_option(const Group& group, const Split& split) {
    const Share share = cutter_.cut(group, split);
    if (split.axis == Split::Axis::channels && repeats_too_many_reads(share, split)) return;
    if (const std::optional<Choice> choice = memory_.choose(share.conditions, share.group))
      add_option(group, split, share, *choice);
  }

  void add_option(const Group& group, const Split& split, const Share& share,
                  const Choice& choice) {
    build_region(share.conditions, share.group, choice.mapping, region_);
    options_.push_back(
        {{group, choice.mapping, split}, choice.cost, LinkUse(cutter_, share, split, region_)});
  }

  const Conditions& conditions_;
  int64_t cores_;
  MappingCache& memory_;
  ShareCutter cutter_;
  Region region_;
  Bytes least_reads_;
  std::vector<SplitOption> options_;  ///< By their first kernel.
};

}  // namespace

std::vector<std::vector<FusedGroup>> fuse_and_split(const Conditions& conditions, int64_t cores,
                                                    const Graph& source,
                                                    const ForcedRegions& forced,
                                                    MappingCache& memory) {
  SplitSearch search(conditions, cores, memory);
  search.find_options(source, forced);
  std::vector<Route> routes;
  for (const LinkSpeed link : kReferenceLinks) append_once(routes, search.best_route(link));
  return mapped(routes, [](const Route& route) {
    return mapped(route, [](const SplitOption* option) { return option->fused; });
  });
}

}  // namespace npusim::gpnpu
