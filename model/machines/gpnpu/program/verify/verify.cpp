#include "machines/gpnpu/program/verify/verify.hpp"

#include "machines/gpnpu/program/verify/audit.hpp"
#include "machines/gpnpu/program/verify/coverage.hpp"

namespace npusim::gpnpu {
namespace {

/// The rules index one part of a program by another, so the parts must match first.
void verify_form(const Audit& audit) {
  const size_t count = audit.program.regions.size();
  for (int64_t rank = 0; rank < audit.program.team_size(); ++rank) {
    const Program& core = audit.program.of_rank(rank);
    audit.require(core.regions.size() == count && core.labels.size() == count, {rank}, "form",
                  "it has {} regions and {} labels, and not {} of each", core.regions.size(),
                  core.labels.size(), count);
  }
  for (size_t index = 0; index < count; ++index)
    audit.require(!audit.program.regions[index].is_idle(), {0, index}, "form", "it has no stage");
  audit.for_each_region([&](const Site& site, const Region& region, const RegionLabel& label) {
    const int64_t stages = count_of(region.stages);
    const Loops& loops = region.loops;
    audit.require(std::min({loops.passes, loops.tiles, loops.chunks, region.branch.slices}) > 0,
                  site, "form", "a loop has no turn");
    audit.require(count_of(label.stages) == stages &&
                      (loops.leftover_tiles == 0 || count_of(region.leftover_stages) == stages),
                  site, "form", "its stages are not those that its label names");
    const auto check = [&](const Transfer& transfer) {
      audit.require(transfer.stage >= 0 && transfer.stage < stages &&
                        transfer.stream >= kNoStream && transfer.stream < count_of(region.streams),
                    site, "form", "a transfer names a stage or a stream that it does not have");
    };
    for_each_read(region, check);
    for (const Transfer& store : region.stores) check(store);
  });
}

}  // namespace

void Audit::breach(const Site& site, std::string_view rule, const std::string& cause) const {
  std::string place = "the program";
  if (site.region) {
    place = fmt::format("region {}", *site.region);
    const std::vector<NodeId>& nodes = program.labels[*site.region].named_after();
    if (!nodes.empty()) place += fmt::format(" ('{}')", graph.node(nodes[0]).name);
  }
  if (program.team_size() > 1) place += fmt::format(" on core {}", site.rank);
  throw_simulation_error("{} breaks the rule '{}': {}", fmt::make_format_args(place, rule, cause));
}

std::optional<TensorId> external_of(const RegionLabel& label, const Transfer& transfer) {
  for (const ExternalPiece& external : label.externals) {
    if (external.piece == transfer.piece) return external.tensor;
  }
  return std::nullopt;
}

std::vector<NodeId> nodes_of_stage(const RegionLabel& label, int64_t stage) {
  std::vector<NodeId> nodes;
  for (const Work& work : label.stages[stage]) append(nodes, work.nodes);
  for (const Skip& skip : label.skips) {
    if (skip.kind == Skip::Kind::requantized && skip.stage == stage) append(nodes, skip.nodes);
  }
  return nodes;
}

const Skip* declared_skip(const Audit& audit, NodeId node, Skip::Kind kind) {
  for (const size_t index : audit.regions_of[node]) {
    for (const Skip& skip : audit.program.labels[index].skips) {
      if (skip.kind == kind && contains(skip.nodes, node)) return &skip;
    }
  }
  return nullptr;
}

void verify(const Workload& job, const Parameters& chip, const Program& program) {
  Audit audit{job, job.graph, chip, program};
  verify_form(audit);
  verify_operators(audit);
  verify_operands(audit);
  verify_buffers(audit);
  verify_contents(audit);
  verify_work(audit);
  verify_weights(audit);
  verify_coverage(job, chip, program);
}

}  // namespace npusim::gpnpu
