#include "machines/dataflow/compiler/splits.hpp"

#include <optional>

#include "machines/dataflow/timing.hpp"

namespace npusim::dataflow {
namespace {

/// Each option is at least this much faster than the one before it.
constexpr double kStep = 1.02;

class Splitter {
 public:
  Splitter(const Layer& layer, const Parameters& chip)
      : layer_(layer),
        work_(layer.work),
        chip_(chip),
        most_subclusters_(work_.kind == RowWork::Kind::softmax
                              ? 1
                              : std::min(chip.piece_subclusters, chip.subclusters)) {}

  /// The fewest pieces that do a row in `cycles`, or nothing where there are none.
  std::optional<Split> within(double cycles) const {
    for (Split split = cut(1, 1, 1); split.pieces() <= resources_of(chip_).controllers;) {
      split.each.subclusters =
          std::max<int64_t>(ceil_to_int(compute_cycles(split.piece, chip_) / cycles), 1);
      const double memory_excess = ratio(split.each.memory, most_piece_memory(chip_));
      const double excess =
          std::max(ratio(split.each.subclusters, most_subclusters_), memory_excess);
      if (excess <= 1) return split;
      const std::optional<Split> finer = refine(split, excess, memory_excess > 1);
      if (!finer) break;
      split = *finer;
    }
    return std::nullopt;
  }

  Split whole() const { return cut(1, 1, 1); }

 private:
  int64_t feature_tiles() const { return work_.groups * ceil_div(work_.features, kTile); }

  Split cut(int64_t features, int64_t width, int64_t depth) const {
    Split split{features, width, depth, work_, {1, 1, 0}, layer_.steps - 1};
    // Pieces that do not all read the whole input need a splitter before them.
    const bool shares_input = work_.kind == RowWork::Kind::dense && work_.groups == 1;
    const bool deals_out = width > 1 || depth > 1 || (features > 1 && !shares_input);
    split.helpers += joiners_for(split.pieces(), chip_) + (deals_out ? 1 : 0);
    if (work_.kind == RowWork::Kind::softmax)
      split.helpers += (split.pieces() - 1) * (layer_.steps - 1);
    RowWork& piece = split.piece;
    const int64_t tiles = ceil_div(feature_tiles(), features);
    if (features > 1) {
      piece.groups = 1;
      piece.features = tiles * kTile;
    }
    if (width > 1) piece.width = round_up(ceil_div(work_.width, width), kTile);
    piece.depth = ceil_div(work_.depth, depth);
    const double feature_part = ratio(tiles, feature_tiles());
    const double depth_part = ratio(piece.depth, work_.depth);
    split.each.memory =
        ceil_to_int(layer_.weights.real() * feature_part * depth_part / chip_.memory_unit.real());
    return split;
  }

  /// Splits a piece further: by features if possible, which copies no weights, and then by width or
  /// by input features. Gives nothing if no axis is left.
  std::optional<Split> refine(const Split& split, double excess, bool memory_bound) const {
    if (!layer_.may_split) return std::nullopt;
    const auto more = [&](int64_t parts, int64_t most) {
      return std::min(most, std::max(parts + 1, saturate(real(parts) * std::min(excess, 2.0))));
    };
    const int64_t column_tiles = ceil_div(work_.width, kTile);
    const int64_t depth_tiles = ceil_div(work_.depth, kTile);
    if (split.by_features < feature_tiles())
      return cut(more(split.by_features, feature_tiles()), split.by_width, split.by_input_features);
    const bool may_cut_depth = split.by_input_features < depth_tiles;
    if (split.by_width < column_tiles && !(memory_bound && may_cut_depth))
      return cut(split.by_features, more(split.by_width, column_tiles), split.by_input_features);
    if (!may_cut_depth) return std::nullopt;
    return cut(split.by_features, split.by_width, more(split.by_input_features, depth_tiles));
  }

  const Layer& layer_;
  const RowWork& work_;
  const Parameters& chip_;
  int64_t most_subclusters_;
};

}  // namespace

std::vector<Option> options_for(const Layer& layer, const Parameters& chip) {
  const Splitter splitter(layer, chip);
  const auto option = [&](const Split& split) {
    return Option{split, row_cycles(split, chip) * real(layer.rows)};
  };
  std::vector<Option> options{option(splitter.within(HUGE_VAL).value_or(splitter.whole()))};
  // No split is faster than the ports that its pieces share.
  const double fastest = std::max(port_cycles(layer.work, chip), 1.0);
  for (double target = HUGE_VAL; target > fastest;) {
    target = std::max(options.back().cycles / real(layer.rows) / kStep, fastest);
    const std::optional<Split> split = splitter.within(target);
    if (!split || !split->total().within(resources_of(chip))) break;
    while (!options.empty() && split->total().within(options.back().split.total()))
      options.pop_back();
    options.push_back(option(*split));
  }
  return options;
}

const Option& option_for(const std::vector<Option>& options, double period) {
  return *std::partition_point(options.begin(), options.end() - 1,
                               [&](const Option& option) { return option.cycles > period; });
}

}  // namespace npusim::dataflow
