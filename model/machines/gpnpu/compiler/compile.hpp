// The one entry to the compiler, for runs, scenarios, explanations and the embedded device.
#pragma once

#include "machines/gpnpu/compiler/memory/kept_memory.hpp"
#include "machines/gpnpu/compiler/plan_program.hpp"
#include "machines/gpnpu/compiler/search/finalists.hpp"

namespace npusim::gpnpu {

struct CompileOptions {
  /// Without them, the best estimate wins.
  std::optional<Trials> trials = {};
  KeptFor kept_for = KeptFor::ever;
  /// The job's part of a mapping file.
  ForcedMapping forced = {};
};

struct Compiled {
  /// As the job finds it, with its kept memory. The plan refers to it.
  std::unique_ptr<const Parameters> chip;
  Plan plan;
  Program program;
  std::optional<Statistics> trial;  ///< Of the program on this chip, if it has run already.
};

/// Compiles one of the workload's jobs. Refuses with CannotRun where a memory is too small, or
/// where the forced mapping cannot be followed.
Compiled compile(const Workload& workload, const Job& job, const Parameters& chip,
                 const CompileOptions& options);

/// The same for tests and fuzzers that link no simulation: one job, no trials and nothing kept.
Program compile(const Workload& job, const Parameters& chip);

}  // namespace npusim::gpnpu
