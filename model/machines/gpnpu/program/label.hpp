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

/// What a region stands for, for the report.
struct RegionLabel {
  std::vector<int64_t> nodes;
  std::string split;  ///< Over the cores, where frames are split.
  std::string mapping;
  std::string tile;
  std::string hand_written;  ///< The hand-written kernel that it assumes, if any.
  bool is_recurrence = false;
  /// Each stage's work, with that of the stage's own kernel first.
  std::vector<std::vector<Work>> stages;

  /// An operator's later regions have no `nodes`, so that it counts once, but still bear its name.
  const std::vector<int64_t>& named_after() const {
    return nodes.empty() && !stages.empty() ? stages[0][0].nodes : nodes;
  }
};

}  // namespace npusim::gpnpu
