#pragma once

#include "machines/gpnpu/parameters.hpp"
#include "machines/gpnpu/program/program.hpp"
#include "machines/jobs.hpp"

namespace npusim::gpnpu {

/// Bytes of one batch, and the peaks of any one core's memories.
struct Traffic {
  Bytes ddr_read;
  Bytes decoded;
  Bytes ddr_written;
  Bytes spilled;
  Bytes link;
  Bytes edge;
  Bytes broadcast;
  Bytes ocm_peak;
  Bytes lrm_peak;

  /// Adds one region of all a team's cores, in `times` repetitions of its job.
  void add(const Program& team, size_t region, int64_t times);

 private:
  void add(const Program& program, const Region& region, int64_t rank, int64_t times);
};

/// Bytes that all cores asked of DDR while a region ran.
Bytes ddr_bytes_during(size_t region, const JobRun<Program>& run, const Parameters& chip);

}  // namespace npusim::gpnpu
