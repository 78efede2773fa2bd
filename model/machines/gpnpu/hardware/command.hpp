// What a core is given to do, and what its sequencer makes of that for the other units.
#pragma once

#include <systemc>

#include "machines/gpnpu/program/program.hpp"

namespace npusim::gpnpu {

/// One run of a program on one core.
struct CoreJob {
  const Program* program = nullptr;  ///< This core's. It must outlive the job.
  std::vector<int64_t> team;         ///< The chip's cores that split the frame, by rank.
  int64_t rank = 0;
  Bytes ddr_base;
  /// A job that goes on from a stop first reads back the tensors that it saved there.
  Bookmark from;
  /// The bytes at the start of its resident weights that were overwritten and must be fetched
  /// again.
  Bytes lost_weights;
  size_t first_name = 0;  ///< The index of its first region's name in the timeline.
  /// No other job starts on the chip before it ends, but for those that start with it.
  bool is_undisturbed = true;
};

/// One step of a region, for one unit.
struct Command {
  const Region* region = nullptr;
  int64_t step = 0;
  int64_t index = 0;  ///< Among all the core's steps.
  /// How many commands the other units must have finished before it starts.
  int64_t needs_loads = 0;
  int64_t needs_executed = 0;
  int64_t needs_stores = 0;
  /// For the array: where the region's weights begin in their flow, and whether a later slice of
  /// its branch needs them again.
  int64_t first_weight = 0;
  bool keeps_weights = false;
};

inline std::ostream& operator<<(std::ostream& out, const Command& command) {
  return out << "step " << command.index;
}

using CommandQueue = sc_core::sc_fifo<Command>;

}  // namespace npusim::gpnpu
