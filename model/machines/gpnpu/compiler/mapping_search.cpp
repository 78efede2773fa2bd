#include "machines/gpnpu/compiler/mapping_search.hpp"

#include "core/errors.hpp"
#include "core/log.hpp"
#include "io/text.hpp"
#include "machines/gpnpu/compiler/attention_region.hpp"
#include "machines/gpnpu/compiler/tiling.hpp"

namespace npusim::gpnpu {
namespace {

using Form = Kernel::Form;

/// 1, 2, 3, 4, 6, 8, 12, ... and then `most` itself; 0 after that.
int64_t next_count(int64_t count, int64_t most) {
  if (count >= most) return 0;
  const bool power_of_two = (count & (count - 1)) == 0;
  return std::min(most, count == 1 ? 2 : (power_of_two ? count / 2 * 3 : count / 3 * 4));
}

class Search {
 public:
  Search(const Conditions& conditions, const Group& group, Region& region)
      : conditions_(conditions),
        group_(group),
        lead_(conditions.graph.kernels[group.first]),
        region_(region) {}

  std::optional<Choice> run() {
    const bool attention = lead_.form == Form::attention;
    const auto choices = attention ? attention_partitions(conditions_, lead_)
                                   : partition_choices(lead_.grid, conditions_.frames, group_.depth,
                                                       conditions_.chip);
    // Fewer tiles tend to win, and a good first result prunes the rest.
    for (auto partitions = choices.rbegin(); partitions != choices.rend(); ++partitions) {
      if (worth_trying(*partitions)) try_partitions(*partitions, false);
    }
    for (auto partitions = choices.rbegin(); !best_ && partitions != choices.rend(); ++partitions)
      try_partitions(*partitions, false);
    if (!best_ || has_wide_window()) {
      for (const int64_t partitions : choices) try_partitions(partitions, true);
    }
    return best_;
  }

  const std::optional<Choice>& runner_up() const { return runner_up_; }

  Mapping finest(int64_t partitions) const {
    Mapping mapping{partitions, 1, 1, true, has_window(), 1, 1};
    mapping.passes = most_passes(mapping);
    mapping.chunks = most_input_cuts(mapping);
    return mapping;
  }

 private:
  bool has_window() const {
    return !lead_.operands.empty() && lead_.operands[0].stencil.gathers > 0;
  }

  bool has_wide_window() const {
    const Halo halo = has_window() ? lead_.operands[0].stencil.halo : Halo();
    return std::max(halo.rows, halo.cols) > 2 * conditions_.chip.border;
  }

  /// Partitions so small that the grid takes many more tiles only stream the weights more often.
  bool worth_trying(int64_t partitions) const {
    constexpr int64_t most_extra_tiles = 8;
    const int64_t frames = lead_.form == Form::attention ? 1 : conditions_.frames;
    const auto tiling = tile(lead_.grid, frames, partitions, {}, conditions_.chip);
    return tiling && (tiling->tiles <= most_extra_tiles || partitions <= most_extra_tiles);
  }

  int64_t most_passes(const Mapping& mapping) const {
    return group_.divisible && lead_.form != Form::attention
               ? ceil_div(lead_.depth, mapping.partitions)
               : 1;
  }

  int64_t most_input_cuts(const Mapping& mapping) const {
    if (lead_.form == Form::attention) return lead_.attention.keys;
    if (!group_.divisible || lead_.operands.empty()) return 1;
    const Operand& operand = lead_.operands[0];
    const double taps = mapping.window_by_dma ? operand.stencil.taps : 1;
    // A chunk fills the MAC lanes at least once.
    return ceil_to_int(ratio(operand.depth, operand.groups) * taps /
                       real(std::max(conditions_.chip.macs_per_pe, mapping.partitions)));
  }

  double best_cost() const { return best_ ? best_->cost : HUGE_VAL; }

  void offer(const Choice& choice) {
    if (choice.cost < best_cost()) {
      runner_up_ = std::exchange(best_, choice);
    } else if (!runner_up_ || choice.cost < runner_up_->cost) {
      runner_up_ = choice;
    }
  }

  enum class Outcome { too_large, fits, fits_double_buffered, hopeless };

  /// Tries a mapping with each buffering, the most first.
  Outcome attempt(Mapping mapping) {
    constexpr std::pair<int64_t, int64_t> bufferings[] = {{2, 2}, {1, 2}, {1, 1}};
    const bool attention = lead_.form == Form::attention;
    if (!build_region(conditions_, group_, mapping, region_))
      return attention ? Outcome::too_large : Outcome::hopeless;
    // Finer cuts only add instructions.
    if (best_ && !attention && array_cycles(region_, conditions_.chip) >= best_->cost)
      return Outcome::hopeless;
    for (const auto& [loads, stores] : bufferings) {
      mapping.load_buffers = loads;
      mapping.store_buffers = stores;
      change_buffering(region_, mapping);
      if (!fits_lrm(region_, conditions_.chip)) {
        if (region_.loops.steps() == 1) break;
        continue;
      }
      const double cost = estimate(conditions_, region_).cost(conditions_);
      offer({mapping, cost});
      return loads == 2 ? Outcome::fits_double_buffered : Outcome::fits;
    }
    return Outcome::too_large;
  }

  /// Cuts finer until the buffers fit, and a little further, as smaller steps overlap better.
  bool try_chunks(Mapping mapping, int64_t most) {
    int spare_tries = 2;
    for (; mapping.chunks > 0 && spare_tries > 0;
         mapping.chunks = next_count(mapping.chunks, most)) {
      const double before = best_cost();
      const Outcome outcome = attempt(mapping);
      if (outcome == Outcome::hopeless) return mapping.chunks > 1;
      if (outcome == Outcome::fits_double_buffered && best_cost() >= before) --spare_tries;
    }
    return true;
  }

  void try_partitions(int64_t partitions, bool window_by_dma) {
    if (window_by_dma && !has_window()) return;
    Mapping mapping{partitions, 1, 1, true, window_by_dma};
    const int64_t most = most_passes(mapping);
    int spare_tries = 3;
    for (; mapping.passes > 0 && spare_tries > 0;
         mapping.passes = next_count(mapping.passes, most)) {
      const double before = best_cost();
      if (!try_chunks(mapping, most_input_cuts(mapping))) return;
      const bool weights_fit = region_.weight_source != WeightSource::fetched_per_tile;
      const int64_t most_output_cuts = most / mapping.passes;
      if (lead_.form == Form::dense && most_output_cuts > 1) {
        try_chunks({partitions, mapping.passes, 2, false, window_by_dma}, most_output_cuts);
      }
      const bool sums_fit =
          Bytes(ceil_div(lead_.depth, partitions * mapping.passes) * 8) <= conditions_.chip.lrm;
      if (best_ && best_cost() >= before && weights_fit && sums_fit) --spare_tries;
    }
  }

  const Conditions& conditions_;
  const Group& group_;
  const Kernel& lead_;
  Region& region_;
  std::optional<Choice> best_;
  std::optional<Choice> runner_up_;
};

}  // namespace

std::optional<Choice> choose_mapping(const Conditions& conditions, const Group& group,
                                     Region& scratch) {
  return Search(conditions, group, scratch).run();
}

void log_mapping(const Conditions& conditions, const Group& group, std::string_view name) {
  Region region;
  Search search(conditions, group, region);
  const auto alternative = [&](const std::optional<Choice>& choice) -> std::optional<Alternative> {
    if (!choice) return std::nullopt;
    build_region(conditions, group, choice->mapping, region);
    return {{fmt::format("{}, {} load and {} store buffers",
                         describe(conditions, group, choice->mapping, region),
                         choice->mapping.load_buffers, choice->mapping.store_buffers),
             choice->cost}};
  };
  if (const auto chosen = alternative(search.run()))
    log_decision("mapping of " + quote(name), *chosen, alternative(search.runner_up()));
}

Bytes least_lrm(const Conditions& conditions, const Group& group) {
  Region region;
  build_region(conditions, group, Search(conditions, group, region).finest(1), region);
  return allocate_lrm(region, conditions.chip);
}

}  // namespace npusim::gpnpu
