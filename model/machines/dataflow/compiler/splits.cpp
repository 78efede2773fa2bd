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
        dense_(work_.kind == RowWork::Kind::dense),
        most_subclusters_(work_.kind == RowWork::Kind::softmax
                              ? 1
                              : std::min(chip.piece_subclusters, chip.subclusters)),
        // Half a cluster, so that pieces still pack when the memory is nearly full.
        most_memory_(ceil_div(chip.memory_units, 2)) {}

  /// The fewest pieces that do a row in `cycles`, or nothing where there are none.
  std::optional<Split> within(double cycles) const {
    for (Split split = cut(1, 1, 1); split.pieces() <= resources_of(chip_).controllers;) {
      split.each.subclusters =
          std::max<int64_t>(ceil_to_int(compute_cycles(split.piece, chip_) / cycles), 1);
      const double input_excess = split.piece.bytes_in / chip_.port_width / cycles;
      const double memory_excess = ratio(split.each.memory, most_memory_);
      const double excess = std::max({ratio(split.each.subclusters, most_subclusters_),
                                      memory_excess, port_cycles(split.piece, chip_) / cycles});
      if (excess <= 1) return split;
      const std::optional<Split> finer = refine(split, excess, input_excess > 1, memory_excess > 1);
      if (!finer) break;
      split = *finer;
    }
    return std::nullopt;
  }

  Split whole() const { return cut(1, 1, 1); }

 private:
  int64_t feature_tiles() const { return work_.groups * ceil_div(work_.features, kTile); }

  Split cut(int64_t features, int64_t width, int64_t depth) const {
    Split split{features, width, depth, work_, {1, 1, 0}, layer_.steps};
    RowWork& piece = split.piece;
    const int64_t tiles = ceil_div(feature_tiles(), features);
    if (features > 1) {
      piece.groups = 1;
      piece.features = tiles * kTile;
    }
    if (width > 1) piece.width = round_up(ceil_div(work_.width, width), kTile);
    piece.depth = ceil_div(work_.depth, depth);
    const double feature_part = ratio(tiles, feature_tiles());
    const double width_part = ratio(piece.width, work_.width);
    const double depth_part = ratio(piece.depth, work_.depth);
    // Pieces of one group all read the whole of its input.
    const double groups_read =
        dense_ ? std::max(feature_part, ratio(1, work_.groups)) : feature_part;
    piece.bytes_in *= width_part * depth_part * groups_read;
    piece.bytes_out *= width_part * feature_part;
    split.each.memory =
        ceil_to_int(layer_.weights.real() * feature_part * depth_part / chip_.memory_unit.real());
    return split;
  }

  /// Cuts along the axis that relieves the piece: by features where that helps, as it copies
  /// nothing.
  std::optional<Split> refine(const Split& split, double excess, bool input_bound,
                              bool memory_bound) const {
    if (!layer_.may_split) return std::nullopt;
    const auto more = [&](int64_t parts, int64_t most) {
      return std::min(most, std::max(parts + 1, saturate(real(parts) * std::min(excess, 2.0))));
    };
    const int64_t column_tiles = ceil_div(work_.width, kTile);
    const int64_t depth_tiles = ceil_div(work_.depth, kTile);
    const bool shares_input = dense_ && split.by_features >= work_.groups;
    if (split.by_features < feature_tiles() && !(input_bound && shares_input))
      return cut(more(split.by_features, feature_tiles()), split.by_width, split.by_input_features);
    const bool may_cut_depth = split.by_input_features < depth_tiles;
    const bool copies_are_dear = memory_bound || (input_bound && split.each.memory > 1 &&
                                                  split.piece.bytes_in > split.piece.bytes_out);
    if (split.by_width < column_tiles && !(copies_are_dear && may_cut_depth))
      return cut(split.by_features, more(split.by_width, column_tiles), split.by_input_features);
    if (!may_cut_depth) return std::nullopt;
    return cut(split.by_features, split.by_width, more(split.by_input_features, depth_tiles));
  }

  const Layer& layer_;
  const RowWork& work_;
  const Parameters& chip_;
  bool dense_;
  int64_t most_subclusters_;
  int64_t most_memory_;
};

}  // namespace

std::vector<Option> options_for(const Layer& layer, const Parameters& chip) {
  const Splitter splitter(layer, chip);
  const auto option = [&](const Split& split) {
    return Option{split, row_cycles(split, chip) * real(layer.rows)};
  };
  std::vector<Option> options{option(splitter.within(HUGE_VAL).value_or(splitter.whole()))};
  for (;;) {
    const double target = options.back().cycles / real(layer.rows) / kStep;
    const std::optional<Split> split = target < 1 ? std::nullopt : splitter.within(target);
    if (!split || !split->total().within(resources_of(chip))) return options;
    while (!options.empty() && split->total().within(options.back().split.total()))
      options.pop_back();
    options.push_back(option(*split));
  }
}

const Option& option_for(const std::vector<Option>& options, double period) {
  return *std::partition_point(options.begin(), options.end() - 1,
                               [&](const Option& option) { return option.cycles > period; });
}

}  // namespace npusim::dataflow
