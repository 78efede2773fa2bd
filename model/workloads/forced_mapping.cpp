#include "workloads/forced_mapping.hpp"

#include "core/errors.hpp"
#include "io/text.hpp"

namespace npusim {
namespace {

/// Where each node of a workload went.
class JobsOfNodes {
 public:
  explicit JobsOfNodes(const Workload& workload)
      : graph_(workload.graph), homes_(graph_.nodes().size()) {
    for (const Job& job : jobs_of(workload)) {
      for (NodeId own = 0; own < count_of(job.source_nodes); ++own)
        homes_[job.source_nodes[own]] = {job.source_nodes[0], own};
    }
  }

  NodeId job_of(const NamedOperator& named) const { return homes_[named.node].first; }

  void move_into(NodeId job, NamedOperator& named) const {
    if (job_of(named) != job)
      fail_at(named.place,
              "{} belongs to another block or independent kernel than the rest of this entry, and "
              "each of those is compiled alone",
              quote(graph_.node(named.node).name));
    named.node = homes_[named.node].second;
  }

  /// The first node of each job.
  std::vector<NodeId> jobs() const {
    std::vector<NodeId> firsts;
    for (const auto& [job, own] : homes_) {
      if (own == 0) firsts.push_back(job);
    }
    return firsts;
  }

 private:
  const Graph& graph_;
  std::vector<std::pair<NodeId, NodeId>> homes_;
};

void add_plan(ForcedPlan plan, NodeId job, const JobsOfNodes& homes, ForcedMapping& part) {
  if (!part.plans.empty())
    fail_at(plan.place, "these operators already have the plan at {}", part.plans[0].place);
  if (plan.separate) {
    std::vector<NamedOperator> own;
    for (NamedOperator& named : *plan.separate) {
      if (!plan.job && homes.job_of(named) != job) continue;
      homes.move_into(job, named);
      own.push_back(named);
    }
    plan.separate = own;
  }
  part.plans.push_back(std::move(plan));
}

}  // namespace

bool MappingValues::agrees_with(const MappingValues& other) const {
  return std::equal(values.begin(), values.end(), other.values.begin(),
                    [](const auto& a, const auto& b) { return !a || !b || *a == *b; });
}

std::string MappingValues::text_of(size_t key) const {
  const DeclaredMappingKey& declared = kMappingKeys[key];
  const int64_t value = values[key].value();
  return declared.words.empty()
             ? fmt::format("{}: {}", declared.name, value)
             : fmt::format("{}: {}", declared.name, split(declared.words, ' ').at(value));
}

std::map<NodeId, ForcedMapping> by_job(const ForcedMapping& forced, const Workload& workload) {
  std::map<NodeId, ForcedMapping> parts;
  if (forced.empty()) return parts;
  const JobsOfNodes homes(workload);
  for (const NodeId job : homes.jobs()) parts[job].path = forced.path;
  for (NamedOperator named : forced.cut_after) {
    const NodeId job = homes.job_of(named);
    homes.move_into(job, named);
    parts[job].cut_after.push_back(std::move(named));
  }
  for (ForcedRegion region : forced.regions) {
    const NodeId job = homes.job_of(region.kernels ? region.kernels->from : region.operators.at(0));
    if (region.kernels) homes.move_into(job, region.kernels->from);
    for (NamedOperator& named : region.operators) homes.move_into(job, named);
    parts[job].regions.push_back(std::move(region));
  }
  for (const ForcedPlan& plan : forced.plans) {
    for (const NodeId job : plan.job ? std::vector{homes.job_of(*plan.job)} : homes.jobs())
      add_plan(plan, job, homes, parts[job]);
  }
  return parts;
}

}  // namespace npusim
