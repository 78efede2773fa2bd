#pragma once

#include "driver/simulator.hpp"
#include "explore/members.hpp"
#include "explore/sweep/rows.hpp"
#include "explore/workers.hpp"

namespace npusim {

/// A design that is studied further. Its figures are the worst over its workloads.
struct Candidate {
  std::string name;
  Config config;
  std::vector<Application> workloads;

  /// With only scenarios, load and missed deadlines say more about a design than its speed.
  bool has_only_scenarios() const {
    return all_of(workloads,
                  [](const Application& one) { return std::holds_alternative<Scenario>(one); });
  }
};

/// The figures of each workload under each set of overrides. They are NaN where it cannot run.
std::vector<std::vector<Metrics>> rerun(const Candidate& candidate,
                                        const std::vector<Overrides>& variants,
                                        const WorkerOptions& workers);

}  // namespace npusim
