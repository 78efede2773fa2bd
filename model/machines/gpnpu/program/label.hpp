// Which operators a region and its instructions stand for.
#pragma once

#include <string>
#include <vector>

#include "machines/gpnpu/program/instructions.hpp"

namespace npusim::gpnpu {

/// Instructions that a stage issues for some operators, in one run of its region.
struct Work {
  std::vector<int64_t> nodes;
  Precision precision = Precision::int8;
  Instructions instructions;
  double blocks = 0;  ///< How often the stage's control instructions are issued with this work.
  /// Shares of all PEs: those whose position is finished here, and those that hold any position.
  double useful = 0;
  double occupied = 0;
};

/// Work of the graph that a region leaves out on purpose.
struct Skip {
  enum class Kind {
    masked_scores,
    undecoded_boxes,
    unchosen_experts,
    zero_weights,
    requantized,  ///< A scale, a bias or a clamp that the stage's requantization does anyway.
  };

  Kind kind = Kind::masked_scores;
  std::vector<int64_t> nodes;
  double share = 1;   ///< Of the scores, the candidate boxes, the experts' weights or the MACs.
  int64_t stage = 0;  ///< The one that finishes the kernel.
};

/// Says which input, constant or output of the graph a transfer's `piece` is part of.
struct ExternalPiece {
  int64_t piece = 0;
  int64_t tensor = 0;
};

/// What a region stands for, for the report and the verifier.
struct RegionLabel {
  std::vector<int64_t> nodes;
  std::string split;  ///< Over the cores, where frames are split.
  std::string mapping;
  std::string tile;
  std::string hand_written;  ///< The hand-written kernel that it assumes, if any.
  bool is_recurrence = false;
  /// Each stage's work, with that of the stage's own kernel first.
  std::vector<std::vector<Work>> stages;
  std::vector<Skip> skips;
  std::vector<ExternalPiece> externals;

  /// An operator's later regions have no `nodes`, so that it counts once, but still bear its name.
  const std::vector<int64_t>& named_after() const {
    return nodes.empty() && !stages.empty() ? stages[0][0].nodes : nodes;
  }
};

}  // namespace npusim::gpnpu
