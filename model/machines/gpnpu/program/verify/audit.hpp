// What the verifier's rules of operators, memory, work and weights share.
#pragma once

#include <optional>

#include "core/errors.hpp"
#include "machines/gpnpu/program/program.hpp"
#include "workloads/workload.hpp"

namespace npusim::gpnpu {

/// One core's region. Without a `region`, that core's program as a whole.
struct Site {
  int64_t rank = 0;
  std::optional<size_t> region = std::nullopt;
};

/// A program under examination.
struct Audit {
  const Workload& job;
  const Graph& graph;
  const Parameters& chip;
  const Program& program;
  /// For each node, the regions that work on it. A view has none.
  std::vector<std::vector<size_t>> regions_of = {};

  [[noreturn]] void breach(const Site& site, std::string_view rule, const std::string& cause) const;

  template <typename... Args>
  void require(bool holds, const Site& site, std::string_view rule,
               fmt::format_string<const Args&...> cause, const Args&... args) const {
    if (!holds) breach(site, rule, fmt::format(cause, args...));
  }

  /// Calls `visit(site, region, label)` for each core that has a share of a region.
  template <typename Visit>
  void for_each_share(size_t index, Visit visit) const {
    for (int64_t rank = 0; rank < program.team_size(); ++rank) {
      const Program& core = program.of_rank(rank);
      if (!core.regions[index].is_idle())
        visit(Site{rank, index}, core.regions[index], core.labels[index]);
    }
  }

  template <typename Visit>
  void for_each_region(Visit visit) const {
    for (size_t index = 0; index < program.regions.size(); ++index) for_each_share(index, visit);
  }
};

inline bool spans_overlap(const Span& a, const Span& b) {
  return std::max(a.address, b.address) < std::min(a.end(), b.end());
}

inline bool lies_in(const Span& part, const Span& whole) {
  return part.size.zero() || (whole.address <= part.address && part.end() <= whole.end());
}

/// Calls `visit(transfer)` for all that a region reads from the OCM.
template <typename Visit>
void for_each_read(const Region& region, Visit visit) {
  for (const Transfer& load : region.loads) visit(load);
  for (const Transfer& broadcast : region.broadcasts) visit(broadcast);
}

/// The input, constant or output of the graph that a transfer moves, if any.
std::optional<TensorId> external_of(const RegionLabel& label, const Transfer& transfer);

/// The nodes that a stage works on, with those that its requantization does.
std::vector<NodeId> nodes_of_stage(const RegionLabel& label, int64_t stage);

/// The skip of this kind that a region of the node declares for it, or null.
const Skip* declared_skip(const Audit& audit, NodeId node, Skip::Kind kind);

// One file each. All but the first need `regions_of`.
void verify_operators(Audit& audit);
void verify_operands(const Audit& audit);
void verify_buffers(const Audit& audit);
void verify_contents(const Audit& audit);
void verify_work(const Audit& audit);
void verify_weights(const Audit& audit);

}  // namespace npusim::gpnpu
